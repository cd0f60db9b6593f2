"""One lost or doubled line or byte may turn a verdict into "cannot tell", never into its opposite.

DAMAGE_SEED and DAMAGE_TRIALS choose other trials than those of CI.
"""

import collections
import gzip
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

from program import DEMO, FIXTURES, HEAPTALLY, ProgramTest

SEED = int(os.environ.get("DAMAGE_SEED", 1))
TRIALS = int(os.environ.get("DAMAGE_TRIALS", 2000))
PASS, FAIL, CANNOT_TELL = 0, 1, 4


def nuttx(name):
    return gzip.decompress((FIXTURES / f"nuttx/{name}.log.gz").read_bytes())


def damage(log, chance):
    """The log with one line or byte lost or doubled, and what was done to it."""
    start = chance.randrange(len(log))
    end = start + 1
    unit = chance.choice(["line", "byte"])
    if unit == "line":
        lines = log.splitlines(keepends=True)
        index = chance.randrange(len(lines))
        start = sum(map(len, lines[:index]))
        end = start + len(lines[index])
    copies = chance.choice([0, 2])
    number = log.count(b"\n", 0, start) + 1
    column = start - log.rfind(b"\n", 0, start)
    what = f"{unit} at {number}:{column} {'doubled' if copies else 'lost'}"
    return log[:start] + log[start:end] * copies + log[end:], what


class DamageTest(ProgramTest):
    def baseline(self, name, log, *options):
        path = self.scratch / f"{name}.baseline"
        self.heaptally("check", "-", "--no-leaks", "--write-baseline", path, *options, stdin=log)
        return ["--baseline", path]

    def budget(self, name, text):
        return ["--budget", self.write(f"{name}.budget", text)]

    def cases(self):
        """By name: an intact log, the options of `check`, and the verdict."""
        leaking = (DEMO / "cortex-m.log").read_bytes()
        fixed = (DEMO / "cortex-m-fixed.log").read_bytes()
        real, real_clean = nuttx("master-mps2-an500"), nuttx("master-mps2-an500-noleak")
        elf, fixed_elf = ["-e", DEMO / "cortex-m.elf"], ["-e", DEMO / "cortex-m-fixed.elf"]
        fixed_baseline = self.baseline("fixed", fixed, *fixed_elf)
        roomy = self.budget("roomy", "[heap]\nbytes = 16K\n[task *]\nbytes = 8K\nstack = 50%\n")
        tight = self.budget("tight", "[heap]\nbytes = 20100\n")
        growth = self.write("growth.supp", "task:sensord\ntask:uplink\ntask:logger\n")
        return {
            "demo": (leaking, elf, FAIL),
            "demo, rv32": ((DEMO / "rv32.log").read_bytes(), [], FAIL),
            "demo, one orphan": (leaking, ["--suppress", growth], FAIL),
            "demo, baseline": (leaking, ["--no-leaks", *elf, *fixed_baseline], FAIL),
            "demo, budget": (leaking, ["--no-leaks", *tight], FAIL),
            "fixed": (fixed, fixed_elf, PASS),
            "fixed, baseline": (fixed, [*fixed_elf, *fixed_baseline], PASS),
            "fixed, budget": (fixed, roomy, PASS),
            "fixed, per test": (fixed, ["--per-test"], PASS),
            "control": ((DEMO / "cortex-m-noleak.log").read_bytes(), [], PASS),
            "NuttX": (real, [], FAIL),
            "NuttX 12.4": (nuttx("12.4.0-rv-virt32"), [], FAIL),
            "NuttX, syslog": (nuttx("master-mps3-an547-syslog"), [], FAIL),
            "NuttX, clean": (real_clean, [], PASS),
            "NuttX, clean, baseline": (real_clean, self.baseline("real", real_clean), PASS),
        }

    @staticmethod
    def verdict(log, options):
        command = [HEAPTALLY, "check", "-", *options]
        return subprocess.run(command, input=log, capture_output=True, timeout=60).returncode

    def test_no_verdict_flips(self):
        cases = self.cases()
        for name, (log, options, expected) in cases.items():
            self.assertEqual(self.verdict(log, options), expected, name)

        def trial(number):
            name = list(cases)[number % len(cases)]
            log, options, expected = cases[name]
            damaged, what = damage(log, random.Random(f"{SEED} {number}"))
            return name, what, self.verdict(damaged, options), expected

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(trial, range(TRIALS)))
        flips = [result for result in results if result[2] not in (result[3], CANNOT_TELL)]
        doubts = collections.Counter(result[0] for result in results if result[2] == CANNOT_TELL)
        print(f"{len(flips)} flips, {doubts.total()} of {TRIALS} cannot tell: {dict(doubts)}")
        self.assertFalse(flips, "\n".join(map(str, flips)))
        self.assertLessEqual(doubts.total(), TRIALS / 10)
