"""The symbolize command, on the demo firmware. tests/matrix has the other kinds of build."""

import os
import random
import select
import struct
import subprocess
import sys

from program import DEMO, FIXTURES, HEAPTALLY, ProgramTest, built_with, warning_codes

ELF = DEMO / "cortex-m.elf"
# Within the call to malloc() in sample_new(), which is inlined into sensor_poll().
CALL = 0x12E6
SOURCE = "./fixtures/firmware/sensord.c"


def line_of(text):
    lines = (FIXTURES / "firmware/sensord.c").read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number


INNER = f"{SOURCE}:{line_of('*sample = malloc(')}"
OUTER = f"{SOURCE}:{line_of('= sample_new(')}"
ANSWER = f"0x{CALL:08x}\nsample_new\n{INNER}\nsensor_poll\n{OUTER}\n"


def sections(image):
    """For each name in a little-endian ELF32: the place of its header, its offset and its size."""
    (table,) = struct.unpack_from("<I", image, 32)
    count, names = struct.unpack_from("<HH", image, 48)
    headers = [
        (at, *struct.unpack_from("<I12xII", image, at))
        for at in range(table, table + 40 * count, 40)
    ]
    strings = image[headers[names][2] :]
    return {strings[name:].split(b"\0")[0].decode(): (at, *rest) for at, name, *rest in headers}


class Layout(ProgramTest):
    def test_flags_choose_as_they_do_for_addr2line(self):
        for flags, text in [
            ([], ANSWER),
            (["-afiC"], ANSWER),
            (["-a", "-f", "--inlines", "--demangle"], ANSWER),
            (["-C"], f"{INNER}\n"),
            (["-fC"], f"sample_new\n{INNER}\n"),
            (["-is"], f"{INNER}\n{OUTER}\n".replace("./fixtures/firmware/", "")),
            (
                ["--pretty-print"],
                f"0x{CALL:08x}: sample_new at {INNER}\n (inlined by) sensor_poll at {OUTER}\n",
            ),
        ]:
            with self.subTest(flags):
                self.assertEqual(
                    self.heaptally("symbolize", *flags, "-e", ELF, hex(CALL)).stdout, text
                )

    def test_a_bundle_may_end_in_an_option_with_a_value(self):
        self.assertEqual(self.heaptally("symbolize", "-Cfiae", ELF, f"{CALL:X}").stdout, ANSWER)
        self.assert_fails(2, ["-z in -afz"], "symbolize", "-afz", "-e", ELF)

    def test_the_p_of_addr2line_swallows_nothing(self):
        for words in [
            ["-pfiaC", "-e", ELF, "600"],
            ["-afip", "-e", ELF, "600"],
            ["-Cfpe", ELF, "600"],
            ["-e", ELF, "-f", "-p", "0x600", "0x700"],
        ]:
            self.assert_fails(2, ["--pretty-print"], "symbolize", *words)

    def test_what_is_no_code_has_no_name(self):
        # Dropped functions claim the vector table.
        done = self.heaptally("symbolize", "-e", ELF, "8", "ffffffffffffffff")
        self.assertEqual(done.stdout, "0x00000008\n??\n??:0\n0xffffffffffffffff\n??\n??:0\n")

    def test_json_keeps_the_order_and_the_addresses_as_given(self):
        given = [hex(CALL + 3), "0x0", hex(CALL + 3)]
        entries = self.json("symbolize", "-e", ELF, "--return", *given)["addresses"]
        self.assertEqual([entry["address"] for entry in entries], given)
        self.assertEqual(
            [(f["address"], f["function"], f["inlined"]) for f in entries[0]["frames"]],
            [(given[0], "sample_new", True), (given[0], "sensor_poll", False)],
        )
        unknown = {"address": "0x0", "function": None, "file": None, "line": None, "inlined": False}
        self.assertEqual(entries[1]["frames"], [unknown])

    def test_csv_has_a_row_for_each_frame(self):
        done = self.heaptally("symbolize", "-e", ELF, "--format", "csv", hex(CALL), "8")
        self.assertEqual(
            done.stdout.splitlines(),
            [
                "address,function,file,line,inlined",
                f"{CALL:#x},sample_new,{INNER.replace(':', ',')},true",
                f"{CALL:#x},sensor_poll,{OUTER.replace(':', ',')},false",
                "0x8,,,,false",
            ],
        )

    def test_output_is_the_same_for_any_number_of_workers(self):
        addresses = "".join(f"{address:x}\n" for address in range(30000, 0, -1))
        one, many = (
            self.heaptally("symbolize", "-e", ELF, "-j", jobs, stdin=addresses).stdout
            for jobs in (1, 8)
        )
        self.assertEqual(one.count("0x0000"), 30000)
        self.assertIn(ANSWER, one)
        self.assertTrue(one == many)

    def test_names_from_the_elf_cannot_drive_the_terminal(self):
        elf = self.write("a.elf", ELF.read_bytes().replace(b"sample_new", b"s\x1b[2J\n_new"))
        self.assertIn("\ns?[2J?_new\n", self.heaptally("symbolize", "-e", elf, hex(CALL)).stdout)

    def test_source_paths(self):
        for option, value, path in [
            ("--source-root", FIXTURES, FIXTURES / "firmware/sensord.c"),
            ("--prefix-map", "./fixtures=/src", "/src/firmware/sensord.c"),
        ]:
            report = self.json("symbolize", "-e", ELF, option, value, hex(CALL))
            self.assertEqual({f["file"] for f in report["addresses"][0]["frames"]}, {str(path)})
        self.assert_fails(2, ["OLD=NEW"], "symbolize", "-e", ELF, "--prefix-map", "/src", "0")
        self.assert_fails(2, ["nowhere"], "symbolize", "-e", ELF, "--source-root", "nowhere", "0")


