"""Every call site of every build has the function, file, line and inline chain of its source."""

import os
import shutil
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import builder
from answers import Frame, expected_chains, fits
from builder import MACHINES, Build, run
from program import ProgramTest, built_with, warning_codes

GCC_MACHINES = [name for name in MACHINES if name != "cortex-r-be"]
CLANG_MACHINES = [name for name, machine in MACHINES.items() if machine.clang_target]


def with_gcc(flags, machines=GCC_MACHINES, **more):
    return [Build(machine, "gcc", flags, **more) for machine in machines]


def with_clang(flags, machines=CLANG_MACHINES, **more):
    # This lld cannot relax RISC-V code.
    return [
        Build(machine, "clang", flags + (" -mno-relax" if "rv" in machine else ""), **more)
        for machine in machines
    ]


def with_both(flags, machines=GCC_MACHINES, **more):
    shared = [machine for machine in machines if machine in CLANG_MACHINES]
    return with_gcc(flags, machines, **more) + with_clang(flags, shared, **more)


class Program:
    """One finished build, with its calls and their right answers."""

    def __init__(self, build, folder):
        self.build = build
        self.folder = folder
        self.elf = builder.make(build, folder)
        find = builder.module_calls if build.layout == "module" else builder.calls
        self.calls = [call for call in find(build, self.elf) if call.callee.startswith("site_")]
        self.chains = expected_chains(builder.marked_sources(build, folder), "-flto" in build.flags)

    def objcopy(self, *arguments):
        run(self.folder, self.build.tool("objcopy"), *arguments)


class MatrixTest(ProgramTest):
    def programs(self, builds):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            folders = (folder / str(number) for number in range(len(builds)))
            return list(pool.map(Program, builds, folders))

    def assert_named(self, program, *options, warnings=(), expect=None, offset=0, env=None):
        """expect() turns a site's whole chain into what this ELF can tell of it."""
        # A Thumb return address has its lowest bit set.
        thumb = "-mthumb" in MACHINES[program.build.machine].flags
        addresses = [hex(call.after + thumb + offset) for call in program.calls]
        elf = f"{program.elf}@{offset:#x}" if offset else program.elf
        with self.subTest(f"{program.build} {' '.join(map(str, options))}"):
            report = self.json("symbolize", "-e", elf, "--return", *options, *addresses, env=env)
            self.assertEqual(warning_codes(report), list(warnings))
            found = defaultdict(list)
            for call, entry in zip(program.calls, report["addresses"], strict=True):
                found[call.callee].append(entry["frames"])
            self.assertEqual(set(found), set(program.chains))

            for site, chains in program.chains.items():
                chains = [expect(chain) for chain in chains] if expect else chains
                for frames in found[site]:
                    self.assertTrue(any(fits(frames, c) for c in chains), (site, frames, chains))
                for chain in chains:
                    self.assertTrue(any(fits(f, chain) for f in found[site]), (site, chain))

    def assert_all_named(self, builds, *options, **more):
        for program in self.programs(builds):
            self.assert_named(program, *options, **more)


def symbol_alone(chain):
    return [Frame(chain[-1].function, None, None)]


def symbol_and_line(chain):
    return [chain[0]._replace(function=chain[-1].function)]


