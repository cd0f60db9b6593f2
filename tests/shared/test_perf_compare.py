"""perf buckets and perf diff, against answers counted from the recordings."""

import json

from program import SHARED_LOGS, ProgramTest

PERF = SHARED_LOGS / "perf"


def load(name):
    return json.loads((PERF / name).read_text())


def percents(arm):
    shares = {name: bucket["percent"] for name, bucket in arm["buckets"].items()}
    return {**shares, "kernel": shares["kfault"] + shares["kother"]}


class Buckets(ProgramTest):
    def test_three_allocators(self):
        report = self.json("perf", "buckets", PERF / "buckets/perf.jsonl", "small")
        answers, details = load("buckets/expected.json"), load("buckets/details.json")
        self.assertEqual([arm["name"] for arm in report["arms"]], list(answers))
        self.assertEqual([arm["cpu_seconds"] for arm in report["arms"]], [1.505, 1.011, 0.882])
        self.assertEqual(report["warnings"], [])
        for arm in report["arms"]:
            for bucket, percent in answers[arm["name"]].items():
                self.assertAlmostEqual(percents(arm)[bucket], percent, delta=0.0051)
            self.assertEqual(arm["samples"], details[arm["name"]]["samples"])
            for bucket, symbols in details[arm["name"]]["user_symbol_samples"].items():
                listed = {f["name"] or "[unknown]" for f in arm["buckets"][bucket]["functions"]}
                self.assertEqual(listed, set(symbols))
        saved = report["arms"][2]["buckets"]["alloc"]["change_seconds"]
        self.assertAlmostEqual(saved, -0.43, delta=0.005)

    def test_a_stripped_libc_is_not_guessed_at(self):
        report = self.json("perf", "buckets", PERF / "buckets/stripped-libc/perf.jsonl", "small")
        answer = load("buckets/stripped-libc/expected.json")["glibc_dbg"]
        (arm,) = report["arms"]
        self.assertAlmostEqual(percents(arm)["libc"], answer["libc_unnamed"], delta=0.0051)
        self.assertAlmostEqual(percents(arm)["kernel"], answer["kernel"], delta=0.0051)
        functions = [f for bucket in arm["buckets"].values() for f in bucket["functions"]]
        in_libc = sum(f["percent"] for f in functions if f["dso"] == "libc.so.6")
        self.assertAlmostEqual(in_libc, answer["libc_total"], delta=0.0051)

    def test_faults_by_chain(self):
        answer = load("script/expected.json")["fp-kernel.txt"]
        rules = self.write("rules.ini", "[faults]\nunder = asm_exc_page_fault\n")
        arm = f"a={PERF}/script/fp-kernel.txt"
        split = percents(self.json("perf", "buckets", arm, "--rules", rules)["arms"][0])
        under = 100 * answer["samples_under_page_fault"] / answer["samples"]
        self.assertAlmostEqual(split["faults"], under, places=5)
        plain = percents(self.json("perf", "buckets", arm)["arms"][0])
        self.assertAlmostEqual(plain["kfault"], under + split["kfault"], places=5)


class Diff(ProgramTest):
    def diff(self, *options):
        return self.json("perf", "diff", PERF / "diff/base.txt", PERF / "diff/new.txt", *options)

    def test_self_seconds(self):
        report, answers = self.diff(), load("diff/expected.json")
        for side, answer in ("old", answers["base.txt"]), ("new", answers["new.txt"]):
            seconds = {f["name"]: round(f[f"{side}_seconds"], 4) for f in report["functions"]}
            self.assertEqual({k: v for k, v in seconds.items() if v}, answer["self_cpu_s"])
            self.assertEqual(report[side]["samples"], answer["samples"])
            self.assertEqual(round(report[side]["cpu_seconds"], 3), answer["cpu_s"])

    def test_children_go_by_cpu_time(self):
        main = next(f for f in self.diff("--children")["functions"] if f["name"] == "main")
        self.assertAlmostEqual(main["change_seconds"], -0.016, delta=0.0005)
