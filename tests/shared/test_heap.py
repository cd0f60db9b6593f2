"""heap, the classic mode and frag on every real log."""

import json
import re

from program import SHARED_LOGS, ProgramTest


def real_logs():
    for path in sorted((SHARED_LOGS / "nuttx").glob("*.log")):
        yield path, json.loads(path.with_suffix(".expected.json").read_text())


def last_whole_dump(expected):
    whole = [t for t in expected["tables"] if t["kind"] == "used" and t.get("footer_blocks")]
    heaps = len({table.get("heap") for table in whole})
    return whole[-heaps:]


class RealHeapTest(ProgramTest):
    def test_heap_and_classic_give_the_last_whole_dump(self):
        self.assertEqual(len(list(real_logs())), 18)
        for log, expected in real_logs():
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
                    self.assertEqual(row["name"], expected["tasks"].get(str(row["pid"])))
                if len(tables) == 1:
                    stacks = [row for row in report["stacks"] if row["frames"]]
                    self.assertEqual(len(stacks), tables[0]["distinct_backtraces"])

                head, rows = self.heaptally("-f", log).stdout.split("cnt   size", 1)
                self.assertIn(f"all used memory {total['bytes']:<6}\n", head)
                found = re.findall(r"^(\d+) +(\d+) ", rows, re.M)
                self.assertEqual(sum(int(n) * int(size) for n, size in found), total["bytes"])

    def test_gaps_agree_with_what_free_printed(self):
        for log, expected in real_logs():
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
        for log, expected in real_logs():
            free = [table for table in expected["tables"] if table["kind"] == "free"]
            if free:
                (heap,) = self.json("frag", log)["heaps"]
                self.assertEqual(
                    (heap["source"], heap["free_bytes"]),
                    ("free-table", free[-1]["bytes"]),
                    log.name,
                )

    def test_the_failed_allocation_is_explained(self):
        (found,) = self.json("frag", SHARED_LOGS / "nuttx/master-mps2-an500-oom.log")["failures"]
        self.assertEqual((found["request_bytes"], found["cause"]), (20000048, "too-large"))
