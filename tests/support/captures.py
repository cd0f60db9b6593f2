"""Checks on logs captured from real NuttX, against the answers that lie beside them."""

import gzip
import json
import re

from backtraces import addresses
from program import warning_codes

# Logs with four or more whole dumps in one boot.
SERIES = {
    *("12.4.0-rv-virt32", "master-mps2-an500", "master-mps2-an500-noleak", "master-rv-virt32"),
    *("master-mps2-an500-spunwind", "master-mps2-an500-twoheaps", "master-mps3-an547-btoff"),
    *("master-mps3-an547-syslog", "master-rv-virt32-nobt", "master-rv-virt64-bt0"),
    *("master-rv-virt64-smashed", "master-sim64-mempool"),
}


def read(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def name_of(log):
    return log.name.partition(".log")[0]


def answers(log):
    return json.loads(read(log.with_name(log.name.replace(".log", ".expected.json"))))


def sums(table):
    pids = table["pids"]
    if isinstance(pids, list):
        pids = {str(p["pid"]): {"blocks": p["blocks"], "bytes": p["bytes"]} for p in pids}
    return table["blocks"], table["bytes"], pids


def footer_agrees(table):
    if table.get("footer_blocks") is None:
        return False
    wrapped_difference = (table["footer_bytes"] - table["bytes"]) % 2**32
    return table["footer_blocks"] == table["blocks"] and wrapped_difference == 0


def last_whole_dump(expected):
    whole = [t for t in expected["tables"] if t["kind"] == "used" and t.get("footer_blocks")]
    heaps = len({table.get("heap") for table in whole})
    return whole[-heaps:]


def backtraces(planted):
    found = [planted.get("frames", []), *planted.get("other_frames", [])]
    return [[int(address, 16) for address in frames] for frames in found if frames]


def is_about(suspect, planted):
    frames = [int(frame["address"], 16) for frame in suspect["frames"]]
    same_owner = suspect["pid"] in (planted["pid"], None)
    return same_owner and (frames in backtraces(planted) or not frames)


class CaptureChecks:
    """Mixed into a ProgramTest that sets FOLDER, and COUNT to the number of logs in it."""

    def setUp(self):
        super().setUp()
        self.logs = sorted([*self.FOLDER.glob("*.log"), *self.FOLDER.glob("*.log.gz")])
        self.assertEqual(len(self.logs), self.COUNT, self.FOLDER)

    def cases(self):
        return [(log, answers(log)) for log in self.logs]

    def named(self, name):
        (log,) = [log for log in self.logs if name_of(log) == name]
        return log

    def series(self):
        logs = [log for log in self.logs if name_of(log) in SERIES]
        self.assertTrue(logs)
        return logs

    def test_every_table(self):
        for log, expected in self.cases():
            with self.subTest(log.name):
                report = self.json("dumps", log)
                self.assertEqual(
                    [(t["line"], t["kind"], t["complete"], *sums(t)) for t in report["tables"]],
                    [
                        (t["line"], t["kind"], footer_agrees(t), *sums(t))
                        for t in expected["tables"]
                    ],
                )
                for table, wanted in zip(report["tables"], expected["tables"]):
                    dump = report["dumps"][table["dump"] - 1]
                    self.assertEqual(dump["whole"], table["kind"] == "used" and table["complete"])
                    self.assertEqual(dump["tables"], 2 if "twoheaps" in log.name else 1)
                    self.assertEqual(dump["boot"], wanted.get("boot", 1))
                    self.assertEqual(table["heap"], wanted.get("heap", table["heap"]))
                codes = warning_codes(report)
                for code, word in (
                    ("reboot", "reset"),
                    ("crash", "crash"),
                    ("corrupt-heap", "smash"),
                ):
                    self.assertEqual(code in codes, word in log.name, code)

    def test_heap_and_classic_give_the_last_whole_dump(self):
        for log, expected in self.cases():
            with self.subTest(log.name):
                tables = last_whole_dump(expected)
                pids = {}
                for table in tables:
                    for pid, sums in table["pids"].items():
                        pids[int(pid)] = pids.get(int(pid), 0) + sums["bytes"]
                report = self.json("heap", log)
                total = {key: sum(table[key] for table in tables) for key in ("blocks", "bytes")}
                self.assertEqual(report["total"], total)
                self.assertEqual({row["pid"]: row["bytes"] for row in report["pids"]}, pids)
                for row in report["pids"]:
                    if listed := expected["tasks"].get(str(row["pid"])):
                        self.assertEqual(row["name"], listed)
                    elif row["name"]:  # An exited task has the name of its command.
                        self.assertRegex(row["name"], "^leaky (job|chatter|start)")
                if len(tables) == 1:
                    stacks = [row for row in report["stacks"] if row["frames"]]
                    self.assertEqual(len(stacks), tables[0]["distinct_backtraces"])

                head, rows = self.heaptally("-f", log).stdout.split("cnt   size", 1)
                self.assertIn(f"all used memory {total['bytes']:<6}\n", head)
                found = re.findall(r"^(\d+) +(\d+) ", rows, re.M)
                self.assertEqual(sum(int(n) * int(size) for n, size in found), total["bytes"])

    def test_gaps_agree_with_what_free_printed(self):
        for log, expected in self.cases():
            if "noseq" in log.name or "mempool" in log.name:
                continue
            with self.subTest(log.name):
                tables = last_whole_dump(expected)
                dumps = self.json("dumps", log)["tables"]
                number = next(t["dump"] for t in dumps if t["line"] == tables[0]["line"])
                heaps = self.json("frag", log, "--dump", number)["heaps"]
                rows = [row for row in expected["free"] if row["line"] < tables[0]["line"]]
                for heap, table, row in zip(heaps, tables, rows[-len(tables) :], strict=True):
                    # All that `free` calls used, but no table lists, is the heap's own record.
                    record = row["total"] - table["bytes"] - heap["free_bytes"]
                    self.assertTrue(heap["exact"] and 0 <= record < 2500, record)

    def test_the_free_table_is_used_where_there_is_one(self):
        for log, expected in self.cases():
            free = [table for table in expected["tables"] if table["kind"] == "free"]
            if free:
                (heap,) = self.json("frag", log)["heaps"]
                self.assertEqual(
                    (heap["source"], heap["free_bytes"]),
                    ("free-table", free[-1]["bytes"]),
                    log.name,
                )

    def test_the_failed_allocation_is_explained(self):
        (found,) = self.json("frag", self.named("master-mps2-an500-oom"))["failures"]
        self.assertEqual((found["request_bytes"], found["cause"]), (20000048, "too-large"))

    def planted_leaks(self, log):
        planted = answers(log)["planted"]
        return [entry for entry in planted if entry["is_leak"]]

    def test_every_planted_leak_and_nothing_else(self):
        for log in self.series():
            with self.subTest(log.name):
                report = self.json("leaks", log)
                leaks = self.planted_leaks(log)
                for leak in leaks:
                    self.assert_found(report, leak)
                for suspect in report["suspects"]:
                    self.assertTrue(any(is_about(suspect, leak) for leak in leaks), suspect)
                self.heaptally("check", log, status=1 if leaks else 0)

    def assert_found(self, report, leak):
        series = list(leak["live_bytes"].values())
        table, verdict = "suspects", "growing" if leak["bytes_per_round"] else "orphaned"
        if verdict == "orphaned" and series[0]:
            table, verdict = "already_orphaned", "already-orphaned"
        (found,) = [finding for finding in report[table] if is_about(finding, leak)]
        self.assertEqual(found["verdict"], verdict, leak["what"])
        if verdict != "growing":
            self.assertEqual(found["bytes"], series[-1])
        elif found["frames"]:
            self.assertAlmostEqual(found["bytes_per_dump"] / leak["bytes_per_round"], 1, delta=0.1)

    def test_rate_of_a_task_without_backtraces(self):
        for log in self.series():
            for suspect in self.json("leaks", log)["suspects"]:
                if suspect["verdict"] == "growing" and not suspect["frames"]:
                    leaks = [leak for leak in self.planted_leaks(log) if is_about(suspect, leak)]
                    rate = sum(leak["bytes_per_round"] for leak in leaks)
                    self.assertAlmostEqual(suspect["bytes_per_dump"] / rate, 1, delta=0.2, msg=log)

    def test_short_logs_accuse_nothing_and_do_not_pass(self):
        for log in (log for log in self.logs if name_of(log) not in SERIES):
            with self.subTest(log.name):
                self.assertEqual(self.json("leaks", log)["suspects"], [])
                self.heaptally("check", log, status=4)

    def decoded(self, log):
        report = self.json("decode", log)
        return {b["line"]: addresses(b["frames"]) for b in report["backtraces"]}

    def test_a_crash_over_two_lines(self):
        log = self.named("master-mps2-an500-crash")
        lines = read(log).split(b"\n")
        first = next(i for i, line in enumerate(lines) if b"backtrace|" in line)
        printed = [int(word, 16) for line in lines[first:][:2] for word in line.split()[2:]]
        self.assertEqual(len(printed), 10)
        self.assertEqual(self.decoded(log)[first + 1], printed)

    def test_rows_have_the_planted_frames(self):
        checked = 0
        for log, expected in self.cases():
            found = list(self.decoded(log).values())
            for planted in expected["planted"]:
                if planted.get("frames"):
                    with self.subTest(log.name):
                        self.assertIn([int(frame, 16) for frame in planted["frames"]], found)
                    checked += 1
        self.assertGreater(checked, 3 * self.COUNT)
