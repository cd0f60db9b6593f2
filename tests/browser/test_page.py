"""Writes a page of every kind, and has the *.test.js files use them in Chromium."""

import json
import os
import subprocess

import pages
from figures import Figures
from perf_test import HELPER, MAIN, PID, WORK, PerfDataTest
from program import DEMO, ROOT

LOG, ELF = DEMO / "cortex-m.log", DEMO / "cortex-m.elf"


class PageTest(PerfDataTest, Figures):
    def page(self, name, *arguments, **options):
        path = self.scratch / f"{name}.html"
        self.heaptally(*arguments, "-o", path, **options)
        return path

    def write_heap_pages(self):
        for command in "report", "heap", "leaks", "frag":
            self.page(command, command, LOG, "-e", ELF)
        self.page("check", "check", LOG, "-e", ELF, status=1)
        self.page("dumps", "dumps", LOG)
        self.page("bare", "report", LOG)
        self.page("oom", "report", DEMO / "cortex-m-oom.log", "-e", ELF)
        fixed = DEMO / "cortex-m-fixed.log", "-e", DEMO / "cortex-m-fixed.elf"
        self.page("diff", "diff", LOG, *fixed, "--old-elf", ELF)
        self.page("two-heaps", "report", self.write("two.log", pages.two_heaps_log()))
        core = DEMO / "production.core", "-e", DEMO / "production.elf"
        self.page("memory", "report", *core)
        self.page("holders", "holders", *core)
        crashed = ROOT / "fixtures/crashes/cortex-m4f"
        self.page("crashes", "crashes", *crashed.glob("*.log"), "-e", crashed / "firmware.elf")
        readings = "".join(f"heap {9000 - 50 * n}\n" for n in range(8))
        self.page("totals", "report", "-", "--figure", "heap", stdin=readings)
        self.page("hostile", "report", self.write("<b>.log", pages.hostile_log()))

    def write_perf_pages(self):
        samples = {("worker", "malloc", "parse", "main"): 70, ("app", "render", "main"): 30}
        script = self.write("new.txt", pages.perf_script(samples))
        self.page("perf-top", "perf", "top", script, "--callers")
        old = self.write("old.txt", pages.perf_script({("v1", "draw.isra.0", "main"): 100}))
        seconds = "--old-seconds", 2, "--new-seconds", 1
        self.page("perf-diff", "perf", "diff", old, script, "--rename", "draw=render", *seconds)
        self.page("perf-buckets", "perf", "buckets", f"old={old}", f"new={script}")
        long_names = pages.perf_script({("app", "Parser_" * 30, "main"): 1})
        long_names = long_names.replace("/usr/bin/app", f"/usr/lib/lib{'codec' * 16}.so")
        self.page("long-names", "perf", "top", "-", stdin=long_names)
        hostile = pages.perf_script({("app", name, "main"): 1 for name in pages.HOSTILE_NAMES})
        self.page("hostile-perf", "perf", "top", "-", stdin=hostile)

        recording = self.start()
        for address in [WORK] * 5 + [HELPER] * 15:
            recording.sample(PID, address, [MAIN])
        data = self.write("perf.data", recording.file()), "--buildid-dir", self.cache
        self.page("perf-heatmap", "perf", "heatmap", *data, "--binary", self.program)
        self.page("perf-hotspots", "perf", "hotspots", *data)

    def write_large_page(self):
        """Gives what the page must say of one task, and of a stack that it shares."""
        blocks = pages.large_heap()
        path = self.page("large", "report", "-", stdin=pages.table(blocks))
        self.assertLess(path.stat().st_size, 6 * 2**20)

        own = [block for block in blocks if block[0] == 3]
        stacks = {tuple(block[3]) for block in blocks}
        frames = next(b[3] for b in own if sum(b[3][0] in stack for stack in stacks) == 1)
        return {
            "bytes": sum(block[1] for block in blocks),
            "task": "pid 3",
            "taskBytes": sum(block[1] for block in own),
            "taskBlocks": len(own),
            "frame": hex(frames[0]),
            "frameBytes": sum(block[1] for block in own if block[3] == frames),
        }

    def test_pages_in_chromium(self):
        self.write_heap_pages()
        self.write_perf_pages()
        facts = {
            "hostileNames": pages.HOSTILE_NAMES,
            "firstPin": self.json("frag", LOG)["heaps"][0]["pins"][0]["address"],
            "figures": self.write_pages_with_figures(),
            "large": self.write_large_page(),
        }
        self.write("facts.json", json.dumps(facts))

        subprocess.run([ROOT / "scripts/install-node-tools"], check=True)
        done = subprocess.run(
            ["node", "--test", "--test-reporter=spec", "--test-concurrency=2"],
            cwd=ROOT / "tests/browser",
            env={**os.environ, "PAGES": str(self.scratch)},
            timeout=900,
        )
        self.assertEqual(done.returncode, 0)