class Compilers(MatrixTest):
    def test_optimization_levels(self):
        self.assert_all_named(with_both("-O0 -g") + with_both("-Os -g") + with_both("-O2 -g"))
        self.assert_all_named(with_both("-O1 -g", ["rv32"]) + with_both("-O3 -g3", ["cortex-m"]))

    def test_dwarf_versions(self):
        self.assert_all_named(with_both("-O2 -gdwarf-4"))
        self.assert_all_named(with_both("-Os -gdwarf-2", ["cortex-m"]))
        self.assert_all_named(with_both("-Os -gdwarf-3", ["cortex-m"]))
        self.assert_all_named(with_both("-O2 -gdwarf-5 -gdwarf64", ["aarch64", "x86-64"]))

    def test_link_time_optimization(self):
        self.assert_all_named(with_both("-O2 -g -flto", ["cortex-m", "aarch64", "x86-64"]))
        self.assert_all_named(with_gcc("-Os -g -flto", ["cortex-a", "rv32", "rv64", "xtensa"]))

    def test_a_live_function_at_address_zero(self):
        self.assert_all_named(with_both("-Os -g", layout="function-at-0"))
        for flags in "-O0 -gdwarf-4", "-O2 -g -flto":
            self.assert_all_named(with_both(flags, ["cortex-m"], layout="function-at-0"))

    def test_assembly_at_address_zero(self):
        for kind in "", "-DBARE_LABEL", "-DVECTORS_IN_TEXT":
            builds = with_both(f"-Os -g {kind}", ["cortex-m", "rv32"], layout="assembly-at-0")
            self.assert_all_named(builds)

    def test_clang_with_relaxation(self):
        # The GNU linker shortens the calls, after clang has described the code.
        builds = [
            Build(machine, "clang", "-O2 -g -mrelax", gnu_linker=True)
            for machine in ("rv32", "rv64")
        ]
        self.assert_all_named(builds)

    def test_whole_files_dropped(self):
        self.assert_all_named(with_both("-O2 -g", ["cortex-m", "rv32"], function_sections=False))

    def test_big_endian(self):
        self.assert_all_named(with_gcc("-Os -g -gz", ["cortex-r-be"]))

    def test_gold(self):
        self.assert_all_named(
            with_gcc("-O2 -g", ["x86-64"], layout="pie", link_flags="-fuse-ld=gold")
        )

    def test_position_independent_program_at_an_offset(self):
        self.assert_all_named(with_both("-O2 -g", ["x86-64"], layout="pie"), offset=0x55D0C0000000)

    def test_loaded_modules(self):
        builds = with_gcc("-Os -g", layout="module", function_sections=False)
        builds += with_both("-O2 -gdwarf-4 -gz", ["cortex-m"], layout="module")
        self.assert_all_named(builds, offset=0x20004000)

    def test_cxx(self):
        for flags in "-O0 -g", "-O2 -g", "-O2 -g -flto", "-Os -gdwarf-4 -fdebug-types-section":
            machines = ["x86-64"] if "types" in flags else ["cortex-m", "x86-64"]
            self.assert_all_named(with_both(flags, machines, extra_source="shapes.cc"))

    def test_rust(self):
        self.assert_all_named(
            [
                Build("x86-64", layout="pie", extra_source="ring.rs", extra_flags=flags)
                for flags in ("-Copt-level=0", "-O", "-O -Csymbol-mangling-version=v0")
            ]
        )


