"""perf hotspots, recording a program whose split of work is known."""

import json
import os
import re
import signal
import subprocess
import time
import unittest
from pathlib import Path

from perf_data import Recording
from program import DEMO, HEAPTALLY, ProgramTest, built_with, warning_codes
from split import FLAGS, LINKS, SHARES, SLACK, SOURCE, SplitTest, functions_of, output_of

DIVISION_LINE = SOURCE.read_text().partition("/* the division */")[0].count("\n") + 1


def path_of(node):
    """The names along the heaviest branch."""
    name = node["name"] + " (inlined)" * node["inlined"] if node["name"] else None
    return [name] + (path_of(node["children"][0]) if node["children"] else [])


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Hotspots(SplitTest):
    def hotspots(self, *arguments, **options):
        return self.json("perf", "hotspots", *arguments, **options)

    def recorded(self, options, command, **more):
        output = self.scratch / "report.json"
        self.heaptally("perf", "hotspots", "-o", output, *options, "--", *command, **more)
        return json.loads(output.read_text())

    def assert_division_is_hottest(self, function, addresses):
        rows = function["instructions"]
        (division,) = [i for i, row in enumerate(rows) if re.match("u?div", row["text"])]
        hottest = max(range(len(rows)), key=lambda i: rows[i]["samples"])
        # A sample lands on the slow instruction, or just after it.
        self.assertIn(hottest - division, (0, 1))
        self.assertIn(int(rows[division]["address"], 16), addresses)
        self.assertEqual(
            [rows[division][key] for key in ("function", "file", "line")],
            ["grind", str(SOURCE), DIVISION_LINE],
        )
        self.assertEqual(sum(row["samples"] for row in rows), function["self_samples"])

    def test_functions_callers_and_instructions_are_the_known_ones(self):
        for name, flags in LINKS.items():
            with self.subTest(name):
                program = self.build(name, *flags)
                data = self.scratch / "kept.data"
                options = ["--keep", data, "--event", "cpu-clock:u", "--freq", "1499"]
                report = self.recorded([*options, "--call-graph", "dwarf,2048"], [program, "200"])
                self.assertEqual((report["binary"], report["frequency_hz"]), (str(program), 1499))
                self.assertEqual([f["name"] for f in report["functions"]], list(SHARES))
                for function in report["functions"]:
                    share = SHARES[function["name"]]
                    self.assertAlmostEqual(function["self_percent"], share, delta=SLACK)
                    self.assert_division_is_hottest(
                        function, functions_of(program)[function["name"]]
                    )

                left, right = report["functions"][0]["callers"]
                self.assertEqual(path_of(left)[:3], ["via_left", "work", "main"])
                self.assertEqual(path_of(right)[:3], ["via_right (inlined)", "relay", "work"])
                self.assertAlmostEqual(left["percent"], 40, delta=SLACK)
                self.assertAlmostEqual(right["percent"], 20, delta=SLACK)
                by_objdump = self.hotspots(data, "--objdump")
                self.assertEqual(by_objdump["functions"], report["functions"])

    def test_the_page_quotes_the_source_and_leaves_nothing_behind(self):
        command = "--", self.build("page"), "100"
        done = self.heaptally("perf", "hotspots", *command, env={"TMPDIR": str(self.scratch)})
        self.assertIn("via_right (inlined) <- relay <- work", done.stdout)
        self.assertIn("/* the division */", done.stdout)
        self.assertLess(len(done.stdout), 40_000)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_source_that_changed_is_flagged_and_may_be_left_out(self):
        source = self.write("copy.c", SOURCE.read_text())
        program = self.scratch / "copy"
        output_of("gcc", *FLAGS, source, "-o", program)
        data = self.record("copy", [program, "30"], "-g")
        self.assertEqual(warning_codes(self.hotspots(data)), [])
        os.utime(source, (time.time() + 60,) * 2)
        self.assertEqual(warning_codes(self.hotspots(data)), ["source-changed"])
        page = self.heaptally("perf", "hotspots", data, "--no-source").stdout
        self.assertIn(f"copy.c:{DIVISION_LINE}", page)
        self.assertNotIn("the division", page)

    def test_a_call_into_a_library_has_its_name(self):
        # Nothing but calls of a function that does little, so that the samples fall around them.
        text = "int abs(int); int main(void) { for (int i = 0; i < 300000000; i++) abs(i); }"
        program = self.scratch / "calls"
        output_of("gcc", "-O1", "-fno-builtin", "-fplt", self.write("calls.c", text), "-o", program)
        data = self.record("calls", [program], "-g")
        self.assertIn(" <abs@plt>", self.heaptally("perf", "hotspots", data).stdout)

    def test_the_environment_sets_rate_delay_and_duration(self):
        spin = "i=0; while [ $i -lt 2000 ]; do i=$((i + 1)); done"
        command = ["sh", "-c", f'{spin}; exec "$0" 1000000 alone', self.build("endless")]
        settings = {"FREQ": "333", "DELAY_MS": "1000", "PROFILE_TIME": "1"}
        report = self.recorded(["--min-percent", "0"], command, env=settings)
        self.assertEqual(report["frequency_hz"], 333)
        self.assertEqual(report["functions"][0]["name"], "hot_a")
        self.assertEqual({f["dso"] for f in report["functions"]} & {"dash", "bash"}, set())

    def test_the_commands_status_is_passed_on(self):
        command = ["sh", "-c", '"$0" 50; echo printed; exit 7', self.build("failing")]
        done = self.heaptally("perf", "hotspots", "--", *command, status=7)
        self.assertIn("hot_a", done.stdout)
        self.assertIn("printed\n", done.stderr)
        done = self.heaptally("perf", "hotspots", "-F", "1", "--", "sh", "-c", "exit 9", status=9)
        self.assertIn("exit status 9", done.stderr)
        self.assert_fails(3, ["no-such-program"], "perf", "hotspots", "--", "no-such-program")

    def test_a_delay_that_outlasts_the_command_is_named(self):
        self.assert_fails(3, ["lower --delay"], "perf", "hotspots", "--delay", 3000, "--", "true")

    def test_ctrl_c_gives_a_report_and_leaves_no_child(self):
        # timeout leaves the process group, and its child ignores SIGTERM.
        stray = "timeout 90 sh -c 'trap \"\" TERM; echo started; exec sleep 90'"
        script = f'"$0" 100 alone; {stray} & exec "$0" 1000000'
        command = [HEAPTALLY, "perf", "hotspots", "--", "sh", "-c", script, self.build("stopped")]
        with subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=self.environment(TMPDIR=str(self.scratch)),
        ) as process:
            self.assertEqual(process.stderr.readline(), "started\n")
            children = children_of(process.pid)
            process.send_signal(signal.SIGINT)
            # This returns only once every descendant has closed the pipes.
            page, _ = process.communicate(timeout=60)
        self.assertEqual((process.returncode, len(children)), (130, 2))
        self.assertEqual([pid for pid in children if Path(f"/proc/{pid}").exists()], [])
        self.assertIn("Ended: interrupted", page)
        self.assertIn("hot_a", page)
        self.assertEqual(list(self.scratch.iterdir()), [])


