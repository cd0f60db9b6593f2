"""`leaks` and `check` on real NuttX logs, against the leaks that their workload recorded."""

import json

from program import SHARED_LOGS, ProgramTest

LOGS = sorted((SHARED_LOGS / "nuttx").glob("*.log"))
# Logs with four or more whole dumps in one boot.
SERIES = {
    *("12.4.0-rv-virt32", "master-mps2-an500", "master-mps2-an500-noleak", "master-rv-virt32"),
    *("master-mps2-an500-spunwind", "master-mps2-an500-twoheaps", "master-mps3-an547-btoff"),
    *("master-mps3-an547-syslog", "master-rv-virt32-nobt", "master-rv-virt64-bt0"),
    *("master-rv-virt64-smashed", "master-sim64-mempool"),
}


def backtraces(planted):
    found = [planted.get("frames", []), *planted.get("other_frames", [])]
    return [[int(address, 16) for address in frames] for frames in found if frames]


def is_about(suspect, planted):
    frames = [int(frame["address"], 16) for frame in suspect["frames"]]
    same_owner = suspect["pid"] in (planted["pid"], None)
    return same_owner and (frames in backtraces(planted) or not frames)


class LeaksTest(ProgramTest):
    def planted_leaks(self, log):
        planted = json.loads(log.with_suffix(".expected.json").read_text())["planted"]
        return [entry for entry in planted if entry["is_leak"]]

    def test_every_planted_leak_and_nothing_else(self):
        self.assertLessEqual(SERIES, {log.stem for log in LOGS})
        for log in (log for log in LOGS if log.stem in SERIES):
            with self.subTest(log.stem):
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
        for log in (log for log in LOGS if log.stem in SERIES):
            for suspect in self.json("leaks", log)["suspects"]:
                if suspect["verdict"] == "growing" and not suspect["frames"]:
                    leaks = [leak for leak in self.planted_leaks(log) if is_about(suspect, leak)]
                    rate = sum(leak["bytes_per_round"] for leak in leaks)
                    self.assertAlmostEqual(suspect["bytes_per_dump"] / rate, 1, delta=0.2, msg=log)

    def test_short_logs_accuse_nothing_and_do_not_pass(self):
        for log in (log for log in LOGS if log.stem not in SERIES):
            with self.subTest(log.stem):
                self.assertEqual(self.json("leaks", log)["suspects"], [])
                self.heaptally("check", log, status=4)
