"""The text of perf script and perf report, against answers counted from the recordings."""

import json
from collections import Counter

from program import SHARED_LOGS, ProgramTest, warning_codes

PERF = SHARED_LOGS / "perf"


def answers(path):
    return json.loads(path.read_text()).items()


def sum_by_name(report, key):
    sums = Counter()
    for function in report["functions"]:
        sums[function["name"]] += function[key]
    return sums


class ReportText(ProgramTest):
    def check(self, report, answer):
        self.assertEqual(report["samples"], answer["samples"])
        seconds = sum(sum_by_name(report, "self_seconds").values())
        self.assertAlmostEqual(seconds, answer["cpu_s"], delta=0.0001)
        percents = sum_by_name(report, "self_percent")
        for name, percent in answer["top_self_pct"].items():
            self.assertAlmostEqual(percents[name], percent, delta=0.0051, msg=name)
        self.assertEqual(report["lost"], answer.get("lost_samples", 0))
        self.assertEqual("lost-samples" in warning_codes(report), "lost_samples" in answer)
        self.assertNotIn("damaged-lines", warning_codes(report))

    def test_every_shape(self):
        for name, answer in answers(PERF / "report/expected.json"):
            with self.subTest(name):
                path = PERF / "report" / name
                self.check(self.json("perf", "top", path), answer)
                second = answer.get("second_event")
                if second:
                    self.check(self.json("perf", "top", path, "--event", second["event"]), second)


class ScriptText(ProgramTest):
    def folded(self, path):
        lines = self.heaptally("perf", "top", path, "--format", "folded").stdout.splitlines()
        return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}

    def check(self, path, answer):
        report = self.json("perf", "top", path)
        self.assertEqual(report["warnings"], [])
        self.assertEqual(report["samples"], answer["samples"])
        samples = sum_by_name(report, "self_samples")
        for name, count in answer["top_self_samples"].items():
            self.assertEqual(samples[name], count, name)
        if "cpu_s" in answer:
            seconds = sum(sum_by_name(report, "self_seconds").values())
            self.assertAlmostEqual(seconds, answer["cpu_s"], delta=0.0001)
        else:
            self.assertIsNone(report["functions"][0]["self_seconds"])
        for comm, count in answer.get("samples_by_comm", {}).items():
            self.assertEqual(self.json("perf", "top", path, "--comm", comm)["samples"], count)

    def test_every_shape(self):
        for name, answer in answers(PERF / "script/expected.json"):
            with self.subTest(name):
                self.check(PERF / "script" / name, answer)

    def test_inlined_frames_stay_in_the_stacks(self):
        answer = dict(answers(PERF / "script/expected.json"))["dwarf-inlined.txt"]
        innermost = Counter()
        for stack, count in self.folded(PERF / "script/dwarf-inlined.txt").items():
            innermost[stack.split(";")[-1]] += count
        self.assertEqual(innermost, answer["top_innermost_frame_samples"])

    def test_odd_names(self):
        log = SHARED_LOGS / "reported/29-perf-script-odd-names.log"
        self.assertEqual(
            self.folded(log), dict(answers(log.with_suffix(".expected.json")))["stacks"]
        )
        self.assertEqual(self.json("perf", "top", log, "--comm", "Disk Writer 2")["samples"], 3)
        self.assertEqual(self.json("perf", "top", log, "--dso", "[JIT app cache]")["samples"], 2)