@unittest.skipUnless(built_with("DISASSEMBLY"), "needs libopcodes")
class OtherMachines(ProgramTest):
    def assert_listings_match_objdump(self, program, prefix):
        """Samples every instruction that objdump sees, and expects the same words for each."""
        listing = output_of(f"{prefix}objdump", "-d", "--no-show-raw-insn", program)
        rows = re.findall(r"^ *([0-9a-f]+):\t([a-z]\S*)", listing, re.M)
        expected = {int(address, 16): word for address, word in rows}
        segments = output_of("readelf", "-lW", program)
        load = re.search(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R.E", segments)
        offset, start, size = (int(field, 16) for field in load.groups())
        recording = Recording()
        recording.map(1, start, size, program, offset)
        for address in expected:
            recording.sample(1, address)

        data = self.write("perf.data", recording.file())
        for options in ([], ["--objdump", "-p", prefix]):
            report = self.json("perf", "hotspots", data, "--min-percent", "0", *options)
            named = [f for f in report["functions"] if f["name"]]
            rows = [row for f in named for row in f["instructions"] if row["samples"]]
            found = {int(row["address"], 16): row["text"].split()[0] for row in rows}
            self.assertEqual(len(found), sum(f["self_samples"] for f in named))
            self.assertGreater(len(found), len(expected) // 2)
            self.assertEqual(found, {address: expected[address] for address in found})

    def test_thumb(self):
        self.assert_listings_match_objdump(DEMO / "cortex-m.elf", "arm-none-eabi-")

    def test_riscv(self):
        self.assert_listings_match_objdump(DEMO / "rv32.elf", "riscv64-unknown-elf-")

    def test_aarch64(self):
        program = self.scratch / "aarch64"
        source = self.write("sum.c", "int sum(int n) { return n ? n / 3 + sum(n - 1) : 0; }")
        output_of("aarch64-linux-gnu-gcc", "-nostdlib", "-shared", source, "-o", program)
        self.assert_listings_match_objdump(program, "aarch64-linux-gnu-")
