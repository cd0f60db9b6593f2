"""On every machine, each unwinder is recognized, and a slightly changed rebuild is noticed."""

import builder
from answers import expected_chains, fits
from backtraces import memdump
from builder import MACHINES, Build
from program import ProgramTest, warning_codes

ARM = {
    "frame pointer": lambda call, thumb: call.after + thumb,
    "ehabi": lambda call, thumb: call.after - 2,
    "stack scan": lambda call, thumb: call.address,
}
PLAIN = {"return": lambda call, thumb: call.after}
UNWINDERS = {
    "cortex-m": ARM,
    "cortex-a": ARM,
    "cortex-r-be": ARM,
    "aarch64": {**PLAIN, "less 8": lambda call, thumb: call.after - 8},
    "rv32": PLAIN,
    "rv64": PLAIN,
    "xtensa": {**PLAIN, "esp-idf": lambda call, thumb: call.address},
    "x86-64": PLAIN,
}


def insert(name, before, lines):
    def edit(folder):
        text = (folder / name).read_text()
        assert before in text
        (folder / name).write_text(text.replace(before, lines + before))

    return edit


# The late change leaves all but the last few call sites where they were.
EDITS = {
    "early": insert(
        "main.c", "\tvalue = at_the_start(value);", "\tinput = value;\n\tinput ^= 5;\n"
    ),
    "late": insert("queue.c", "\twhile (input) {", "\tinput = value;\n\tinput ^= 5;\n"),
}


class RebuildTest(ProgramTest):
    def make(self, build, edit=None):
        folder = self.scratch / str(len(list(self.scratch.iterdir())))
        elf = builder.make(build, folder, edit)
        return elf, [call for call in builder.calls(build, elf) if call.callee.startswith("site_")]

    def decode(self, elf, frames):
        log = memdump([[frame] for frame in frames])
        return self.json("decode", "-e", elf, stdin=log)

    def assert_named(self, build, elf, calls, report):
        chains = expected_chains(builder.marked_sources(build, elf.parent), lto=False)
        self.assertEqual(warning_codes(report), [])
        for call, backtrace in zip(calls, report["backtraces"], strict=True):
            frames = backtrace["frames"]
            self.assertTrue(any(fits(frames, c) for c in chains[call.callee]), (call, frames))

    def test_unwinders_and_rebuilds(self):
        for machine, unwinders in UNWINDERS.items():
            build = Build(machine, flags="-Os -g")
            thumb = "-mthumb" in MACHINES[machine].flags
            elf, calls = self.make(build)
            rebuilds = {name: self.make(build, edit)[0] for name, edit in EDITS.items()}
            for unwinder, printed in unwinders.items():
                frames = [printed(call, thumb) for call in calls]
                with self.subTest(f"{machine}, {unwinder}"):
                    self.assert_named(build, elf, calls, self.decode(elf, frames))
                for name, rebuilt in rebuilds.items():
                    with self.subTest(f"{machine}, {unwinder}, {name} change"):
                        report = self.decode(rebuilt, frames)
                        self.assertEqual(warning_codes(report), ["elf-mismatch"])

    def test_another_machine(self):
        programs = {machine: self.make(Build(machine)) for machine in UNWINDERS}
        for machine, (_, calls) in programs.items():
            for other, (elf, _) in programs.items():
                if other != machine:
                    with self.subTest(f"a log of {machine} with an ELF of {other}"):
                        report = self.decode(elf, [call.after for call in calls])
                        self.assertEqual(warning_codes(report), ["elf-mismatch"])

    def test_xtensa_frames_without_their_region(self):
        build = Build("xtensa")
        elf, calls = self.make(build)
        for window in 0, 0x80000000:
            report = self.decode(f"{elf}@0x400d0000", [c.after + 0xD0000 + window for c in calls])
            self.assert_named(build, elf, calls, report)

    def test_load_offset_of_a_simulator(self):
        base, restarted = 0x55D3C1A7B000, 0x5601F00D2000
        host = [0x7F15C17BD24A, 0x7F15C17BD305]
        for machine in "x86-64", "aarch64":
            with self.subTest(machine):
                build = Build(machine, layout="pie")
                elf, calls = self.make(build)
                frames = [base + call.after for call in calls]
                self.assert_named(build, elf, calls, self.decode(f"{elf}@{base:#x}", frames))

                report = self.decode(elf, frames + [restarted + c.after for c in calls] + host)
                del report["backtraces"][-len(host) :]
                self.assert_named(build, elf, calls + calls, report)

                report = self.decode(elf, frames[:3])
                self.assertEqual(warning_codes(report), ["elf-mismatch"])
                self.assertIn(f"-e {elf}@0x", report["warnings"][0]["message"])
                self.assertIsNone(report["backtraces"][0]["frames"][0]["function"])

                for edit in EDITS.values():
                    report = self.decode(self.make(build, edit)[0], frames)
                    self.assertEqual(warning_codes(report), ["elf-mismatch"])
