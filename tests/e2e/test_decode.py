"""`decode` passes a console through, and names its backtraces."""

import contextlib
import glob
import os
import re
import select
import signal
import subprocess
import time

from backtraces import addresses, dumpstack, stacks_in
from program import DEMO, HEAPTALLY, ProgramTest, warning_codes

ELF, LOG = DEMO / "cortex-m.elf", DEMO / "cortex-m-oom.log"
EIGHT = list(range(0x1000, 0x1010, 2))
ROW = "     7         176       40         412 0x20001a48"

# The text, each backtrace's line and frames, and whether damage is reported.
CASES = {
    "continued": (dumpstack(3, EIGHT) + dumpstack(3, [2]), [(1, EIGHT + [2])], False),
    "continued past other output": (
        dumpstack(3, EIGHT) + "wifi: up\n" + dumpstack(3, [2]),
        [(1, EIGHT + [2])],
        False,
    ),
    "another thread": (dumpstack(3, EIGHT) + dumpstack(4, [2]), [(1, EIGHT), (2, [2])], False),
    "a short line ends it": (dumpstack(3, [4]) + dumpstack(3, [2]), [(1, [4]), (2, [2])], False),
    "asked for twice": (
        dumpstack(3, EIGHT) + "nsh> dumpstack 3\n" + dumpstack(3, EIGHT),
        [(1, EIGHT), (3, EIGHT)],
        False,
    ),
    "indexed": (
        "[BackTrace| 2|0]:    0x2174aa     0x86fe\n[BackTrace| 2|1]:   0x21a7c8\n"
        "[BackTrace| 2|0]:    0x2174aa\n",
        [(1, [0x2174AA, 0x86FE, 0x21A7C8]), (3, [0x2174AA])],
        False,
    ),
    "with symbols": (
        "backtrace:\n[ 1.5] [ 3] [<0x10>] a+0xa/0x9c\n[ 1.6] [ 3] [<0x2000>] 0x2000\n"
        "backtrace:\n[ 3] [<0x30>] b+0x2/0x4\n",
        [(2, [0x10, 0x2000]), (5, [0x30])],
        False,
    ),
    "esp-idf crash": (
        "Backtrace:0x400e2886:0x3ffb4e200x400d59d0:0x3ffb4e40 |<-CORRUPTED\n",
        [(1, [0x400E2886, 0x400D59D0])],
        False,
    ),
    "esp-idf heap trace": (
        "92 bytes (@ 0x3fca2088) allocated CPU 0 ccount 0x05100000 caller 0x40376a10:0x42003c44:\n"
        "freed by 0x40376a20\n",
        [(1, [0x40376A10, 0x42003C44]), (2, [0x40376A20])],
        False,
    ),
    "coloured row": (f"\x1b[0m\0[ 1.5] {ROW} 0x00000010 \x1b[0m\r\r\n", [(1, [0x10])], False),
    "glued row": (f"{ROW}0x00000010 0x00000020\n", [(1, [0x10, 0x20])], False),
    "row without frames": (f"{ROW} \n", [], False),
    "other addresses": ("stack_dump: 0x6002e7d0: 00000000\nirq 5 0x10 0x20\n", [], False),
    "cut by other output": (f"{ROW} 0x00000010 0x0000wifi: up\n", [(1, [0x10])], True),
    "cut by the end": ("backtrace| 3: 0x00000010 0x0000002", [(1, [0x10])], True),
    "lost a digit": ("backtrace| 3: 0x00000010 0x0000020 0x00000030\n", [(1, [0x10])], True),
    "no line end": ("backtrace| 3: 0x00000010 0x00000020", [(1, [0x10, 0x20])], False),
}


def without_names(output):
    return re.sub(rb"(?m)^    #\d+ +0x\w+ .*\n", b"", output)


def has_written_to(process, folder):
    for link in glob.glob(f"/proc/{process.pid}/fd/*"):
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(link).startswith(str(folder.resolve())) and os.stat(link).st_size:
                return True
    return False


