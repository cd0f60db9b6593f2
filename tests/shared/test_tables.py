"""Every table of the constructed logs, against its expected answer."""

import json

from captures import sums
from program import SHARED_LOGS, ProgramTest


def cases(folder):
    for answer in sorted((SHARED_LOGS / folder).glob("*.expected.json")):
        expected = json.loads(answer.read_text())
        if "tables" in expected:
            yield answer.with_name(answer.name.replace(".expected.json", ".log")), expected


class Tables(ProgramTest):
    def test_constructed(self):
        found = list(cases("reported"))
        self.assertTrue(found)
        for log, expected in found:
            with self.subTest(log.name):
                self.assertEqual(
                    [(t["complete"], *sums(t)) for t in self.json("dumps", log)["tables"]],
                    [(t["complete"], *sums(t)) for t in expected["tables"]],
                )
