"""The heap walkers and `verify`, on heaps that the programs in tests/heaps lay out."""

import os
import struct
import subprocess
import tempfile
from pathlib import Path

from program import ROOT, ProgramTest, warning_codes

SOURCES = ROOT / "tests/heaps"
VARIANTS = {
    words[0]: words[1:] for words in map(str.split, (SOURCES / "variants").read_text().splitlines())
}
FREERTOS = ("heap_4", "heap_5")


def compile_to(elf, source, *flags):
    subprocess.run(["cc", "-g", "-no-pie", "-o", elf, source, *flags], check=True)


class VerifyTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.elfs = {name: Path(folder.name, name) for name in VARIANTS}
        for name, (source, *flags) in VARIANTS.items():
            compile_to(cls.elfs[name], SOURCES / source, *flags)

    def image(self, name, damage="", **env):
        """The arguments that name a new image and its ELF. Leaves what is true of it in self."""
        self.ram = self.scratch / f"{name}-{damage}.ram"
        printed = subprocess.check_output(
            [self.elfs[name], self.ram, damage], env={**os.environ, **env}, text=True
        )
        self.truth = {"used": [], "culprit": [], "ram": []}
        for key, address in map(str.split, printed.splitlines()):
            self.truth[key].append(int(address, 16))
        self.start = self.truth["ram"][0]
        return f"{self.ram}@{self.start:#x}", "-e", self.elfs[name]

    def assert_blames(self, name, damage, kind):
        with self.subTest(name=name, damage=damage):
            problems = self.json("verify", *self.image(name, damage), status=1)["problems"]
            self.assertEqual(
                [(problem["kind"], int(problem["culprit"]["address"], 16)) for problem in problems],
                [(kind, address) for address in self.truth["culprit"]],
            )
            return problems[0]

    def test_a_sound_heap_has_its_blocks_and_no_problem(self):
        for name in VARIANTS:
            with self.subTest(name):
                arguments = self.image(name)
                report = self.json("verify", *arguments)
                self.assertEqual((report["verdict"], report["problems"]), ("sound", []))
                self.assertIn("records agree", report["summary"])
                self.assertEqual(warning_codes(report), [])
                (dump,) = self.json("dumps", *arguments)["dumps"]
                self.assertEqual((dump["blocks"], dump["whole"]), (len(self.truth["used"]), True))

    def test_each_overflow_names_its_block(self):
        for name in VARIANTS:
            for damage in "overflow1", "overflow40", "twice":
                self.assert_blames(name, damage, "overflow")

    def test_a_short_overflow_that_leaves_a_plausible_size(self):
        for name in "nuttx-12.1", "nuttx-pool", "nuttx-tlsf", "newlib", "newlib-nano", "picolibc":
            for damage in "spill7107", "spill7007", "spill3000", "spill00", "into-free7107":
                self.assert_blames(name, damage, "overflow")

    def write_into(self, address, data):
        with open(self.ram, "r+b") as ram:
            ram.seek(address - self.start)
            ram.write(data)

    def culprits(self, arguments):
        problems = self.json("verify", *arguments, status=1)["problems"]
        return [(found["kind"], int(found["culprit"]["address"], 16)) for found in problems]

    def test_every_fill_that_is_one_byte_too_long_names_its_block(self):
        arguments = self.image("nuttx-pool")
        culprit, victim = self.truth["used"][8:10]
        for byte in set(range(256)) - {0x61}:
            with self.subTest(byte):
                self.write_into(culprit, bytes([byte]) * (victim - 8 - culprit + 1))
                self.assertEqual(self.culprits(arguments), [("overflow", culprit)])

    def test_a_sound_size_that_looks_like_the_text_before_it_is_not_blamed(self):
        arguments = self.image("nuttx-pool")
        before, culprit, victim = self.truth["used"][7:10]
        self.write_into(before, b"a" * (culprit - 8 - before))
        self.write_into(victim - 16, bytes(16))
        self.assertEqual(self.culprits(arguments), [("overflow", culprit)])

    def test_two_readings_that_are_about_as_likely_are_both_told(self):
        arguments = self.image("nuttx-pool")
        before, culprit, victim = self.truth["used"][7:10]
        # Nothing points to the victim, so it may be the end of a block whose size is too small.
        data = self.ram.read_bytes().replace(struct.pack("<Q", victim), bytes(8))
        self.ram.write_bytes(data)
        self.write_into(before, b"a" * (culprit - 8 - before))
        self.write_into(victim - 16, b"b" * 16)
        (problem,) = self.json("verify", *arguments, status=1)["problems"]
        self.assertRegex(problem["explanation"], "or else the block at 0x[0-9a-f]+ overflowed")
        self.assertIn(hex(before), problem["explanation"])
        self.assertIn(hex(culprit), problem["explanation"])

    def test_a_false_size_that_ends_at_a_true_header_and_covers_a_freed_block(self):
        arguments = self.image("nuttx-pool")
        culprit, victim = self.truth["used"][3:5]
        self.write_into(victim - 8, struct.pack("<H", 3 * 0x160 + 1))
        self.assertEqual(self.culprits(arguments), [("overflow", culprit)])

    def test_a_second_free_of_a_block_that_was_merged(self):
        arguments = self.image("nuttx-pool")
        ram, end = bytearray(self.ram.read_bytes()), self.truth["used"][6]
        # The free chunk before this block ends with one of 0x60 bytes, and counts that twice.
        for word in end - 0x160 - 8, end - 16:
            struct.pack_into("<Q", ram, word - self.start, 0x160 + 0x60)
        self.ram.write_bytes(ram)
        (problem,) = self.json("verify", *arguments, status=1)["problems"]
        self.assertEqual(
            [problem["kind"], problem["culprit"]["address"], problem["culprit"]["usable_bytes"]],
            ["double-free", hex(end - 0x60), 0x58],
        )

    def test_a_cleared_link_names_its_block(self):
        for name in "nuttx-10.3", "nuttx-12.1":
            self.assert_blames(name, "cleared", "write-after-free")

    def test_a_culprit_has_its_owner_and_site(self):
        problem = self.json("verify", *self.image("nuttx-12.1", "overflow16"), status=1)["problems"]
        culprit = problem[0]["culprit"]
        self.assertEqual([culprit[key] for key in ("pid", "name", "site")], [7, "sensor", "add"])

    def test_freed_blocks_that_are_used_again(self):
        for name in VARIANTS:
            self.assert_blames(name, "double", "double-free")
            if name not in FREERTOS:
                self.assert_blames(name, "stale", "write-after-free")
        for damage, kind in ("dangling", "dangling-pointer"), ("stale", "write-after-free"):
            problem = self.assert_blames("nuttx-pool", damage, kind)
            self.assertEqual(problem["variable"], "g_session.buffer")

    def test_a_counter_that_disagrees(self):
        for name in "nuttx-12.1", "heap_4":
            report = self.json("verify", *self.image(name, MISCOUNTED="1"), status=1)
            self.assertEqual([problem["kind"] for problem in report["problems"]], ["inconsistent"])
        report = self.json("verify", *self.image("nuttx-tlsf", MISCOUNTED="1"))
        self.assertEqual(warning_codes(report), ["heap-unconfirmed"])

    def test_damage_inside_the_allocator_is_undecided(self):
        report = self.json("verify", *self.image("nuttx-12.1", "stale", LOCKED="1"), status=4)
        self.assertEqual(warning_codes(report), ["allocator-busy"])

    def test_a_task_that_is_preempted_in_freertos_free_is_no_damage(self):
        self.build("untyped", "freertos.c", "-DREGIONS", "-DHeapRegion=Other", "-fno-pie")
        for name in *FREERTOS, "untyped":
            with self.subTest(name):
                arguments = self.image(name, FREEING="1")
                report = self.json("verify", *arguments, status=4)
                self.assertEqual(warning_codes(report), ["allocator-busy"])
                self.assertIn("a task is freeing it", report["problems"][0]["explanation"])
                self.assert_blames(name, "into-free00000000", "overflow")

    def test_cleared_marks_that_no_task_accounts_for_are_damage(self):
        found = self.culprits(self.image("heap_4", FREEING="2"))
        self.assertEqual(found[:2], [("inconsistent", self.truth["used"][i]) for i in (8, 10)])

    def test_a_hole_at_the_header_after_a_freed_block_is_no_damage(self):
        elf = self.image("newlib")[1:]
        data, hole = self.ram.read_bytes(), self.truth["used"][5] - 16 - self.start
        pieces = (
            f"{self.write('low', data[:hole])}@{self.start:#x},"
            f"{self.write('high', data[hole + 64 :])}@{self.start + hole + 64:#x}"
        )
        self.assertEqual(self.json("verify", pieces, *elf, status=4)["problems"], [])

    def test_a_list_without_links_back_names_a_size_that_covers_a_freed_block_too(self):
        arguments = self.image("picolibc")
        culprit, victim = self.truth["used"][14:16]
        self.write_into(victim - 8, struct.pack("<H", 3 * 0x160))
        (problem,) = self.json("verify", *arguments, status=1)["problems"]
        self.assertIn(f"or else the block at {culprit:#x} overflowed", problem["explanation"])

    def test_heap_5_is_read_while_its_count_lags_behind(self):
        self.build("untyped", "freertos.c", "-DREGIONS", "-DHeapRegion=Other", "-fno-pie")
        report = self.json("verify", *self.image("untyped", LOCKED="1"), status=4)
        self.assertEqual(warning_codes(report), ["allocator-busy"])

    def test_damage_that_the_allocator_crashed_on_is_real(self):
        for holder, damage, status in ("7", "stale", 1), ("1", "stale", 4), ("7", "", 4):
            arguments = self.image("nuttx-pool", damage, LOCKED=holder, PANIC="1")
            report = self.json("verify", *arguments, status=status)
            self.assertEqual(report["verdict"], "damaged" if status == 1 else "undecided")
        self.json("verify", *self.image("nuttx-pool", "stale", LOCKED="7"), status=4)

    def test_free_space_is_exact(self):
        for name, blocks, largest in ("heap_4", 2, 0x160), ("newlib", 3, 0x400):
            (heap,) = self.json("frag", *self.image(name))["heaps"]
            self.assertEqual(
                [heap[key] for key in ("exact", "free_blocks", "largest_free")],
                [True, blocks, largest],
            )
        (heap,) = self.json("frag", *self.image("nuttx-pool"))["heaps"]
        self.assertEqual((heap["free_bytes"], heap["pool_free_bytes"]), (3 * 0x160 + 192, 192))

    def test_a_hole_is_said_and_is_no_damage(self):
        for name in "nuttx-12.1", "heap_4", "newlib", "picolibc":
            with self.subTest(name):
                self.image(name)
                data, hole = self.ram.read_bytes(), self.truth["used"][9] - self.start
                pieces = (
                    f"{self.write('low', data[:hole])}@{self.start:#x},"
                    f"{self.write('high', data[hole + 512 :])}@{self.start + hole + 512:#x}"
                )
                report = self.json("verify", pieces, "-e", self.elfs[name], status=4)
                self.assertEqual(report["problems"], [])
                self.assertEqual(warning_codes(report), ["missing-memory"])

    def test_memory_without_the_heap_or_of_other_firmware(self):
        for name in VARIANTS:
            with self.subTest(name):
                operand, *elf = self.image(name)
                self.assert_fails(3, ["lacks the heap"], "heap", f"{self.ram}@0x10000", *elf)
                self.ram.write_bytes(b"\x5a" * self.ram.stat().st_size)
                self.assert_fails(3, [self.ram, self.elfs[name]], "heap", operand, *elf)

    def test_other_allocators_are_refused_by_name(self):
        operand = self.image("newlib")[0]
        for variable, words in [
            ("registered_heaps", "ESP-IDF"),
            ("_system_heap", "Zephyr"),
            ("_tx_byte_pool_created_ptr", "ThreadX"),
            ("_object_container", "RT-Thread"),
            ("xNextFreeByte", "heap_1"),
            ("g_plain", "none of the"),
        ]:
            source = self.write("other.c", f"void *{variable}; int main(void) {{}}")
            compile_to(self.scratch / "other", source)
            self.assert_fails(3, [words], "verify", operand, "-e", self.scratch / "other")
        self.assert_fails(2, ["heap_4"], "verify", *self.image("newlib"), "--allocator", "tlfs")

    def build(self, name, source, *flags):
        self.elfs = {**self.elfs, name: self.scratch / name}
        compile_to(self.elfs[name], SOURCES / source, *flags)

    def symbols(self, elf):
        rows = map(str.split, subprocess.check_output(["nm", "-S", elf], text=True).splitlines())
        return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}

    def test_the_regions_of_heap_5_from_a_table_without_a_type_or_from_the_user(self):
        self.build("untyped", "freertos.c", "-DREGIONS", "-DHeapRegion=Other", "-fno-pie")
        self.assertEqual(self.json("heap", *self.image("untyped"))["total"]["blocks"], 22)
        self.build("bare", "freertos.c", "-DREGIONS", "-DNO_TABLE")
        arguments, symbols = self.image("bare"), self.symbols(self.elfs["bare"])
        self.assert_fails(3, ["heap_5", "--region"], "heap", *arguments)
        low, high = ("--region={:#x}+{}".format(*symbols[name]) for name in ("g_low", "g_high"))
        self.assertEqual(self.json("verify", *arguments, low, high)["verdict"], "sound")
        report = self.json("verify", *arguments, high, status=4)
        self.assertEqual(warning_codes(report), ["heap-unconfirmed"])

    def test_a_protected_build_needs_both_elfs(self):
        marker = self.write("marker.c", "struct userspace_s { void *heap; } g_userspace;")
        flags = "-DRELEASE=121", "-DNESTED", "-Dg_mmheap=g_user_heap", marker
        self.build("kernel", "nuttx.c", *flags)
        ram, _, kernel = self.image("kernel")
        user = self.scratch / "user"
        source = self.write("user.c", "void *g_mmheap; void _start(void) {}")
        compile_to(user, source, "-nostdlib", "-static", "-Wl,-Ttext-segment=0x10000000")
        pointer = self.ram.read_bytes()[self.symbols(kernel)["g_user_heap"][0] - self.start :][:8]
        ram += f",{self.write('user.ram', pointer)}@{self.symbols(user)['g_mmheap'][0]:#x}"
        for half in kernel, user:
            self.assert_fails(3, ["protected", "both ELFs"], "heap", ram, "-e", half)
        for first, second in (kernel, user), (user, kernel):
            report = self.json("heap", ram, "-e", first, "-e", second)
            self.assertEqual(report["total"]["blocks"], len(self.truth["used"]))
            self.assertEqual(report["warnings"], [])

    def test_a_log_is_not_memory(self):
        self.assert_fails(3, ["needs the target's memory"], "verify", "fixtures/demo/cortex-m.log")
