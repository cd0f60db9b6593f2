"""No command harms a file that it was not asked to replace, or leaves one of its own behind."""

import gzip
import signal
import subprocess

from program import DEMO, FIXTURES, HEAPTALLY, ProgramTest

LOG = DEMO / "cortex-m-fixed.log"
RENEW = "check", LOG, "--no-leaks", "--write-baseline"


class UserFilesTest(ProgramTest):
    def test_write_baseline_spares_other_files(self):
        quoted = b"$ cat heap.baseline\nformat = heaptally baseline 1\n"
        for content in (LOG.read_bytes(), quoted, b"# notes\n", gzip.compress(b"nsh> ps\n")):
            path = self.write("other", content)
            self.assert_fails(2, [path, "no baseline", "not replaced"], *RENEW, path)
            self.assertEqual(path.read_bytes(), content)

    def test_write_baseline_renews_a_baseline(self):
        old = "# ours\r\nformat=heaptally baseline 1\r\n<<<<<<< HEAD\r\nheap = 1 byte, 1 block\r\n"
        for content in (b"", old.encode(), old.encode("utf-16")):
            path = self.write("heap.baseline", content)
            path.chmod(0o640)
            self.heaptally(*RENEW, path)
            self.assertIn("heap = 13216 bytes", path.read_text())
            self.assertEqual(path.stat().st_mode & 0o777, 0o640)

    def test_no_output_replaces_an_input(self):
        path = self.write("ram", "bytes")
        for operand in (path, f"{path}@0x2000", f"a@0x1000,{path}@0x2000,b@0x3000"):
            self.assert_fails(2, ["overwrite", path], "heap", operand, "-o", path)

    def test_a_filter_does_not_append_to_its_input(self):
        path = self.write("a.log", LOG.read_bytes())
        elf = "-e", FIXTURES / "demo/cortex-m.elf"
        for arguments in (["decode", path], ["decode"], ["symbolize", *elf]):
            with path.open("rb") as source, path.open("ab") as sink:
                streams = {"stdin": source, "stdout": sink, "stderr": subprocess.PIPE}
                done = subprocess.run([HEAPTALLY, *arguments], timeout=10, **streams)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertEqual(path.read_bytes(), LOG.read_bytes())

    def test_a_signal_leaves_no_file(self):
        for number in (signal.SIGHUP, signal.SIGKILL):
            command = [HEAPTALLY, "decode", "-o", self.scratch / "out.txt"]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
                child.stdin.write(b"nsh> \n")
                child.stdin.flush()
                # This warning comes once the output is open.
                self.assertIn(b"ELF", child.stderr.readline())
                child.send_signal(number)
            self.assertEqual(list(self.scratch.iterdir()), [])
