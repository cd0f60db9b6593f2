"""`decode` finds the backtraces of real and reported logs."""

import json

from backtraces import addresses
from program import SHARED_LOGS, ProgramTest


class BacktracesTest(ProgramTest):
    def found(self, log):
        report = self.json("decode", log)
        return {b["line"]: addresses(b["frames"]) for b in report["backtraces"]}

    def test_reported_forms(self):
        logs = sorted((SHARED_LOGS / "reported").glob("2[678]-*.log"))
        self.assertEqual(len(logs), 3)
        for log in logs:
            with self.subTest(log.name):
                expected = json.loads(log.with_suffix(".expected.json").read_text())["backtraces"]
                self.assertEqual(
                    list(self.found(log).values()),
                    [[int(frame, 16) for frame in frames] for frames in expected],
                )

    def test_a_crash_over_two_lines(self):
        log = SHARED_LOGS / "nuttx/master-mps2-an500-crash.log"
        lines = log.read_bytes().split(b"\n")
        first = next(i for i, line in enumerate(lines) if b"backtrace|" in line)
        printed = [int(word, 16) for line in lines[first:][:2] for word in line.split()[2:]]
        self.assertEqual(len(printed), 10)
        self.assertEqual(self.found(log)[first + 1], printed)

    def test_rows_have_the_planted_frames(self):
        checked = 0
        for path in sorted((SHARED_LOGS / "nuttx").glob("*.expected.json")):
            log = path.with_name(path.name.replace(".expected.json", ".log"))
            found = list(self.found(log).values())
            for planted in json.loads(path.read_text())["planted"]:
                if planted.get("frames"):
                    with self.subTest(log.name):
                        self.assertIn([int(frame, 16) for frame in planted["frames"]], found)
                    checked += 1
        self.assertGreater(checked, 50)
