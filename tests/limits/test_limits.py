"""Past each limit of docs/output.md comes a clear refusal, in little memory and CPU time."""

import gzip
import resource
import subprocess

from program import DEMO, ROOT, ProgramTest
from tiny_log import HEADER, footer, packed, used_dump

MIB = 1 << 20


def confined(mebibytes):
    """As `ulimit -v` and `ulimit -t` would."""

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes * MIB, mebibytes * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    return {"preexec_fn": limit}


class LimitsTest(ProgramTest):
    def test_a_line_without_end(self):
        log = self.write("line.gz", gzip.compress(b"x" * 16 * MIB) * 64)
        for command in ["heap"], ["leaks"], ["check"], ["perf", "top"]:
            self.assert_fails(3, [log], *command, log, **confined(256))
        self.assert_fails(3, ["limit of 1024 KiB"], "heap", log, **confined(256))

    def test_a_backtrace_at_and_over_the_limit(self):
        def log(depth):
            return self.write("deep.log", used_dump(packed([(1, 64, *range(2, 2 * depth + 2, 2))])))

        report = self.json("heap", log(1024), **confined(256))
        self.assertEqual(len(report["stacks"][0]["frames"]), 1024)
        self.assert_fails(3, ["deep.log:4", "1024 frames"], "heap", log(1025), **confined(256))

    def test_a_sum_never_wraps(self):
        rows = "".join(f"{1:6} {2**62} 48 {n} {0x7F0000000000 + 64 * n:#19x} \n" for n in range(9))
        log = self.write("huge.log", f"Memdump task ALL\n{HEADER}{rows}{footer([])}")
        self.assert_fails(3, [log], "heap", log, **confined(256))

    def test_more_distinct_stacks_than_memory_holds(self):
        blocks = packed([(1, 64, *range(16 * n, 16 * n + 16, 2)) for n in range(1, 150_000)])
        log = self.write("distinct.log", used_dump(blocks))
        self.assert_fails(3, ["out of memory"], "heap", log, "-j", 1, **confined(96))

    def test_workers_that_cannot_start_change_nothing(self):
        arguments = "heap", DEMO / "rv32.log", "-e", DEMO / "rv32.elf", "-j", 64
        self.assertEqual(self.json(*arguments, **confined(96)), self.json(*arguments))


class SmallLimitsTest(ProgramTest):
    """The two limits that are too large to reach in a test, in a build that lowers them."""

    def test_distinct_stacks_and_unpacked_size(self):
        build = self.scratch / "build"
        options = "CFLAGS=-O0", "CONFIG_MAX_STACKS=1000", "CONFIG_MAX_UNPACKED_MIB=1"
        subprocess.run(["make", "-s", "-j2", f"BUILD={build}", *options], cwd=ROOT, check=True)

        def heap(log):
            command = [build / "heaptally", "heap", log]
            return subprocess.run(command, capture_output=True, text=True, **confined(256))

        def stacks(count):
            blocks = packed([(1, 64, 2 * n + 2) for n in range(count)])
            return self.write("stacks.log", used_dump(blocks))

        self.assertEqual(heap(stacks(1000)).returncode, 0)
        for log, cause in [
            (stacks(1001), "limit of 1000 distinct backtraces"),
            (self.write("bomb.gz", gzip.compress(b"idle\n" * MIB)), "limit of 1 MiB"),
        ]:
            done = heap(log)
            self.assertEqual((done.returncode, done.stdout), (3, ""))
            self.assertRegex(done.stderr, f"{log.name}.*{cause}")
