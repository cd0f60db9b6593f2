"""`crashes` on real NuttX consoles, whose ELFs are not kept."""

import json

from program import SHARED_LOGS, ProgramTest

FOLDER = SHARED_LOGS / "crashes"
CAUSES = {
    "assert": "assert",
    "bad-read": "bad-access",
    "bad-write": "bad-access",
    "bad-call": "bad-call",
    "double-free": "heap-corruption",
    "stack-overflow": "stack-overflow",
}
# These bugs did their harm and returned. Without names, the report shows only the later fault.
SYMPTOMS = {"json": "bad-access", "name": "bad-access"}


class CrashesTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.truth = json.loads((FOLDER / "truth.json").read_text())["crashes"]
        self.report = self.json("crashes", *(FOLDER / right["log"] for right in self.truth))

    def test_each_log_has_its_one_crash(self):
        self.assertEqual(len(self.report["crashes"]), len(self.truth))
        for right, crash in zip(self.truth, self.report["crashes"]):
            with self.subTest(right["log"]):
                self.assertEqual(
                    crash["cause"], SYMPTOMS.get(right["bug"]) or CAUSES[right["kind"]]
                )
                self.assertEqual(crash["task"], right["task"])
                self.assertEqual(crash["pid"], right["pid"] if right["pid_printed"] else None)

    def test_no_group_spans_two_bugs_or_builds(self):
        kinds = {str(FOLDER / right["log"]): (right["bug"], right["build"]) for right in self.truth}
        self.assertEqual(
            sorted([kinds[file] for file in group["files"]] for group in self.report["groups"]),
            sorted([kind] for kind in kinds.values()),
        )
