"""Every table of the captured and constructed logs, against its expected answer."""

import json
import unittest

from program import SHARED_LOGS, ProgramTest, warning_codes


def cases(folder):
    for answer in sorted((SHARED_LOGS / folder).glob("*.expected.json")):
        expected = json.loads(answer.read_text())
        if "tables" in expected:
            yield answer.with_name(answer.name.replace(".expected.json", ".log")), expected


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


@unittest.skipUnless(SHARED_LOGS.is_dir(), "needs ../shared/logs")
class Tables(ProgramTest):
    def test_captured(self):
        for log, expected in cases("nuttx"):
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

    def test_constructed(self):
        for log, expected in cases("reported"):
            with self.subTest(log.name):
                self.assertEqual(
                    [(t["complete"], *sums(t)) for t in self.json("dumps", log)["tables"]],
                    [(t["complete"], *sums(t)) for t in expected["tables"]],
                )
