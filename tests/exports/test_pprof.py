"""Our pprof files, as the real pprof reads them."""

import re
import subprocess

from program import DEMO, ProgramTest

LOG, ELF = DEMO / "cortex-m.log", DEMO / "cortex-m.elf"


class PprofTest(ProgramTest):
    def pprof(self, arguments, *flags):
        path = self.scratch / "profile.pb.gz"
        self.heaptally(*arguments, "-o", path)
        command = ["go", "tool", "pprof", "-nodefraction=0", *flags, path]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def cumulative(self, arguments, *flags):
        text = self.pprof(arguments, "-top", *flags)
        rows = re.findall(
            r"^ *\S+ +\S+% +\S+% +(-?\d+)B? +\S+% +(.*?)(?: \(inline\))?$", text, re.M
        )
        total = re.search(r"of (\d+)B? total", text)[1]
        return int(total), {name: int(value) for value, name in rows}

    def test_totals_and_sites_equal_ours(self):
        ours = self.json("heap", LOG, "-e", ELF, "--by", "site")
        for key, flags in {
            "bytes": ["-sample_index=inuse_space", "-unit=B"],
            "blocks": ["-sample_index=inuse_objects"],
        }.items():
            total, functions = self.cumulative(["heap", LOG, "-e", ELF], *flags)
            self.assertEqual(total, ours["total"][key])
            sites = {row["site"]: row[key] for row in ours["stacks"]}
            for site in "sample_new", "packet_encode", "task_create":
                self.assertEqual(functions[site], sites[site])
            self.assertEqual(functions["[no backtrace]"], sites[None])

    def test_the_task_is_a_label_with_or_without_an_elf(self):
        text = self.pprof(["heap", LOG], "-tags", "-unit=B")
        for row in self.json("heap", LOG)["pids"]:
            name = row["name"] or f"pid {row['pid']}"
            self.assertRegex(text, rf"\b{row['bytes']}(\.0)?B +\(.*\): {name}\n")

    def test_a_diff_holds_the_change(self):
        _, functions = self.cumulative(["diff", LOG, "-e", ELF], "-unit=B")
        self.assertEqual(functions["packet_encode"], 1984 - 248)
