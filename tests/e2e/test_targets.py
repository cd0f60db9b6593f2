"""Targets, images and the check of a log against its ELF."""

import random
import shutil

from backtraces import dumpstack, memdump, stacks_in
from program import DEMO, ProgramTest, warning_codes

ARM_ELF, ARM_LOG = DEMO / "cortex-m.elf", DEMO / "cortex-m.log"
RV_ELF, RV_LOG = DEMO / "rv32.elf", DEMO / "rv32.log"
SITES = {"sample_new", "packet_encode", "topic_subscribe", "journal_append", "bus_probe"}


class FirmwareTest(ProgramTest):
    def heap(self, log, *options):
        if isinstance(log, list):
            log = self.write("made.log", memdump(log))
        return self.json("heap", log, *options)

    def sites(self, report):
        return {stack["site"] for stack in report["stacks"]}

    def assert_right(self, report):
        self.assertEqual(warning_codes(report), [])
        self.assertLessEqual(SITES, self.sites(report))

    def function_start(self, elf, inside):
        """The first address of the function that holds an address, and its name."""
        before = range(inside, inside - 400, -2)
        named = self.json("symbolize", "-e", elf, *map(hex, before))["addresses"]
        names = [entry["frames"][-1]["function"] for entry in named]
        return next(a + 2 for a, name in zip(before, names) if name != names[0]), names[0]


class MismatchTest(FirmwareTest):
    def test_each_log_fits_its_own_elf_alone(self):
        builds = "cortex-m", "cortex-m-fixed", "rv32"
        for log in builds:
            for elf in builds:
                with self.subTest(log=log, elf=elf):
                    report = self.heap(DEMO / f"{log}.log", "-e", DEMO / f"{elf}.elf")
                    self.assertEqual(warning_codes(report), [] if log == elf else ["elf-mismatch"])

    def test_the_warning_has_the_count(self):
        report = self.heap(ARM_LOG, "-e", DEMO / "cortex-m-fixed.elf")
        self.assertRegex(report["warnings"][0]["message"], r"fixed.elf .* \d+ of \d+ distinct")

    def test_moving_the_last_few_frames_is_noticed(self):
        stacks = stacks_in(RV_LOG)
        frames = sorted({frame for stack in stacks for frame in stack})
        for count in 2, 3, 6:
            moved = [[f + 6 * (f >= frames[-count]) for f in stack] for stack in stacks]
            self.assertEqual(warning_codes(self.heap(moved, "-e", RV_ELF)), ["elf-mismatch"])

    def test_one_moved_frame_is_doubted_but_refutes_nothing(self):
        stack = stacks_in(RV_LOG)[1]
        moved = max(stack) + 2
        report = self.heap([[moved if f == max(stack) else f for f in stack]], "-e", RV_ELF)
        self.assertEqual(warning_codes(report), ["unfit-frames"])
        self.assertIn(hex(moved), report["warnings"][0]["message"])

    def test_damaged_frames_are_no_mismatch(self):
        stacks = stacks_in(RV_LOG)
        generator = random.Random(1)
        for _ in range(10):
            damaged = [list(stack) for stack in generator.sample(stacks, 6)]
            for stack in damaged:
                stack[generator.randrange(len(stack))] ^= 1 << generator.randrange(16)
            self.assert_right(self.heap(stacks + damaged, "-e", RV_ELF))

    def test_rom_and_exception_returns_are_no_mismatch(self):
        stacks = stacks_in(ARM_LOG)
        stacks = [s + [0x1FFF0000 + 6 * i, 0xFFFFFFFD] for i, s in enumerate(stacks)]
        self.assert_right(self.heap(stacks, "-e", ARM_ELF))

    def test_a_task_entry_is_named_and_no_mismatch(self):
        stacks = stacks_in(RV_LOG)
        entries = dict(self.function_start(RV_ELF, stack[-2]) for stack in stacks[:8])
        stacks = [stack + [entry] for stack in stacks for entry in entries]
        report = self.heap(stacks, "-e", RV_ELF)
        self.assert_right(report)
        for stack in report["stacks"]:
            last = stack["frames"][-1]
            self.assertEqual(last["function"], entries[int(last["address"], 16)])

    def test_the_pcs_of_threads_are_exact_and_no_mismatch(self):
        stack = stacks_in(RV_LOG)[1]
        pcs = [stack[0] + step for step in (2, 4, 6, 8)]
        log = "".join(dumpstack(pc % 16, [pc, *stack[1:]]) for pc in pcs)
        report = self.json("decode", "-e", RV_ELF, stdin=log)
        self.assertEqual(warning_codes(report), [])
        exact = self.json("symbolize", "-e", RV_ELF, *map(hex, pcs))["addresses"]
        for backtrace, entry in zip(report["backtraces"], exact, strict=True):
            self.assertEqual(backtrace["frames"][0], entry["frames"][0])

    def test_plain_return_addresses_name_the_same_lines(self):
        def places(stacks):
            report = self.json("decode", "-e", ARM_ELF, stdin=memdump(stacks))
            self.assertEqual(warning_codes(report), [])
            return [(f["function"], f["line"]) for b in report["backtraces"] for f in b["frames"]]

        stacks = stacks_in(ARM_LOG)
        self.assertEqual(places([[frame + 3 for frame in s] for s in stacks]), places(stacks))


