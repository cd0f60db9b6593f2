"""perf hotspots, on recordings that the tests put together."""

import platform
import shutil
import struct
import unittest

from perf_data import TEXT_BYTES, TEXT_OFFSET, elf
from perf_test import BASE, BUILD_ID, PID, PerfDataTest
from program import built_with, warning_codes

HAS_OBJDUMP = platform.machine() == "x86_64" and shutil.which("objdump")
needs_disassembler = unittest.skipUnless(
    built_with("DISASSEMBLY") or HAS_OBJDUMP, "nothing here disassembles x86-64"
)

# At 0x5140: a loop of div, call helper, dec and jne. All else is nop.
LOOP = bytes.fromhex("48f7f1 e8b8000000 ffc9 75f4")
DIV, CALL, DEC, LATER = BASE + 0x140, BASE + 0x143, BASE + 0x148, BASE + 0x1C0
MAIN, HELPER, OTHER = BASE + 0x20, BASE + 0x220, BASE + 0x320


def program(names):
    code = (b"\x90" * 0x140 + LOOP).ljust(TEXT_BYTES, b"\x90")
    file = elf(names, BUILD_ID)
    return file[:TEXT_OFFSET] + code + file[TEXT_OFFSET + TEXT_BYTES :]


def tree(nodes):
    return {node["name"]: (node["samples"], tree(node["children"])) for node in nodes}


