"""The toolchain's own C libraries in QEMU, read as raw RAM, as a core and through the GDB stub."""

import signal
import subprocess
import tempfile
from pathlib import Path

from program import HEAPTALLY, ProgramTest, warning_codes
from qemu import Qemu

HERE = Path(__file__).parent
LIBRARIES = {
    "newlib": [],
    "newlib-nano": ["--specs=nano.specs"],
    "picolibc": ["--specs=picolibc.specs"],
}
RAM = 0x20000000, 0x10000


def addresses(findings):
    return sorted(int(address, 16) for finding in findings for address in finding["addresses"])


class LibcTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        for name, flags in LIBRARIES.items():
            subprocess.run(
                ["arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-g", "-O1", "-fno-builtin"]
                + [*flags, "-nostartfiles", "-T", HERE / "link.ld", "-Wl,--gc-sections"]
                + ["-o", cls.folder / name, HERE / "program.c"],
                check=True,
            )

    def boot(self, name):
        self.elf, self.planted = self.folder / name, {"lost": [], "held": [], "interior": []}
        self.qemu = Qemu(self.elf)
        self.addCleanup(self.qemu.close)
        self.note(self.qemu.until_ready())

    def note(self, lines):
        for verdict, address in map(str.split, lines):
            self.planted[verdict].append(int(address, 16))

    def report(self, *arguments, **options):
        return self.json(*arguments, "-e", self.elf, **options)

    def forms(self):
        core, ram = self.scratch / f"{self.elf.name}.core", self.scratch / "ram.bin"
        return self.qemu.core(core, *RAM), self.qemu.ram(ram, *RAM), self.qemu.stub

    def test_what_is_lost_and_nothing_else(self):
        for name in LIBRARIES:
            self.boot(name)
            for form in self.forms():
                with self.subTest(name=name, form=form):
                    report = self.report("leaks", form)
                    self.assertEqual(addresses(report["suspects"]), sorted(self.planted["lost"]))
                    self.assertEqual(addresses(report["possibly_lost"]), self.planted["interior"])
                    blocks = self.report("heap", form)["total"]["blocks"]
                    self.assertEqual(blocks, sum(map(len, self.planted.values())))
                    report = self.report("verify", form)
                    self.assertEqual((report["verdict"], report["warnings"]), ("sound", []))
                    self.assertIn("records agree", report["summary"])
                    self.assertTrue(self.qemu.running())

    def test_an_overflow_names_its_block(self):
        for name in LIBRARIES:
            self.boot(name)
            self.qemu.type("o")
            self.qemu.until_ready()
            for form in self.forms():
                with self.subTest(name=name, form=form):
                    (problem,) = self.report("verify", form, status=1)["problems"]
                    self.assertEqual(
                        (problem["kind"], problem["variable"], problem["culprit"]["address"]),
                        ("overflow", "name", hex(self.planted["held"][1])),
                    )

    def test_a_busy_allocator_is_never_called_damaged(self):
        for name in LIBRARIES:
            with self.subTest(name):
                self.boot(name)
                self.qemu.type("s")
                for _ in range(10):
                    self.assertEqual(warning_codes(self.report("verify", self.qemu.stub)), [])
                self.assertTrue(self.qemu.running())

    def test_a_paused_target_stays_paused(self):
        self.boot("newlib")
        self.qemu.ask("stop")
        self.assertEqual(self.report("verify", self.qemu.stub)["verdict"], "sound")
        self.assertFalse(self.qemu.running())

    def test_a_core_of_the_whole_board_and_a_saved_one(self):
        self.boot("newlib-nano")
        saved = self.scratch / "saved.core"
        self.report("dumps", self.qemu.stub, "--save", saved)
        for core in saved, self.qemu.core(self.scratch / "board.core"):
            report = self.report("leaks", core)
            self.assertEqual(addresses(report["suspects"]), sorted(self.planted["lost"]))

    def test_the_target_runs_between_the_halts_of_a_watch(self):
        self.boot("picolibc")
        command = [HEAPTALLY, "watch", self.qemu.stub, "-e", self.elf, "--every", "0.2"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as watch:
            self.assertTrue(any("dump 1:" in line for line in watch.stderr))
            self.qemu.type("l")
            self.note(self.qemu.until_ready())
            blocks = sum(map(len, self.planted.values()))
            self.assertTrue(any(f" {blocks} blocks" in line for line in watch.stderr))
            watch.send_signal(signal.SIGINT)
            self.assertIn(hex(self.planted["lost"][-1]), watch.communicate()[0])
        self.assertEqual((watch.returncode, self.qemu.running()), (0, True))
