"""`decode` finds the backtraces of reported logs."""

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
