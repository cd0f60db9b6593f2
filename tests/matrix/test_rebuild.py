"""On every machine, each unwinder is recognized, and a slightly changed rebuild is noticed."""

import re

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

    def test_one_call_and_the_entry_of_a_task(self):
        for machine, unwinders in UNWINDERS.items():
            build = Build(machine, flags="-Os -g")
            thumb = "-mthumb" in MACHINES[machine].flags
            elf, calls = self.make(build)
            symbols = builder.run(elf.parent, build.tool("nm"), elf)
            start = int(re.search(r"(\w+) T start\n", symbols)[1], 16)
            for unwinder in unwinders.keys() - {"stack scan", "esp-idf"}:
                with self.subTest(f"{machine}, {unwinder}"):
                    entry = calls[0]._replace(after=start)
                    frames = [unwinders[unwinder](call, thumb) for call in (calls[0], entry)]
                    report = self.decode(elf, frames)
                    last = report["backtraces"].pop()["frames"][-1]
                    self.assertEqual(last["function"], "start")
                    self.assert_named(build, elf, calls[:1], report)

    def test_xtensa_padding_that_reads_as_a_call(self):
        functions = "first: call0 task\nret.n\n.size first, .-first\n.byte 0, 0\ntask: ret.n\n"
        source = self.write("a.s", f".global first, task\n.byte 0\n{functions}.size task, 2\n")
        elf = self.scratch / "a.elf"
        gcc = Build("xtensa").tool("gcc")
        builder.run(self.scratch, gcc, "-nostdlib", "-Wl,-Ttext=0x1000,-efirst", source, "-o", elf)
        backtraces = self.decode(elf, [0x1004, 0x1008])["backtraces"]
        self.assertEqual([b["frames"][0]["function"] for b in backtraces], ["first", "task"])

    def test_a_debug_file_alone_is_said_to_be_unchecked(self):
        build = Build("aarch64")
        elf, calls = self.make(build)
        builder.run(elf.parent, build.tool("objcopy"), "--only-keep-debug", elf, "alone.debug")
        report = self.decode(elf.parent / "alone.debug", [call.after - 8 for call in calls])
        self.assertEqual(warning_codes(report), ["frames-unchecked"])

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
                self.assertEqual(warning_codes(report), ["load-offset-unknown"])
                self.assertIn(f"-e {elf}@0x", report["warnings"][0]["message"])
                self.assertIsNone(report["backtraces"][0]["frames"][0]["function"])

                for edit in EDITS.values():
                    report = self.decode(self.make(build, edit)[0], frames)
                    self.assertEqual(warning_codes(report), ["elf-mismatch"])
