"""perf top against perf's own account of recordings made here."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from program import warning_codes
from recorder import RecorderTest

ROUNDS = "600"
ROW = re.compile(r" *[\d.]+% *\t *(\d+) *\t(.*?) *\t\[.\] (.*?) *(\t.*)?$")


def comparable(dso, name):
    """
    perf has a row for each unnamed address, lets _init reach over the stubs after it, and puts
    kernel code that lies outside the kernel's map in no object.
    """
    if name is None or re.fullmatch(r"(0x)?[0-9a-f]{16}|_init|.*@plt", name):
        return "[unknown]" if dso == "[kernel.kallsyms]" else dso, None
    return dso, name


class Recorded(RecorderTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # Where only root may sample the kernel, the tests keep to user space.
        cls.only_user = "u" if cls.refusal("cpu-clock") else ""
        cls.clock = f"cpu-clock:{cls.only_user}".rstrip(":")
        cls.framed = cls.build("framed", "-fno-omit-frame-pointer")

    @classmethod
    def build(cls, name, *flags):
        source = Path(__file__).with_name("top_workload.cc")
        command = ["g++", "-O2", "-g", "-pthread", *flags, source, "-o", cls.folder / name]
        subprocess.run(command, check=True)
        return cls.folder / name

    def setUp(self):
        super().setUp()
        self.data = self.scratch / "perf.data"
        # Each test has a build-id cache of its own.
        self.env = {"HOME": str(self.scratch), "DEBUGINFOD_URLS": ""}

    def perf(self, *arguments):
        env = {**os.environ, **self.env}
        return subprocess.run(["perf", *arguments], env=env, capture_output=True, check=True).stdout

    def record(self, *options, program=None, events=None):
        command = [program or self.framed, ROUNDS]
        self.perf("record", "-e", events or self.clock, *options, "-o", self.data, "--", *command)

    def top(self, *options):
        return self.json("perf", "top", self.data, *options, env=self.env)

    def stacks(self, *options):
        done = self.heaptally("perf", "top", self.data, "--format=folded", *options, env=self.env)
        return Counter(
            {
                re.sub(r"_\[.\]|@[^;]*", "", line.rpartition(" ")[0]): int(line.rpartition(" ")[2])
                for line in done.stdout.splitlines()
            }
        )

    def perfs_self_samples(self, *options, table=1):
        options += ("--stdio", "--no-children", "--no-group", "--no-inline", "-g", "none", "-n")
        text = self.perf("report", "-i", self.data, "--sort", "dso,sym", "-t", "\t", *options)
        samples = Counter()
        for line in text.decode().split("# Samples: ")[table].splitlines():
            if row := ROW.match(line):
                samples[comparable(row[2], row[3])] += int(row[1])
        return samples

    def assert_agrees(self, report, expected=None):
        samples = Counter()
        for function in report["functions"]:
            key = comparable(function["dso"] or "[unknown]", function["name"])
            samples[key] += function["self_samples"]
        expected = expected or self.perfs_self_samples()
        self.assertEqual(dict(samples - expected), dict(expected - samples))
        self.assertEqual(report["samples"], sum(samples.values()))
        self.assertGreater(report["samples"], 20)

    def assert_called(self, stacks, leaf, path):
        """Nearly all, since a stack may be copied just as its page is being brought in."""
        of_leaf = {stack: n for stack, n in stacks.items() if re.search(f"(^|;){leaf}$", stack)}
        right = sum(n for stack, n in of_leaf.items() if re.search(f"{path};{leaf}$", stack))
        self.assertGreater(right, 0.9 * sum(of_leaf.values()), (leaf, of_leaf))

    def test_self_samples_equal_perfs(self):
        for options in (
            [],
            ["-g"],
            ["-g", "-z"],
            ["-g", "-B"],
            ["-g", "--buildid-mmap"],
            ["-g", "-c", "200000", "-d", "--sample-cpu", "--all-user"],
            ["--call-graph", "dwarf"],
            ["--call-graph", "dwarf,4096", "-z"],
        ):
            with self.subTest(options):
                self.record(*options)
                self.assert_agrees(self.top())

    def test_linkers_and_layouts(self):
        for name, flags in {
            "lld": ["-fuse-ld=lld"],
            "fixed": ["-no-pie"],
            "static": ["-static"],
            "stripped": ["-s"],
        }.items():
            with self.subTest(name):
                self.record("-g", program=self.build(name, *flags))
                self.assert_agrees(self.top())

    def test_pipe_form(self):
        piped = self.perf("record", "-e", self.clock, "-g", "-o", "-", "--", self.framed, ROUNDS)
        self.data.write_bytes(piped)
        self.assert_agrees(self.json("perf", "top", "-", stdin=piped, env=self.env))

    def test_two_events(self):
        both = f"{self.clock},page-faults/period=5/{self.only_user}"
        for events in (both, f"{{{both}}}"):
            with self.subTest(events):
                self.record("-g", events=events)
                self.assert_agrees(self.top())
                self.assert_agrees(
                    self.top("--event", "page-faults"), self.perfs_self_samples(table=2)
                )

    def test_threads_forks_and_execs(self):
        self.record("-g")
        names = self.perf("script", "-i", self.data, "-G", "-F", "comm").decode().splitlines()
        threads = {thread["name"]: thread["samples"] for thread in self.top()["threads"]}
        self.assertEqual(threads, dict(Counter(name.strip() for name in names)))
        worker = self.top("--comm", "pool worker 1")
        self.assertEqual(worker["samples"], threads["pool worker 1"])
        self.assertEqual(worker["functions"][0]["name"], "shapes::scale<double>")

    def test_seconds_are_the_sum_of_periods(self):
        self.record()
        periods = self.perf("script", "-i", self.data, "-F", "period").split()
        self.assertAlmostEqual(self.top()["cpu_seconds"], sum(map(int, periods)) / 1e9, 6)

    def test_frame_pointer_chains(self):
        self.record("-g")
        self.assert_called(self.stacks(), "leaf;stir", "main(;recurse)*")

    def test_unwinding_without_frame_pointers(self):
        for name, flags in {
            "eh_frame": [],
            "debug_frame": ["-fno-asynchronous-unwind-tables", "-fno-exceptions"],
            "static": ["-static"],
        }.items():
            with self.subTest(name):
                program = self.build(name, "-fomit-frame-pointer", *flags)
                self.record("--call-graph", "dwarf", program=program)
                stacks = self.stacks()
                self.assert_called(stacks, "leaf;stir", "^_start;.*;main(;recurse)+")
                self.assert_called(stacks, "in_handler;stir", "main;interrupt_self;.*")
                self.assert_called(stacks, "shapes::scale<double>;stir", ";worker")
                self.assert_called(stacks, "in_child;stir", ";main")
                self.assert_called(stacks, "after_exec;stir", ";main")

    def test_stack_copy_too_short(self):
        self.record("--call-graph", "dwarf,32")
        self.assertIn("short-stacks", warning_codes(self.top()))

    def test_rebuilt_program(self):
        program = self.build("rebuilt")
        self.record("-g", program=program)
        before = self.top()
        program.unlink()
        self.build("rebuilt", "-O0")
        self.assertEqual(self.top(), before)

        shutil.rmtree(self.scratch / ".debug")
        report = self.top()
        self.assertIn("elf-mismatch", warning_codes(report))
        self.assertEqual({f["name"] for f in report["functions"] if f["dso"] == "rebuilt"}, {None})

    def test_cut_recording(self):
        # perf writes one core's records after another's, so the cut could take the program's map.
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})
        self.addCleanup(os.sched_setaffinity, 0, cores)
        self.record("-g")
        whole = self.top()["samples"]
        self.data.write_bytes(self.data.read_bytes()[: self.data.stat().st_size // 2])
        report = self.top()
        self.assertIn("truncated-recording", warning_codes(report))
        self.assertTrue(whole / 10 < report["samples"] < whole, report["samples"])
        self.assertIn("leaf", [function["name"] for function in report["functions"]])

    def test_same_output_for_any_jobs(self):
        self.record("--call-graph", "dwarf")
        options = ("--callers", "--callees")
        self.assertEqual(self.top(*options, "-j1"), self.top(*options, "-j4"))
