"""Every form of memory in every command, on the cores of the production build."""

import gzip
import struct

from images import CORE, DAMAGED, EARLY, ELF, Image, printed
from program import DEMO, ProgramTest, warning_codes
from stub import Stub

TOTAL = {"blocks": 41, "bytes": 2136}
GROWTH = {"old": {"blocks": 17, "bytes": 1320}, "new": TOTAL}


def lost(report):
    return sorted(address for suspect in report["suspects"] for address in suspect["addresses"])


class MemoryInputsTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.image = Image()

    def report(self, *arguments, **options):
        return self.json(*arguments, "-e", ELF, **options)

    def raw(self, start=0, end=None):
        path = self.write(f"ram-{start}-{end}.bin", bytes(self.image.ram[start:end]))
        return f"{path}@{self.image.start + start:#x}"

    def log(self, lines, name="console.log"):
        return self.write(name, "nsh> coredump\r\n" + "".join(lines) + "nsh> ")

    def forms(self):
        stub = Stub(self.image)
        self.addCleanup(stub.close)
        core, stamp = self.image.core(), "[   12.500000] [ 3] "
        return {
            "core": CORE,
            "packed core": self.write("core.gz", gzip.compress(core)),
            "raw": self.raw(),
            "raw pieces": f"{self.raw(1001)},{self.raw(0, 1001)}",
            "hex": self.log(printed(core, packed=False), "hex.log"),
            "hex, LZF": self.log(printed(core), "lzf.log"),
            "base64, LZF": self.log(printed(core, "base64", prefix=stamp), "base64.log"),
            "stub": stub.name,
        }

    def test_each_form_gives_each_command_the_same_heap(self):
        planted = lost(self.report("leaks", CORE))
        self.assertEqual(len(planted), 7 * 2 + 6)
        for name, form in self.forms().items():
            with self.subTest(name):
                heap = self.report("heap", form)
                self.assertEqual((heap["total"], heap["warnings"]), (TOTAL, []))
                (dump,) = self.report("dumps", form)["dumps"]
                self.assertEqual((dump["bytes"], dump["whole"]), (TOTAL["bytes"], True))
                self.assertEqual(dump["line"], 2 if str(form).endswith(".log") else None)
                (space,) = self.report("frag", form)["heaps"]
                self.assertEqual(space["free_bytes"], 8192 - 16 - TOTAL["bytes"])
                self.assertEqual(self.report("diff", EARLY, form)["total"], GROWTH)
                self.assertEqual(lost(self.report("leaks", form)), planted)
                self.assertEqual(self.report("verify", form)["verdict"], "sound")
                findings = self.report("check", form, status=1)["findings"]
                self.assertEqual({finding["rule"] for finding in findings}, {"lost"})
                holders = self.report("holders", form)["holders"]
                self.assertIn("g_event_log", [holder["name"] for holder in holders])
                page = self.heaptally("report", form, "-e", ELF, "--format", "html").stdout
                self.assertIn("struct subscription", page)

    def test_inputs_of_any_kinds_are_a_series(self):
        log = self.log(printed(Image(EARLY).core()) + printed(self.image.core()))
        dumps = self.report("dumps", EARLY, log, self.raw())["dumps"]
        self.assertEqual([dump["blocks"] for dump in dumps], [17, 17, 41, 41])
        self.assertEqual(self.report("diff", log)["total"], GROWTH)
        self.assertEqual(self.report("heap", "-", stdin=CORE.read_bytes())["total"], TOTAL)
        self.assertEqual(warning_codes(self.report("dumps", CORE, CORE)), ["repeated-input"])

    def test_a_file_with_such_a_name_is_that_file(self):
        for name in "core@0x1000", "gdb:localhost:1":
            self.write(name, CORE.read_bytes())
            self.assertEqual(self.report("heap", name, cwd=self.scratch)["total"], TOTAL)

    def test_a_saved_core_serves_every_command(self):
        saved, planted = self.scratch / "saved.core", lost(self.report("leaks", CORE))
        for name, form in self.forms().items():
            with self.subTest(name):
                self.report("dumps", form, "--save", saved)
                report = self.report("leaks", saved)
                self.assertEqual(lost(report), planted)
                self.assertNotIn("missing-memory", warning_codes(report))
                saved.unlink()
        report = self.json("dumps", DEMO / "cortex-m.log", "--save", saved)
        self.assertEqual((warning_codes(report), saved.exists()), (["nothing-saved"], False))

    def test_saving_spares_the_inputs_and_the_report(self):
        core, out = self.write("a.core", CORE.read_bytes()), self.scratch / "out"
        raw = self.raw()
        for form, path in (core, core), (raw, raw.partition("@")[0]):
            self.assert_fails(2, ["overwrite"], "heap", form, "-e", ELF, "--save", path)
            self.assert_fails(2, ["overwrite"], "heap", form, "-e", ELF, "-o", path)
        self.assert_fails(2, [out], "heap", core, "-e", ELF, "--save", out, "-o", out)
        self.assert_fails(2, ["--save"], "heap", core, "-e", ELF, "--save", "-")

    def test_a_padded_stack_does_not_hide_the_ram_under_it(self):
        stack = self.image.start + 0x100, bytes(0x400)
        core = self.write("a.core", self.image.core(stack, (self.image.start, self.image.ram)))
        self.assertEqual(self.report("heap", core)["total"], TOTAL)

    def test_a_last_range_that_never_ends_leaves_the_ram_before_it(self):
        core = bytearray(self.image.core((self.image.start, self.image.ram), (0, bytes(3000))))
        struct.pack_into("<I", core, 52 + 2 * 32 + 16, 0x60000010)
        for operand in self.log(printed(core)[:-2]), self.write("a.core", bytes(core)):
            report = self.report("heap", operand)
            self.assertEqual((report["total"], warning_codes(report)), (TOTAL, ["incomplete-core"]))

    def test_a_lost_line_costs_only_its_own_frame(self):
        lines = printed(self.image.core())
        for damage in [], [lines[20][:50] + "sensor: 21.5 C\r\n"]:
            report = self.report("verify", self.log(lines[:20] + damage + lines[21:]), status=4)
            self.assertEqual(report["problems"], [])
            (loss,) = [w["message"] for w in report["warnings"] if w["code"] == "incomplete-core"]
            self.assertRegex(loss, r"console.log:2: .* line \d+, which costs 1,023 bytes")

    def test_chatter_and_wrapping_cost_nothing(self):
        lines = printed(self.image.core())
        chatter = lines[:9] + ["sensor: 21.5 C\r\n"] + lines[9:]
        wrapped = [line[:80] + "\r\n" + line[80:] if len(line) > 82 else line for line in lines]
        for text in chatter, wrapped:
            report = self.report("heap", self.log(text))
            self.assertEqual((report["total"], report["warnings"]), (TOTAL, []))

    def test_a_core_that_is_cut_short_proves_no_leak(self):
        report = self.report("leaks", self.write("cut.core", self.image.core()[:2500]))
        self.assertEqual(report["suspects"], [])
        self.assertIn("incomplete-core", warning_codes(report))

    def test_a_core_of_stacks_alone_leaves_the_other_dumps(self):
        stacks = printed(self.image.core((self.image.start + 0x100, bytes(0x200))))
        words = ["console.log:2", "lacks the heap", "BOARD_MEMORY_RANGE"]
        self.assert_fails(3, words, "heap", self.log(stacks), "-e", ELF)
        report = self.report("heap", self.log(stacks + printed(self.image.core())))
        self.assertEqual((report["total"], warning_codes(report)), (TOTAL, ["unusable-core"]))

    def test_refusals_name_the_cause(self):
        core, ram = self.image.core(), self.raw().partition("@")[0]
        plain = printed(core, packed=False)
        riscv = core[:18] + struct.pack("<H", 243) + core[20:]
        for status, words, arguments in [
            (3, ["lacks the heap", "docs/getting-memory.md"], [f"{ram}@0x10000000"]),
            (3, ["raw RAM", "@0x"], [ram]),
            (3, ["another kind of CPU"], [self.write("riscv.core", riscv)]),
            (3, ["cut short"], [self.write("cut.core", core[:60])]),
            (3, ["first line"], [self.log(plain[:1] + plain[2:], "headless.log")]),
            (3, ["nothing shows where"], [self.log(plain[:30] + plain[31:])]),
            (3, ["none.bin", "No such file"], [f"{self.scratch}/none.bin@0x20000000"]),
            (2, ["0x20000000"], [f"{ram}@20000000"]),
            (2, ["overlaps"], [f"{self.raw()},{self.raw(64)}"]),
            (2, ["own addresses"], [f"{CORE}@0x20000000"]),
            (2, ["ADDRESS+SIZE"], [CORE, "--region", "0x20000000"]),
            (2, ["--region", "nuttx"], [CORE, "--region", "0x20000000+4K"]),
            (3, ["variables", "heap_4"], [CORE, "--allocator", "heap_4"]),
            (2, ["gdb:HOST:PORT"], ["gdb:3333"]),
        ]:
            with self.subTest(words):
                self.assert_fails(status, words, "heap", *arguments, "-e", ELF)
        self.assert_fails(2, ["-e"], "heap", CORE)
        self.assert_fails(3, ["none of the allocators"], "heap", CORE, "-e", DEMO / "cortex-m.elf")
        self.assertEqual(self.report("heap", CORE, "--allocator", "nuttx")["total"], TOTAL)

    def test_damage_is_named_in_every_command(self):
        (problem,) = self.report("verify", DAMAGED, status=1)["problems"]
        self.assertEqual((problem["kind"], problem["variable"]), ("overflow", "g_hostname"))
        findings = self.report("check", DAMAGED, status=1)["findings"]
        self.assertEqual([finding["rule"] for finding in findings], ["corrupt-heap"])
        for command in "heap", "dumps", "leaks", "holders", "report":
            report = self.report(command, DAMAGED)
            self.assertIn("corrupt-heap", warning_codes(report), command)
            self.assertNotIn(".core:0", str(report))
        done = self.heaptally("frag", DAMAGED, "-e", ELF, status=3)
        self.assertIn("could not be walked", done.stderr.splitlines()[-1])

    def test_a_task_that_overran_its_stack_is_blamed_and_not_its_neighbour(self):
        stack = self.image.start + self.image.ram.index(b"uplink") + 36
        frames = struct.pack("<2I", stack + 16, stack + 40)
        for data, kind, culprit in (
            (frames, "stack-overflow", stack),
            (b"A" * 8, "overflow", stack - 40),
        ):
            self.image.patch(stack - 8, data)
            (problem,) = self.report("verify", self.raw(), status=1)["problems"]
            self.assertEqual((problem["kind"], problem["culprit"]["address"]), (kind, hex(culprit)))
            self.assertIn("uplink", problem["explanation"])

    def test_a_stack_that_wrecked_its_own_control_block(self):
        stack = self.image.start + self.image.ram.index(b"uplink") + 36
        for word, kind in (stack + 16, "stack-overflow"), (0x41414141, "overflow"):
            self.image.patch(stack - 48, struct.pack("<I", word) * 12)
            (problem,) = self.report("verify", self.raw(), status=1)["problems"]
            self.assertEqual(problem["kind"], kind)
            self.assertIn(f"wrecked its control block at {stack - 40:#x}", problem["explanation"])
