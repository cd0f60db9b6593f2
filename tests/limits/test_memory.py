"""Each allocation is made to fail in turn: the report is the right one, or there is none."""

import os
import subprocess
from pathlib import Path

from program import DEMO, HEAPTALLY, ProgramTest

LOG, ELF = DEMO / "cortex-m.log", DEMO / "cortex-m.elf"
MOST_TRIALS = 400


class FailedAllocationTest(ProgramTest):
    def sweep(self, *arguments):
        shim, counted = self.scratch / "shim.so", self.scratch / "count"
        source = Path(__file__).with_name("fail_allocation.c")
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", shim, source], check=True)

        def run(**variables):
            env = {**os.environ, "LD_PRELOAD": str(shim), **variables}
            command = [HEAPTALLY, *arguments, "-j", "1"]
            return subprocess.run(command, env=env, capture_output=True, timeout=60)

        right = run(ALLOCATION_COUNT=str(counted))
        count = int(counted.read_text())
        refusals, faults = 0, []
        for number in range(1, count + 1, 1 + count // MOST_TRIALS):
            done = run(FAIL_ALLOCATION=str(number))
            if done.returncode == 3 and b"memory" in done.stderr:
                refusals += 1
            elif done.returncode < 0 and b"(failed in libdw)" in done.stderr:
                # libdw 0.188 does not check all of its own allocations: see docs/output.md.
                self.assertEqual(done.stdout, b"")
            elif (done.returncode, done.stdout) != (right.returncode, right.stdout):
                faults.append((number, done.returncode, done.stderr[-200:]))
        self.assertEqual(faults[:3], [], arguments)
        self.assertGreater(refusals, 10)

    def test_heap_in_every_format(self):
        for name in "text", "json", "csv", "markdown", "html", "folded", "pprof":
            with self.subTest(name):
                self.sweep("heap", LOG, "--format", name)

    def test_naming(self):
        self.sweep("heap", LOG, "-e", ELF, "--by", "site")

    def test_the_other_heap_commands(self):
        for command in "dumps", "leaks", "diff", "frag", "check", "report", "decode", "-f":
            with self.subTest(command):
                self.sweep(command, LOG)
