"""perf run, the built-in rules and the text readers, on recordings made here."""

import json
import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from program import FIXTURES, HEAPTALLY, ROOT, warning_codes
from split import SplitTest

RULES = FIXTURES / "allocbench/rules.ini"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except OSError:
        return False


class Recording(SplitTest):
    def setUp(self):
        super().setUp()
        self.env = {"HOME": str(self.scratch)}

    def build_bench(self, name, *flags):
        source, program = FIXTURES / "allocbench/allocbench.c", self.scratch / name
        command = ["cc", "-O2", "-g", "-fno-omit-frame-pointer", source, "-o", program, *flags]
        subprocess.run(command, check=True)
        return program

    def arguments(self, arms):
        pairs = [word for arm in arms.items() for word in ("--arm", "=".join(arm))]
        return ["perf", "run", "-d", self.scratch / "out", "--cell", "c", *pairs]

    def runs(self):
        lines = (self.scratch / "out/RUNS.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]


class Run(Recording):
    def check_split(self, arm):
        shares = {name: bucket["percent"] for name, bucket in arm["buckets"].items()}
        self.assertGreater(shares["alloc"] + shares["libc"], 5, arm["name"])
        self.assertGreater(shares["engine"], 5, arm["name"])
        strays = [f for f in arm["buckets"]["other"]["functions"] if "@plt" not in str(f["name"])]
        self.assertLess(sum(f["percent"] for f in strays), 4, strays)

    def test_the_allocator_benchmark(self):
        env = {**os.environ, **self.env, "HEAPTALLY": str(HEAPTALLY), "ROUNDS": "30"}
        env["OUT"] = str(self.scratch / "out")
        command = [ROOT / "scripts/compare-allocators", "--format", "json"]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        digests = [line for line in done.stderr.splitlines() if line.startswith("digest")]
        self.assertEqual(digests, digests[:1] * 3)
        arms = json.loads(done.stdout)["arms"]
        self.assertEqual([arm["name"] for arm in arms], ["glibc", "musl", "mimalloc"])
        for arm in arms:
            self.check_split(arm)
            self.assertFalse(arm["kfault_estimated"])

        again = ["perf", "buckets", self.scratch / "out/RUNS.jsonl", "--rules", RULES]
        for arm, same in zip(arms, self.json(*again, env=self.env)["arms"]):
            self.assertEqual(
                arm["buckets"]["alloc"]["percent"], same["buckets"]["alloc"]["percent"]
            )
        for data in (self.scratch / "out/perf").glob("*.data"):
            data.unlink()
        for arm, text in zip(arms, self.json(*again)["arms"]):
            for name in "engine", "memops":
                self.assertAlmostEqual(
                    arm["buckets"][name]["percent"], text["buckets"][name]["percent"], delta=0.5
                )

    def test_jemalloc_and_tcmalloc_preloaded_and_linked_in(self):
        plain = self.build_bench("plain")
        jemalloc = self.build_bench("je", "-l:libjemalloc.a", "-lm", "-pthread")
        tcmalloc = self.build_bench("tc", "-l:libtcmalloc_minimal.a", "-lstdc++", "-lm", "-pthread")
        arms = {
            "je-shared": f"LD_PRELOAD=libjemalloc.so.2 {plain} 30",
            "tc-shared": f"LD_PRELOAD=libtcmalloc_minimal.so.4 {plain} 30",
            "je": f"{jemalloc} 30",
            "tc": f"{tcmalloc} 30",
        }
        report = self.json(*self.arguments(arms), "--rules", RULES, env=self.env)
        for arm in report["arms"]:
            self.check_split(arm)
        holders = [arm["buckets"]["alloc"]["functions"][0]["dso"][:7] for arm in report["arms"]]
        self.assertEqual(holders, ["libjema", "libtcma", "je", "tc"])

    def test_usage_is_the_commands_own_and_words_are_not_expanded(self):
        said = self.scratch / "said"
        script = self.write("say", f'#!/bin/sh\nprintf "%s|" "$V" "$@" >{said}\n"$1" 20\n')
        script.chmod(0o755)
        program = self.build_bench("plain")
        arms = {"a": f"V='x y' {script} {program} '$HOME' \"q\\\"r\" s\\ t * ''"}
        report = self.json(*self.arguments(arms), "--event", "cpu-clock", env=self.env)
        self.assertEqual(said.read_text(), f'x y|{program}|$HOME|q"r|s t|*||')
        self.assertNotIn("cpu-mismatch", warning_codes(report))
        (run,) = self.runs()
        self.assertAlmostEqual(run["cpu"], run["utime"] + run["stime"], places=5)
        self.assertGreater(run["minflt"], 0)

    def test_a_failed_arm_leaves_earlier_runs_as_they_were(self):
        good = f"{self.build_bench('plain')} 5"
        self.heaptally(*self.arguments({"a": good}), env=self.env)
        folder = self.scratch / "out"
        before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        for command, words in ("sh -c 'exit 7'", "exit code 7"), ("./absent", "No such file"):
            self.assert_fails(3, ["arm a", words], *self.arguments({"a": command}), env=self.env)
        self.assertEqual(before, {p: p.read_bytes() for p in folder.rglob("*") if p.is_file()})
        self.heaptally(*self.arguments({"b": good}), env=self.env)
        self.assertEqual([run["arm"] for run in self.runs()], ["a", "b"])

    def test_a_signal_leaves_no_child_and_no_file(self):
        for number in signal.SIGINT, signal.SIGTERM:
            note = self.scratch / f"pid{number}"
            arms = {"a": f"sh -c 'sleep 100 & echo $! >{note}; wait'"}
            with subprocess.Popen(
                [HEAPTALLY, *self.arguments(arms)],
                env={**os.environ, **self.env},
            ) as process:
                while process.poll() is None and not (note.exists() and note.read_text()):
                    time.sleep(0.02)
                process.send_signal(number)
            self.assertEqual(process.returncode, -number)
            self.assertFalse(is_running(int(note.read_text())))
            self.assertEqual([p for p in (self.scratch / "out").rglob("*") if p.is_file()], [])


SCRIPT_SHAPES = """
    --header --ns --show-task-events --show-mmap-events
    -F ip,sym
    -F comm,ip,sym,dso
    -F comm,tid,period,ip,sym
    -F event,ip,sym,symoff
    -F comm,pid,tid,time,ip,sym,dso
    -F +misc,+insn,+insnlen
    -F +srcline
    -G
    -G -F ip,sym
    -G -F comm,period,ip,sym,dso
    -G -F +srcline,+insn
"""
REPORT_SHAPES = """
    -n
    -n --no-children -g folded
    -n --no-children -g flat --sort sym,comm,dso
    -n -g none -t ; --show-total-period
    -n -g none --no-children --hierarchy
    -n -g none --stdio-color always --showcpuutilization
    -n -g none --no-children --sort pid,sym,srcfile
    -g none --no-children -F sym,sample,overhead
    -g none --header
"""


class Shapes(Recording):
    def perf(self, *arguments):
        env = {**os.environ, **self.env}
        done = subprocess.run(["perf", *arguments], env=env, capture_output=True, check=True)
        return done.stdout

    def counts(self, text):
        report = self.json("perf", "top", "-", stdin=text)
        self.assertEqual(report["warnings"], [])
        counts = Counter()
        for function in report["functions"]:
            counts[function["name"]] += function["self_samples"]
        return +counts

    def test_every_shape_of_one_recording_gives_the_same_samples(self):
        data = self.scratch / "perf.data"
        program = self.build_bench("a (1) 2")
        self.perf("record", "-g", "-e", "cpu-clock", "-F", "499", "-o", data, program, "30")
        expected = self.counts(self.perf("script", "-i", data))
        self.assertGreater(expected["engine_replace_messages"], 0)
        for tool, shapes in (["script"], SCRIPT_SHAPES), (["report", "--stdio"], REPORT_SHAPES):
            for shape in shapes.strip().splitlines():
                with self.subTest(tool=tool[0], shape=shape.strip()):
                    text = self.perf(*tool, "-i", data, "--no-inline", *shape.split())
                    self.assertEqual(self.counts(text), expected)