class Input(ProgramTest):
    def test_a_coprocess_is_answered_line_by_line(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen([HEAPTALLY, "symbolize", "-e", ELF], **pipes) as child:
            for question, answer in [
                (f"{CALL:x}\n", ANSWER),
                ("8\n", "0x00000008\n??\n??:0\n"),
            ] * 2:
                child.stdin.write(question.encode())
                self.assertTrue(select.select([child.stdout], [], [], 60)[0])
                self.assertEqual(child.stdout.read(4096).decode(), answer)
        self.assertEqual(child.returncode, 0)

    def test_any_blanks_separate_addresses(self):
        done = self.heaptally("symbolize", "-e", ELF, stdin=f" {CALL:#x}\t{CALL:#X}\r\n\n{CALL:x}")
        self.assertEqual(done.stdout, ANSWER * 3)

    def test_stray_words(self):
        stdin = f"{CALL:x}\n,\n{CALL:x}\n"
        done = self.heaptally("symbolize", "-e", ELF, stdin=stdin)
        self.assertEqual(done.stdout, f"{ANSWER}0x00000000\n??\n??:0\n{ANSWER}")
        self.assertIn("standard input:2: ','", done.stderr)
        self.assert_fails(3, ["input:2"], "symbolize", "-e", ELF, "--format", "json", stdin=stdin)
        self.assert_fails(2, ["main"], "symbolize", "-e", ELF, "main")
        self.assert_fails(2, ["hexadecimal"], "symbolize", "-e", ELF, "1" + "0" * 16)
        self.heaptally("symbolize", "-e", ELF, stdin="only words\n", status=3)

    def test_usage_and_output_errors(self):
        self.assert_fails(2, ["-e"], "symbolize", "0")
        self.assert_fails(3, ["/dev/full"], "symbolize", "-e", ELF, "-o", "/dev/full", "0")


class BadElf(ProgramTest):
    def patched(self, section, offset, replacement):
        image = bytearray(ELF.read_bytes())
        _, start, size = sections(image)[section]
        at = start + offset % size
        image[at : at + len(replacement)] = replacement
        return self.write("patched.elf", image)

    def test_each_cause_is_named(self):
        image = ELF.read_bytes()
        os.mkfifo(self.scratch / "pipe")
        for path, cause in [
            (self.scratch / "absent", "No such file"),
            (self.scratch, "folder"),
            (self.scratch / "pipe", "pipe"),
            (self.write("empty", ""), "empty"),
            (DEMO / "cortex-m.log", "not an ELF"),
            (self.write("header", image[:20]), "cut short"),
            (self.write("half", image[: len(image) // 2]), "cut short"),
            (self.write("core", image[:16] + b"\4" + image[17:]), "core dump"),
        ]:
            with self.subTest(path.name):
                self.assert_fails(3, [path, cause], "symbolize", "-e", path, "0")

    def test_a_damaged_line_table_leaves_the_functions(self):
        _, _, size = sections(ELF.read_bytes())[".debug_line"]
        elf = self.patched(".debug_line", 0, b"\xee" * size)
        report = self.json("symbolize", "-e", elf, hex(CALL))
        self.assertEqual(warning_codes(report), ["damaged-debug-info"])
        self.assertEqual(
            [(frame["function"], frame["file"]) for frame in report["addresses"][0]["frames"]],
            [("sample_new", None), ("sensor_poll", None)],
        )

    def test_what_libdw_cannot_read_goes_to_libbfd(self):
        report = self.json("symbolize", "-e", self.patched(".debug_str", -1, b"x"), hex(CALL))
        self.assertEqual(warning_codes(report)[0], "unreadable-debug-info")
        self.assertEqual(
            [frame["function"] for frame in report["addresses"][0]["frames"]],
            ["sample_new", "sensor_poll"] if built_with("LIBBFD") else ["sensor_poll"],
        )

    def test_random_damage_ends_cleanly(self):
        chance = random.Random(1)
        addresses = "".join(f"{address:x}\n" for address in range(0, 8000, 38)).encode()
        for name, (header, start, size) in sections(ELF.read_bytes()).items():
            for first, length in (header, 40), (
                start,
                size if "debug" in name or "tab" in name else 0,
            ):
                image = bytearray(ELF.read_bytes())
                for _ in range(min(length // 10, 30)):
                    image[first + chance.randrange(length)] = chance.randrange(256)
                argv = [HEAPTALLY, "symbolize", "-e", self.write("damaged.elf", image)]
                done = subprocess.run(argv, input=addresses, capture_output=True, timeout=300)
                self.assertIn(done.returncode, (0, 3), (name, done.stderr))


class BackEnds(ProgramTest):
    def tool(self, body):
        """The options that have a script stand in for addr2line."""
        self.write("my tool-addr2line", f"#!{sys.executable}\nimport os, sys\n{body}\n").chmod(
            0o755
        )
        return "--symbolizer", "addr2line", "-p", self.scratch / "my tool-"

    def test_libbfd(self):
        arguments = "symbolize", "-e", ELF, "--symbolizer", "bfd", hex(CALL)
        if not built_with("LIBBFD"):
            return self.assert_fails(2, ["without libbfd"], *arguments)
        done = self.heaptally(*arguments)
        self.assertRegex(done.stdout, r"\nsample_new\n.*sensord.c:\d+\nsensor_poll\n")
        self.assertIn("near address 0", done.stderr)

    def test_addr2line_runs_once_and_without_a_shell(self):
        elf = self.write("$(touch x); a.elf", ELF.read_bytes())
        options = self.tool(
            "questions = sys.stdin.read().split()\n"
            "assert len(questions) == 2 and os.path.exists(sys.argv[-1].split('=', 1)[1])\n"
            "for question in questions:\n"
            "    print(question, '_Z1fi', 'C:/a.cc:7 (discriminator 2)', 'g', '??:?', sep='\\r\\n')"
        )
        done = self.heaptally("symbolize", "-fiC", "-e", elf, *options, "600", "700", "600")
        self.assertEqual(done.stdout, "f(int)\nC:/a.cc:7\ng\n??:?\n" * 3)

    def test_a_failing_addr2line_is_an_error(self):
        for body, cause in [
            ("sys.exit('cannot cope')", "cannot cope"),
            ("os.kill(os.getpid(), 9)", "tool-addr2line"),
            ("print('0x600\\nf\\na.c:1')", "no usable answer for 0x700"),
            ("print('usage: something else')", "no usable answer"),
        ]:
            with self.subTest(body):
                self.assert_fails(
                    3, [cause], "symbolize", "-e", ELF, *self.tool(body), "600", "700"
                )
        missing = "--symbolizer", "addr2line", "-p", "absent-"
        self.assert_fails(3, ["absent-addr2line"], "symbolize", "-e", ELF, *missing, "600")