class DecodeTest(ProgramTest):
    def test_forms(self):
        for name, (text, expected, damaged) in CASES.items():
            with self.subTest(name):
                report = self.json("decode", stdin=text)
                found = [(b["line"], addresses(b["frames"])) for b in report["backtraces"]]
                self.assertEqual(found, expected)
                self.assertEqual(warning_codes(report), ["damaged-backtraces"] * damaged)

    def test_saved_forms(self):
        log = LOG.read_bytes()
        expected = self.json("decode", stdin=log)["backtraces"]
        self.assertGreater(len(expected), 10)
        for name, form in {
            "LF": log.replace(b"\r\n", b"\n"),
            "CR": log.replace(b"\r\n", b"\r"),
            "CR CR LF": log.replace(b"\r\n", b"\r\r\n"),
            "stamps": re.sub(rb"(?m)^", b"[16:20:11.097] ", log),
            "UTF-16": log.decode().encode("utf-16"),
            "UTF-16, no mark": log.decode().encode("utf-16-le"),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.json("decode", stdin=form)["backtraces"], expected)

    def test_names_end_as_their_line_does(self):
        def named(end):
            console = LOG.read_bytes().replace(b"\r\n", end)
            return self.heaptally("decode", "-e", ELF, stdin=console, text=False).stdout

        for end in b"\r", b"\r\n":
            with self.subTest(end):
                self.assertEqual(named(end), named(b"\n").replace(b"\n", end))

    def test_other_bytes_stay_as_they_are(self):
        junk = b"\xef\xbb\xbf" + bytes(range(256)) + b"x" * (2 << 20) + b"\n"
        console = junk + LOG.read_bytes() * 9 + b"nsh> "
        done = self.heaptally("decode", "-e", ELF, stdin=console, text=False)
        self.assertEqual(done.stderr, "")
        self.assertTrue(without_names(done.stdout) == console)
        self.assertEqual(done.stdout.count(b" cmd_dumpstack at "), 9)

    def test_names_stand_under_their_line(self):
        output = self.heaptally("decode", LOG, "-e", ELF).stdout
        self.assertRegex(
            output,
            r"backtrace\| 1: (0x\w+) .*\r\n    #0  \1 sched_dumpstack at \S+/task.c:\d+\r\n"
            r"    #1  0x\w+ cmd_dumpstack at ",
        )
        self.assertRegex(output, r"(#\d+ +0x\w+) sample_new \(inlined\) at .*\n    \1 sensor_poll ")

    def test_follows_a_live_console(self):
        def read_until(wanted):
            output = b""
            while wanted not in output:
                self.assertTrue(select.select([process.stdout], [], [], 60)[0], output)
                chunk = os.read(process.stdout.fileno(), 4096)
                self.assertTrue(chunk, output)
                output += chunk

        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen([HEAPTALLY, "decode", "-e", ELF], **pipes) as process:
            for bytes_so_far in b"A", b"nsh> ":
                process.stdin.write(bytes_so_far)
                read_until(bytes_so_far)
            process.stdin.write(dumpstack(1, stacks_in(LOG)[0]).encode())
            read_until(b" task_create at ")
            # The names must not come between a CR and its LF.
            process.stdin.write(dumpstack(2, stacks_in(LOG)[0]).rstrip().encode() + b"\r")
            read_until(b"\r")
            process.stdin.write(b"\n")
            read_until(b"\r\n    #1 ")
        self.assertEqual(process.returncode, 0)

    def test_ctrl_c_leaves_a_whole_file(self):
        path = self.scratch / "named.log"
        argv = [HEAPTALLY, "decode", "-e", ELF, "-o", path]
        with subprocess.Popen(argv, stdin=subprocess.PIPE, bufsize=0) as process:
            process.stdin.write(dumpstack(1, stacks_in(LOG)[0]).encode())
            # The draft has no name, so it is found among the open files.
            while not has_written_to(process, self.scratch):
                self.assertIsNone(process.poll())
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(60), 0)
        self.assertEqual(list(self.scratch.iterdir()), [path])
        self.assertIn(" task_create at ", path.read_text())

    def test_utf16(self):
        text = LOG.read_bytes().decode()
        wide = self.heaptally("decode", "-e", ELF, stdin=text.encode("utf-16"))
        self.assertEqual(wide.stdout, self.heaptally("decode", "-e", ELF, stdin=text).stdout)

    def test_without_an_elf(self):
        done = self.heaptally("decode", LOG, text=False)
        self.assertEqual(done.stdout, LOG.read_bytes())
        self.assertIn("[no-elf]", done.stderr)

    def test_wrong_elf_is_told_once(self):
        wrong = DEMO / "cortex-m-fixed.elf"
        done = self.heaptally("decode", "-e", wrong, stdin=LOG.read_bytes() * 9)
        self.assertEqual(done.stderr.count("[elf-mismatch]"), 1)

    def test_a_missing_image_is_told_once(self):
        rows = [dumpstack(1, stack) for stack in stacks_in(LOG)]
        for first in range(0x10000000, 0x10010000, 0x1000):
            rows += [dumpstack(2, range(first + i, first + i + 14, 2)) for i in range(0, 400, 16)]
            rows.append("." * 70000 + "\n")
        done = self.heaptally("decode", "-e", ELF, stdin="".join(rows))
        self.assertEqual(done.stderr.count("[frames-outside-elf]"), 1)

    def test_a_missing_tool_costs_no_bytes(self):
        console = "boot\n" + dumpstack(1, stacks_in(LOG)[0]) + "nsh> "
        tool = "--symbolizer", "addr2line", "-p", "absent-"
        done = self.heaptally("decode", "-e", ELF, *tool, stdin=console, status=3)
        self.assertEqual(done.stdout, console)
        self.assertIn("absent-addr2line", done.stderr)

    def test_output_file(self):
        path = self.scratch / "named.log"
        self.assertEqual(self.heaptally("decode", LOG, "-e", ELF, "-o", path).stdout, "")
        self.assertEqual(without_names(path.read_bytes()), LOG.read_bytes())
        self.assert_fails(2, ["overwrite"], "decode", path, "-o", path)
        self.assert_fails(3, ["cannot write"], "decode", LOG, "-e", ELF, "-o", "/dev/full")
