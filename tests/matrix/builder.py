"""Builds the program in sources/ for one machine in one way, and finds its calls."""

import re
import shutil
import subprocess
from collections import namedtuple
from dataclasses import dataclass, replace
from pathlib import Path

SOURCES = Path(__file__).parent / "sources"

Machine = namedtuple("Machine", "prefix flags clang_target")
MACHINES = {
    "cortex-m": Machine("arm-none-eabi-", "-mcpu=cortex-m4 -mthumb", "arm-none-eabi"),
    "cortex-a": Machine("arm-none-eabi-", "-mcpu=cortex-a7 -marm", "arm-none-eabi"),
    "cortex-r-be": Machine("arm-none-eabi-", "-mcpu=cortex-r5 -mthumb -mbig-endian", None),
    "aarch64": Machine("aarch64-linux-gnu-", "", "aarch64-none-elf"),
    "rv32": Machine("riscv64-unknown-elf-", "-march=rv32imac -mabi=ilp32", "riscv32-unknown-elf"),
    "rv64": Machine("riscv64-unknown-elf-", "-march=rv64imac -mabi=lp64", "riscv64-unknown-elf"),
    "xtensa": Machine("xtensa-lx106-elf-", "-mtext-section-literals", None),
    "x86-64": Machine("x86_64-linux-gnu-", "", "x86_64-linux-gnu"),
}

COMMON_FLAGS = (
    "-ffreestanding -fno-optimize-sibling-calls -fno-stack-protector -fno-exceptions "
    "-fno-asynchronous-unwind-tables -fno-unwind-tables"
)

SCRIPT = """
ENTRY(start)
SECTIONS {{
    . = {origin};
    .text : {{ {vectors} *(.first) *(.literal .text .literal.* .text.*) *(.rodata .rodata.*) }}
    . = ALIGN(0x1000);
    .data : {{ *(.data .data.* .sdata .sdata.* .sbss .sbss.* .bss .bss.* COMMON) }}
    /DISCARD/ : {{ *(.ARM.exidx*) *(.eh_frame) }}
}}
"""
LAYOUTS = {
    "vectors-at-0": SCRIPT.format(origin=0, vectors="KEEP(*(.vectors))"),
    "function-at-0": SCRIPT.format(origin=0, vectors=""),
    "assembly-at-0": SCRIPT.format(origin=0, vectors="assembly.o(.text)"),
    "flash": SCRIPT.format(origin=0x8000000, vectors="KEEP(*(.vectors))"),
}

# The address is that of the call itself, and `after` the one that it returns to.
Call = namedtuple("Call", "callee address after")


@dataclass(frozen=True)
class Build:
    machine: str
    compiler: str = "gcc"
    # For both compiling and linking.
    flags: str = "-O2 -g"
    link_flags: str = ""
    # One of LAYOUTS, "pie" or "module".
    layout: str = "vectors-at-0"
    function_sections: bool = True
    # Otherwise clang links with lld.
    gnu_linker: bool = False
    # shapes.cc or ring.rs, and the flags for rustc.
    extra_source: str = ""
    extra_flags: str = ""

    def __str__(self):
        return " ".join(str(value) for value in vars(self).values() if value != "")

    def tool(self, name):
        return MACHINES[self.machine].prefix + name

    def driver(self):
        machine = MACHINES[self.machine]
        words = [self.tool("gcc")]
        if self.compiler == "clang":
            words = ["clang", f"--target={machine.clang_target}"]
        flags = f"{machine.flags} {COMMON_FLAGS} {self.flags}"
        flags += " -fpie" if self.layout == "pie" else " -fno-pie"
        flags += " -ffunction-sections" if self.function_sections else ""
        return words + flags.split()


def run(folder, *argv):
    done = subprocess.run(list(map(str, argv)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, argv))}\n{done.stderr}")
    return done.stdout


def compile_sources(build, folder):
    driver = build.driver()
    run(folder, *driver, "-c", "main.c", "queue.c", "dropped.c")
    # For assembly that the linker then shortens, clang writes a wrong line table.
    run(folder, *driver, *["-mno-relax"] * build.gnu_linker, "-c", "assembly.S")
    run(folder, *driver, "-fno-lto", "-O1", "-c", "sites.c")
    objects = ["dropped.o", "main.o", "queue.o", "assembly.o", "sites.o"]
    if not build.extra_source:
        return objects
    if build.extra_source.endswith(".rs"):
        # Without -Zplt the calls are indirect, and the disassembly does not say where they go.
        rustc = "env RUSTC_BOOTSTRAP=1 rustc -Zplt=yes --crate-type=lib --emit=obj -g -Cpanic=abort"
        run(folder, *rustc.split(), *build.extra_flags.split(), build.extra_source, "-o", "extra.o")
    else:
        run(folder, *driver, "-fno-rtti", "-c", build.extra_source, "-o", "extra.o")
    return [*objects, "extra.o"]


def link_command(build, folder):
    if build.layout == "module":
        flags = ["-r"]
    elif build.layout == "pie":
        flags = ["-pie", "-Wl,--gc-sections,-e,start"]
    else:
        (folder / "link.ld").write_text(LAYOUTS[build.layout])
        flags = ["-static", "-Wl,--gc-sections,--build-id=none", "-T", "link.ld"]
    if build.gnu_linker:
        build = replace(build, compiler="gcc")
    linker = ["-fuse-ld=lld"] if build.compiler == "clang" else []
    return [*build.driver(), "-nostdlib", *linker, *flags, *build.link_flags.split()]


def make(build, folder, edit=None):
    """Builds a copy of the sources in a new folder, after edit(folder), and gives the ELF."""
    shutil.copytree(SOURCES, folder)
    if edit:
        edit(folder)
    objects = compile_sources(build, folder)
    run(folder, *link_command(build, folder), *objects, "-o", "program.elf")
    return folder / "program.elf"


def marked_sources(build, folder):
    names = ["helpers.h", "main.c", "queue.c", "assembly.S", build.extra_source]
    return [folder / name for name in names if name]


def calls(build, elf):
    """The direct calls in a linked program, by the disassembler and the symbol table alone."""
    listing = run(elf.parent, build.tool("objdump"), "--disassemble", "--insn-width=16", elf)
    # For a function that does not return, clang on ARM sets the link register and branches.
    pattern = r"^ *(\w+):\t([0-9a-f ]+)\t(?:b|blx?|call\d?|jalr?)\s.*<([^+>]+)>$"
    return [
        Call(callee, int(address, 16), int(address, 16) + len(code.replace(" ", "")) // 2)
        for address, code, callee in re.findall(pattern, listing, re.MULTILINE)
    ]


def module_calls(build, elf):
    """The same for a module, by its relocations, with its text laid out from 0 as NuttX does."""
    headers = run(elf.parent, build.tool("objdump"), "--section-headers", "--wide", elf)
    starts, end = {}, 0
    pattern = r"^ *\d+ (\S+) +(\w+) .* 2\*\*(\d+) .*ALLOC.*READONLY"
    for name, size, power in re.findall(pattern, headers, re.MULTILINE):
        starts[name] = end + -end % 2 ** int(power)
        end = starts[name] + int(size, 16)

    found, start = [], None
    for line in run(elf.parent, build.tool("objdump"), "--reloc", elf).splitlines():
        if heading := re.match(r"RELOCATION RECORDS FOR \[(.*)\]", line):
            start = starts.get(heading[1])
        elif start is not None and (row := re.match(r"(\w+) R_\w+ +(site_\d+)", line)):
            address = start + int(row[1], 16)
            found.append(Call(row[2], address, address + 2))
    return found