class DebugInformation(MatrixTest):
    def test_compressed_sections(self):
        for program in self.programs(with_gcc("-Os -g", ["cortex-m", "rv64"])):
            shutil.copy(program.elf, program.folder / "plain.elf")
            for method in ["zlib", "zlib-gnu"] + ["zstd"] * built_with("ZSTD"):
                program.objcopy(f"--compress-debug-sections={method}", "plain.elf", program.elf)
                self.assertLess(
                    program.elf.stat().st_size, (program.folder / "plain.elf").stat().st_size
                )
                self.assert_named(program)

    def test_no_aranges(self):
        for program in self.programs(with_gcc("-Os -g", ["cortex-m", "xtensa"])):
            program.objcopy("--remove-section=.debug_aranges", program.elf)
            self.assert_named(program)

    def test_split_dwarf(self):
        machines = ["cortex-m", "aarch64", "x86-64"]
        builds = with_both("-O2 -gdwarf-5 -gsplit-dwarf", machines)
        builds += with_gcc("-Os -g -gsplit-dwarf", ["xtensa"])
        builds += with_both("-O2 -gdwarf-4 -gsplit-dwarf", machines)
        builds += with_gcc("-O2 -g -gsplit-dwarf", ["cortex-m"], layout="function-at-0")
        for program in self.programs(builds):
            self.assert_named(program)
            for dwo in program.folder.glob("*.dwo"):
                dwo.unlink()
            if program.build.layout != "function-at-0":
                self.assert_named(program, warnings=["missing-dwo"], expect=symbol_and_line)

    def test_split_dwarf_without_lengths(self):
        builds = with_gcc("-Os -g -gsplit-dwarf", ["rv32"])
        self.assert_all_named(builds, warnings=["missing-dwo"], expect=symbol_and_line)

    def test_symbol_table_alone(self):
        builds = with_gcc("-O2 -g") + with_both("-O2 -g", ["cortex-m"], extra_source="shapes.cc")
        for program in self.programs(builds):
            program.objcopy("--strip-debug", program.elf)
            self.assert_named(program, warnings=["no-debug-info"], expect=symbol_alone)

    def test_debuglink(self):
        for program in self.programs(with_both("-Os -g", ["cortex-m", "rv32"])):
            debug = program.folder / "program.debug"
            program.objcopy("--only-keep-debug", program.elf, debug)
            program.objcopy("--strip-all", f"--add-gnu-debuglink={debug}", program.elf)
            self.assert_named(program)

            (program.folder / "elsewhere").mkdir()
            debug = debug.rename(program.folder / "elsewhere/program.debug")
            self.assert_named(program, "--debug-dir", debug.parent)
            self.assert_named(program, "--debug-file", debug)

    def test_build_id(self):
        build = Build("cortex-m", link_flags="-Wl,--build-id=0xab0123456789cdef")
        (program,) = self.programs([build])
        debug = program.folder / "store/.build-id/ab/0123456789cdef.debug"
        debug.parent.mkdir(parents=True)
        program.objcopy("--only-keep-debug", "--compress-debug-sections", program.elf, debug)
        program.objcopy("--strip-all", program.elf)
        self.assert_named(program, "--debug-dir", program.folder / "store")

    def test_debuginfod_is_asked_only_on_request(self):
        (program,) = self.programs([Build("rv32", link_flags="-Wl,--build-id=0xab0123456789cdef")])
        debug = program.folder / "server/buildid/ab0123456789cdef/debuginfo"
        debug.parent.mkdir(parents=True)
        program.objcopy("--only-keep-debug", program.elf, debug)
        program.objcopy("--strip-debug", program.elf)
        cache = program.folder / "cache"
        env = {
            "DEBUGINFOD_URLS": (program.folder / "server").as_uri(),
            "DEBUGINFOD_CACHE_PATH": str(cache),
        }
        self.assert_named(program, warnings=["no-debug-info"], expect=symbol_alone, env=env)
        self.assertFalse(cache.exists())
        self.assert_named(program, "--debuginfod", env=env)

    def test_debug_file_of_another_build_is_not_used(self):
        program, other = self.programs(with_gcc("-O2 -g", ["rv32"]) + with_gcc("-O0 -g", ["rv32"]))
        debug = program.folder / "program.debug"
        program.objcopy("--only-keep-debug", program.elf, debug)
        program.objcopy("--strip-debug", f"--add-gnu-debuglink={debug}", program.elf)
        other.objcopy("--only-keep-debug", other.elf, debug)

        self.assert_named(program, warnings=["no-debug-info"], expect=symbol_alone)
        arguments = "symbolize", "-e", program.elf, "0x50"
        self.assertIn("program.debug is from another build", self.heaptally(*arguments).stderr)
        self.assert_fails(3, [debug, "another build"], *arguments, "--debug-file", debug)


class OtherBackEnds(MatrixTest):
    """Linked away from 0, since binutils mistakes dropped code for live code."""

    def test_libbfd_and_addr2line(self):
        builds = with_gcc("-O2 -g", layout="flash") + with_gcc("-O0 -gdwarf-4", layout="flash")
        builds += with_clang("-O2 -gdwarf-4", layout="flash")
        for program in self.programs(builds):
            if built_with("LIBBFD"):
                self.assert_named(program, "--symbolizer", "bfd")
            self.assert_named(program, "--symbolizer", "addr2line", "-p", program.build.tool(""))

    def test_loaded_module(self):
        (program,) = self.programs(with_gcc("-Os -g", ["cortex-m"], layout="module"))
        for back_end in ["addr2line"] + ["bfd"] * built_with("LIBBFD"):
            self.assert_named(program, "--symbolizer", back_end, offset=0x20004000)
