"""Unwinding and PLT stubs on linked code for each CPU. The samples are put together here."""

import platform
import re
import subprocess
import unittest

import perf_data as perf
from perf_data import Event, Recording, words
from perf_test import PID, PerfDataTest, self_samples
from program import warning_codes

LOAD_ADDRESS, STACK_TOP = 0x7F0000000000, 0x7FFF0000

# The frame pointer is never set up, so only the tables lead to the callers.
AARCH64_CALLS = """
    .macro function name
    .globl \\name; .type \\name, %function
    \\name: .cfi_startproc
    .endm
    .macro done name
    .cfi_endproc; .size \\name, . - \\name
    .endm

    function leaf
in_leaf: nop; ret
    done leaf

    function middle
    hint 25; .cfi_negate_ra_state
    stp x19, x30, [sp, -32]!; .cfi_def_cfa_offset 32; .cfi_offset 19, -32; .cfi_offset 30, -24
    bl leaf
in_middle: nop
    done middle

    function outer
    str x30, [sp, -16]!; mov x19, sp; .cfi_def_cfa 19, 16; .cfi_offset 30, -16
    sub sp, sp, x0
    bl middle
in_outer: nop
    done outer

    function start
    .cfi_undefined 30
    bl outer
in_start: nop
    done start
"""

# The linker describes a stub's frame by an expression, which depends on where in it the pc is.
X86_64_CALLS = """
    .type middle, @function
middle: .cfi_startproc
    push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16
    call elsewhere@plt
in_middle: pop %rbx; .cfi_def_cfa_offset 8
in_epilogue: ret
    .cfi_endproc; .size middle, . - middle

    .type outer, @function
outer: .cfi_startproc
    mov %rsp, %rbx; .cfi_def_cfa_register rbx
    and $-64, %rsp
    call middle
in_outer: nop
    .cfi_endproc; .size outer, . - outer

    .type start, @function
start: .cfi_startproc; .cfi_undefined rip
    call outer
in_start: nop
    .cfi_endproc; .size start, . - start
"""

CALLS_OUT = (
    "void alpha(void), beta(void), gamma_(void); void f(void) { alpha(); beta(); gamma_(); }"
)


class Cpus(PerfDataTest):
    def run_tool(self, *command):
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def link(self, prefix, source, *flags):
        library = self.scratch / "library.so"
        self.run_tool(
            f"{prefix}gcc", "-shared", "-nostdlib", "-fPIC", *flags, source, "-o", library
        )
        return library

    def mapped(self, library, event):
        """GNU ld puts a library's code at the file offset that equals its address."""
        recording = Recording([event])
        recording.map(PID, LOAD_ADDRESS, 0x100000, library)
        return recording

    def addresses(self, prefix, library):
        table = self.run_tool(f"{prefix}nm", "--defined-only", "--synthetic", library)
        rows = map(str.split, table.splitlines())
        return {name: LOAD_ADDRESS + int(address, 16) for address, _, name in rows}

    @unittest.skipUnless(platform.machine() == "x86_64", "needs an x86-64 compiler")
    def test_x86_64_stack_in_a_stub_and_in_an_epilogue(self):
        library = self.link("", self.write("calls.s", X86_64_CALLS))
        at = self.addresses("", library)
        fields = perf.USUAL | perf.REGISTERS | perf.STACK
        recording = self.mapped(library, Event(fields=fields, registers=perf.X86_64_REGISTERS))
        outer_frame = STACK_TOP + 48
        stack = words(1, at["in_middle"], outer_frame, at["in_outer"], 0, 0, at["in_start"])
        for pc, popped, rbx in (
            (at["elsewhere@plt"] + 11, 0, 0),
            (at["elsewhere@plt"], 8, 0),
            (at["in_epilogue"], 24, outer_frame),
        ):
            registers = [0, rbx] + [0] * 5 + [STACK_TOP + popped, pc] + [0] * 11
            recording.sample(PID, pc, chain=[], registers=registers, stack=stack[popped:])
        self.assertEqual(
            self.folded(recording), {"start;outer;middle;elsewhere@plt": 2, "start;outer;middle": 1}
        )

    def aarch64_sample(self, stack_bytes=None):
        prefix = "aarch64-linux-gnu-"
        library = self.link(prefix, self.write("calls.s", AARCH64_CALLS))
        at = self.addresses(prefix, library)
        signature = 0x2D << 48
        stack = words(STACK_TOP + 48, at["in_outer"] | signature, 0, 0, 0, 0, at["in_start"], 0)
        fields = perf.USUAL | perf.REGISTERS | perf.STACK
        recording = self.mapped(library, Event(fields=fields, registers=perf.AARCH64_REGISTERS))
        registers = [0] * 30 + [at["in_middle"], STACK_TOP, at["in_leaf"]]
        recording.sample(
            PID, at["in_leaf"], chain=[], registers=registers, stack=stack[:stack_bytes]
        )
        return recording

    def test_aarch64_stack(self):
        recording = self.aarch64_sample()
        self.assertEqual(self.folded(recording), {"start;outer;middle;leaf": 1})
        recording.features[perf.ARCH] = perf.string("aarch64")
        self.assertEqual(self.folded(recording), {"start;outer;middle;leaf": 1})
        self.assertEqual(self.top(recording)["warnings"], [])

    def test_aarch64_stack_cut_short(self):
        recording = self.aarch64_sample(stack_bytes=48)
        self.assertEqual(self.folded(recording), {"outer;middle;leaf": 1})
        self.assertEqual(warning_codes(self.top(recording)), ["short-stacks"])

    def assert_stubs_named_as_objdump_does(self, prefix, *flags):
        library = self.link(prefix, self.write("calls.c", CALLS_OUT), "-O2", *flags)
        recording = self.mapped(library, Event())
        expected, name = {}, ""
        for line in self.run_tool(f"{prefix}objdump", "-d", library).splitlines():
            if label := re.match(r"[0-9a-f]+ <(.*)>:", line):
                name = label[1]
            elif name.endswith("@plt") and (instruction := re.match(r" +([0-9a-f]+):", line)):
                recording.sample(PID, LOAD_ADDRESS + int(instruction[1], 16))
                expected[name] = expected.get(name, 0) + 1
        self.assertIn("beta@plt", expected)
        self.assertEqual(self_samples(self.top(recording)), expected)

    @unittest.skipUnless(platform.machine() == "x86_64", "needs an x86-64 compiler")
    def test_x86_64_stubs(self):
        for flags in ([], ["-Wl,-z,now"], ["-fcf-protection", "-Wl,-z,ibtplt"]):
            with self.subTest(flags):
                self.assert_stubs_named_as_objdump_does("", *flags)

    def test_aarch64_stubs(self):
        for flags in ([], ["-Wl,-z,force-bti", "-Wl,-z,pac-plt"]):
            with self.subTest(flags):
                self.assert_stubs_named_as_objdump_does("aarch64-linux-gnu-", *flags)
