"""What holds for every command: help, bad input, and output that is whole or not there."""

import json
import os
import pty
import random
import re
import resource
import shlex
import subprocess
import time

from program import DEMO, HEAPTALLY, ProgramTest
from tiny_log import packed, ps, used_dump

LOG, ELF = DEMO / "cortex-m.log", DEMO / "cortex-m.elf"


class CommandLineTest(ProgramTest):
    def test_every_command_has_help_with_examples_that_parse(self):
        commands = re.findall(r"^  ((?:perf )?[a-z]+)  ", self.heaptally("--help").stdout, re.M)
        self.assertIn("perf top", commands)
        for command in commands:
            text = self.heaptally(*command.split(), "--help").stdout
            examples = re.findall(r"^  heaptally (.*)", text.replace("\\\n", ""), re.M)
            self.assertTrue(examples, command)
            self.assertLessEqual(max(map(len, text.splitlines())), 80, command)
            for example in examples:
                words = shlex.split(example)
                after = len(command.split())
                self.heaptally(*words[:after], "--help", *words[after:])
        self.assertRegex(self.heaptally("--version").stdout, r"^heaptally \d+\.\d+\.\d+\n")

    def test_the_options_that_hold_everywhere(self):
        shared = "-p", "arm-none-eabi-", "-t", "cortex-m", "-j", 2, "--symbolizer", "dw", "--top", 1
        for command in "heap", "dumps", "leaks", "diff", "frag", "report", "decode":
            self.assertEqual(self.json(command, LOG, "-e", ELF, *shared)["warnings"], [], command)
        for command in "top", "buckets", "diff", "run", "hotspots", "heatmap":
            self.heaptally("perf", command, "-e", ELF, *shared, "--help")
        wrong = self.json("dumps", LOG, "-e", DEMO / "cortex-m-fixed.elf")
        self.assertEqual(wrong["warnings"][0]["code"], "elf-mismatch")

    def test_wrong_usage_is_exit_2_with_a_hint(self):
        for words, arguments in [
            (["did you mean 'heap'"], ["haep", LOG]),
            (["did you mean --format"], ["heap", LOG, "--fromat", "json"]),
            (["INPUT..."], ["heap"]),
            (["--top", "'x'"], ["heap", LOG, "--top", "x"]),
            (["--dump", "least is 1"], ["heap", LOG, "--dump", "0"]),
            (["no dump 99", "9 dumps"], ["heap", LOG, "--dump", "99"]),
            (["stack|site"], ["heap", LOG, "--by", "task"]),
            (["'pprof'", "json"], ["frag", LOG, "--format", "pprof"]),
            (["-e needs a value"], ["heap", LOG, "-e"]),
            (["-f"], ["-e", ELF]),
        ]:
            self.assert_fails(2, words, *arguments)

    def test_bad_input_is_one_line_and_exit_3(self):
        logs = {
            "No such file": self.scratch / "none.log",
            "directory": self.scratch,
            "empty": self.write("empty.log", ""),
            "binary": self.write("noise.log", random.Random(1).randbytes(9000)),
            "no heap dump": self.write("boot.log", "NuttShell (NSH)\nnsh> \n"),
            "ELF": ELF,
        }
        for command in ["heap"], ["dumps"], ["leaks"], ["frag"], ["diff"], ["-f"]:
            for cause, log in logs.items():
                self.assert_fails(3, [log, cause], *command, log)
        for elf in LOG, self.scratch, self.write("cut.elf", ELF.read_bytes()[:300]):
            self.assert_fails(3, [elf], "heap", LOG, "-e", elf)

    def test_the_ending_of_the_output_chooses_the_format(self):
        for name, start in ("a.json", "{"), ("a.CSV", "pid,"), ("a.md", "# "), ("a.out", "20,168"):
            self.heaptally("heap", LOG, "-o", self.scratch / name)
            self.assertTrue((self.scratch / name).read_text().startswith(start), name)

    def test_a_signal_leaves_no_half_written_file(self):
        log = self.write("a.log", used_dump(packed([(3, 64, 16 + i) for i in range(30000)])))
        path = self.scratch / "a.json"
        with subprocess.Popen([HEAPTALLY, "heap", log, "-o", path]) as process:
            while process.poll() is None and not self.has_begun(path):
                time.sleep(0.001)
            process.terminate()
        self.assertEqual(sorted(self.scratch.iterdir()), [path, log])
        self.assertEqual(json.loads(path.read_text())["total"]["blocks"], 30000)

    def has_begun(self, path):
        try:
            return any(draft.stat().st_size for draft in self.scratch.glob(f"{path.name}*"))
        except FileNotFoundError:
            return False  # The empty draft that tries the folder has just gone.

    def test_an_input_is_never_overwritten(self):
        log, elf = self.write("a.log", LOG.read_bytes()), self.write("a.elf", ELF.read_bytes())
        (self.scratch / "link").symlink_to(log)
        self.assert_fails(2, ["overwrite"], "heap", log, "-o", self.scratch / "link")
        self.assert_fails(2, ["overwrite"], "heap", log, "-e", f"{elf}@0", "-o", elf)
        self.assert_fails(2, ["overwrite"], "-f", log, "-o", log)
        self.assertEqual((log.read_bytes(), elf.read_bytes()), (LOG.read_bytes(), ELF.read_bytes()))

    def test_a_full_disk_leaves_the_old_file_and_nothing_else(self):
        out = self.write("out.json", "old")

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        self.assert_fails(3, ["cannot write", out], "heap", LOG, "-o", out, preexec_fn=limit)
        self.assertEqual((out.read_text(), os.listdir(self.scratch)), ("old", ["out.json"]))
        self.assert_fails(3, ["No space left"], "heap", LOG, "-o", "/dev/full")
        self.assert_fails(3, ["No such file"], "heap", LOG, "-o", self.scratch / "a/b")
        with open("/dev/full", "w") as full:
            streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
            self.assert_fails(3, ["standard output", "No space left"], "heap", LOG, **streams)

    def test_a_closed_pipe_ends_quietly(self):
        reader, writer = os.pipe()
        os.close(reader)
        done = self.heaptally(
            "heap", LOG, capture_output=False, stdout=writer, stderr=subprocess.PIPE
        )
        os.close(writer)
        self.assertEqual(done.stderr, "")

    def on_terminal(self, log, **environment):
        ours, theirs = pty.openpty()
        env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
        with subprocess.Popen([HEAPTALLY, "heap", log], stdout=theirs, env=env), open(
            ours, "rb", 0
        ) as screen:
            os.close(theirs)
            shown = b""
            try:
                while part := screen.read(4096):
                    shown += part
            except OSError:
                pass
        return shown

    def test_colour_is_ours_alone_and_only_on_a_terminal(self):
        log = self.write("a.log", ps({3: "a\x07\x08b\u009b2J"}) + used_dump(packed([(3, 64)])))
        self.assertIn(b"\x1b[1m64 bytes", self.on_terminal(log))
        plain = self.on_terminal(log, NO_COLOR="1").decode()
        self.assertIn("64 bytes", plain)
        self.assertNotRegex(plain, "[\x00-\x09\x0e-\x1f\x7f-\x9f]")