class Hotspots(PerfDataTest):
    def setUp(self):
        super().setUp()
        self.write("app", program(["main", "work", "helper", "other"]))

    def usual(self):
        recording = self.start()
        for count, ip, callers in [
            (600, CALL, [MAIN]),
            (296, DEC, [OTHER, MAIN]),
            (4, LATER, [HELPER, MAIN]),
            (81, HELPER, [DEC, MAIN]),
            (10, OTHER, [MAIN]),
            (9, MAIN, []),
        ]:
            for _ in range(count):
                recording.sample(PID, ip, callers)
        return recording

    def hotspots(self, recording, *options):
        return "perf", "hotspots", *self.arguments(recording, *options)[2:]

    def test_functions_from_one_percent_have_the_callers_of_their_own_samples(self):
        functions = self.json(*self.hotspots(self.usual()))["functions"]
        self.assertEqual(
            [(f["name"], f["self_samples"]) for f in functions],
            [("work", 900), ("helper", 81), ("other", 10)],
        )
        self.assertEqual(
            tree(functions[0]["callers"]), {"main": (600, {}), "other": (296, {"main": (296, {})})}
        )
        self.assertEqual(tree(functions[2]["callers"]), {"main": (10, {})})

    def test_the_limits_can_be_moved(self):
        options = "--min-percent", "50", "--min-caller-percent", "0.4"
        (work,) = self.json(*self.hotspots(self.usual(), *options))["functions"]
        self.assertEqual(list(tree(work["callers"])), ["main", "other", "helper"])

    @needs_disassembler
    def test_the_page(self):
        page = self.heaptally(*self.hotspots(self.usual())).stdout
        start, _, rest = page.partition("- Binary: ")
        self.assert_golden("perf-hotspots.md", start + rest.partition("\n")[2])

    @unittest.skipUnless(HAS_OBJDUMP, "needs objdump for x86-64")
    def test_objdump_gives_the_same_instructions(self):
        report = self.json(*self.hotspots(self.usual(), "--objdump"))
        sampled = [i for i in report["functions"][0]["instructions"] if i["samples"]]
        self.assertEqual(
            [(i["address"], i["samples"], i["text"]) for i in sampled],
            [("0x5143", 600, "call 0x5200 <helper>"), ("0x5148", 296, "dec %ecx")]
            + [("0x51c0", 4, "nop")],
        )
        self.assertEqual(report, self.json(*self.hotspots(self.usual())))

    def test_a_missing_objdump_costs_only_the_listings(self):
        report = self.json(*self.hotspots(self.usual(), "--objdump", "-p", "no-such-"))
        self.assertEqual(warning_codes(report), ["no-disassembly"])
        self.assertIn("no-such-objdump", report["warnings"][0]["message"])
        self.assertEqual([f["instructions"] for f in report["functions"]], [None] * 3)

    @needs_disassembler
    def test_samples_between_instructions_betray_another_build(self):
        recording = self.start()
        recording.sample(PID, DIV + 1, [MAIN])
        report = self.json(*self.hotspots(recording))
        self.assertEqual(warning_codes(report), ["elf-mismatch"])
        self.assertIsNone(report["functions"][0]["instructions"])

    @needs_disassembler
    def test_stripped_code_is_decoded_from_its_samples(self):
        self.write("app", program([]))
        (unnamed,) = self.json(*self.hotspots(self.usual()))["functions"]
        hottest = max(unnamed["instructions"], key=lambda instruction: instruction["samples"])
        self.assertEqual((hottest["address"], hottest["text"]), ("0x5143", "call 0x5200"))

    def test_lost_samples_come_first(self):
        recording = self.usual()
        recording.add(2, struct.pack("=QQ", 1, 250))
        page = self.heaptally(*self.hotspots(recording)).stdout
        self.assertIn("lost 250 samples", page.split("\n\n")[1])
        self.assertLess(page.index("Lost samples: 250"), page.index("Binary"))

    @needs_disassembler
    def test_a_flat_and_deep_profile_is_cut_to_size(self):
        names = [f"f{index}_" + "long" * 40 for index in range(16)]
        self.write("app", program(names))
        recording = self.start()
        for sample in range(1600):
            callers = [BASE + 0x100 * ((sample // 16 % 6 + depth) % 16) + 9 for depth in range(60)]
            recording.sample(PID, BASE + 0x100 * (sample % 16) + sample // 16 % 12 * 16, callers)
        page = self.heaptally(*self.hotspots(recording)).stdout
        self.assertLess(len(page), 40_000)
        self.assertEqual((page.count("# Callers"), page.count("# Hot code")), (16, 16))
        uncut = self.heaptally(*self.hotspots(recording, "--max-size", "0")).stdout
        self.assertGreater(len(uncut), 200_000)

    def test_long_callers_lose_their_type_arguments_and_rusts_runtime(self):
        caller = "<map::Map<" + "Key, " * 20 + "fn() -> u8> as Drop>::drop"
        self.write("app", program(["__rust_begin_short_backtrace", "work", "helper", caller]))
        page = self.heaptally(*self.hotspots(self.usual())).stdout
        self.assertIn("\n 29.6% <map::Map<..> as Drop>::drop\n", page)

    def test_names_stay_text(self):
        self.write("app", program(["```\n# x", "<b>|*", "helper", "other"]))
        page = self.heaptally(*self.hotspots(self.usual())).stdout
        self.assertIn("## 90.0% &lt;b&gt;\\|\\* in app\n", page)
        self.assertIn("````\n 60.0% ```?# x\n", page)

    def test_perfs_text_gives_what_it_can(self):
        sample = "app 1 1.0: 1 cpu-clock:\n\t10 f+0x1 (/opt/app)\n\t20 g+0x1 (/opt/app)\n\n"
        report = self.json("perf", "hotspots", self.write("script", sample))
        self.assertEqual(tree(report["functions"][0]["callers"]), {"g": (1, {})})
        self.assertEqual(warning_codes(report), ["no-disassembly"])

    def test_recording_options_need_a_command(self):
        self.assert_fails(2, ["--freq"], *self.hotspots(self.usual(), "--freq", "9"))
        self.heaptally(*self.hotspots(self.usual()), env={"FREQ": "9"})
        self.assert_fails(
            2, ["plain file"], "perf", "hotspots", "--keep", self.scratch, "--", "true"
        )