class ImagesTest(FirmwareTest):
    def shifted(self, log, offset):
        return [[frame + offset for frame in stack] for stack in stacks_in(log)]

    def test_offset(self):
        self.assert_right(self.heap(self.shifted(ARM_LOG, 0x80000), "-e", f"{ARM_ELF}@0x80000"))
        self.assert_right(self.heap(self.shifted(RV_LOG, -4096), "-e", f"{RV_ELF}@-4096"))

    def test_each_image_is_judged_by_itself(self):
        fixed = DEMO / "cortex-m-fixed.elf"
        stacks = stacks_in(ARM_LOG) + self.shifted(DEMO / "cortex-m-fixed.log", 0x100000)
        self.assert_right(self.heap(stacks, "-e", ARM_ELF, "-e", f"{fixed}@0x100000"))

        (warning,) = self.heap(stacks, "-e", fixed, "-e", f"{fixed}@0x100000")["warnings"]
        self.assertEqual(warning["code"], "elf-mismatch")

    def test_a_missing_image_gets_advice(self):
        stacks = stacks_in(ARM_LOG)[:4] + self.shifted(ARM_LOG, 0x100000)
        self.assertEqual(warning_codes(self.heap(stacks, "-e", ARM_ELF)), ["frames-outside-elf"])

    def test_an_at_sign_in_the_path(self):
        (self.scratch / "job@2").mkdir()
        for name in "job@2/nuttx", "nuttx@2":
            shutil.copy(RV_ELF, self.scratch / name)
            self.assert_right(self.heap(RV_LOG, "-e", self.scratch / name))

    def test_faults(self):
        self.assert_fails(2, ["'soon'", "offset"], "heap", RV_LOG, "-e", f"{RV_ELF}@soon")
        self.assert_fails(2, ["different machines"], "heap", RV_LOG, "-e", RV_ELF, "-e", ARM_ELF)
        report = self.heap(RV_LOG, "-e", RV_ELF, "-e", f"{RV_ELF}@16")
        self.assertEqual(warning_codes(report), ["images-overlap"])


class TargetTest(FirmwareTest):
    def test_built_in_targets(self):
        for target in "cortex-m", "cortex-a":
            self.assert_right(self.heap(ARM_LOG, "-e", ARM_ELF, "-t", target))
        for target in "aarch64", "rv32", "rv64", "xtensa", "x86-64":
            report = self.heap(ARM_LOG, "-e", ARM_ELF, "-t", target)
            self.assertEqual(warning_codes(report), ["target-mismatch"])
        self.assert_fails(2, ["did you mean 'cortex-"], "heap", ARM_LOG, "-t", "cortexm")

    def test_a_chip_name_suggests_its_family(self):
        for typed, meant in ("cortex-m4", "'cortex-m'"), ("rv32imac", "'rv32'"):
            self.assert_fails(2, [meant], "heap", ARM_LOG, "-t", typed)

    def test_prefix(self):
        for prefix in "", "riscv64-unknown-elf-", "/opt/bin/riscv32-esp-elf-", "llvm-":
            self.assert_right(self.heap(RV_LOG, "-e", RV_ELF, "-p", prefix))
        report = self.heap(RV_LOG, "-e", RV_ELF, "-p", "/opt/bin/arm-none-eabi-")
        self.assertEqual(warning_codes(report), ["prefix-mismatch"])
        self.assertLessEqual(SITES, self.sites(report))

    def test_a_file_that_only_adds_allocator_frames(self):
        target = self.write("my.ini", "[allocator]\nskip = packet_enc*, bus_probe\n")
        report = self.heap(ARM_LOG, "-e", ARM_ELF, "-t", target)
        self.assertEqual(SITES - self.sites(report), {"packet_encode", "bus_probe"})
        report = self.heap(ARM_LOG, "-e", DEMO / "cortex-m-fixed.elf", "-t", target)
        self.assertEqual(warning_codes(report), ["elf-mismatch"])

    def test_a_file_with_its_own_unwinder(self):
        text = "[target]\nbased-on = rv32\n[unwinder tagged]\nclear = 0x0f000000\nadd = -0x20\n"
        stacks = [[(frame + 0x20) | 0x05000000 for frame in s] for s in stacks_in(RV_LOG)]
        self.assert_right(self.heap(stacks, "-e", RV_ELF, "-t", self.write("my.ini", text)))

    def test_faulty_files(self):
        for text, words in (
            ("[target]\nmachin = arm", [":2", "did you mean 'machine'"]),
            ("[target]\nmachine = z80", [":2", "z80", "aarch64"]),
            ("[target]\nbits = 32\nbased-on = rv32", [":3", "before"]),
            ("[target]\nbased-on = rv16", [":2", "unknown target"]),
            ("[unwinder]\nadd = two", [":2", "number"]),
            ("[unwinder]\npoints-at = nothing", [":2", "return, call"]),
            ("[unwinder]\n" * 17, [":17", "at most"]),
            ("[alocator]", [":1", "did you mean"]),
            ("skip = x", [":1", "section"]),
        ):
            with self.subTest(text):
                path = self.write("my.ini", text)
                self.assert_fails(2, [path, *words], "heap", RV_LOG, "-t", path)
