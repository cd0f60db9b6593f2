"""A live target: whatever happens, it is left as it was found."""

import json
import re
import signal
import socket
import struct
import subprocess
import threading

from images import EARLY, ELF, Image
from program import DEMO, HEAPTALLY, ProgramTest, warning_codes
from stub import Stub

BYTES = 2136


def locked():
    """An image of a halt inside the allocator. The heap's lock comes just before its size."""
    image = Image(EARLY)
    image.patch(image.start + image.ram.index(struct.pack("<II", 1, 8192)), b"\0")
    return image


class Terse(Stub):
    """Small packets, short and run-length coded answers, console output, and a noisy line."""

    packet_bytes = 0x80

    def read(self, address, size):
        self.send("O6869")
        text = super().read(address, min(size, 48))
        return re.sub("0{11}", "0*'", text)

    def send(self, text, error=0):
        garble = len(self.requests) % 50 == 0 and text != getattr(self, "last", None)
        super().send(text, error=garble and not text.startswith("O"))


class Slow(Stub):
    """Waits in its third read until the test lets it go on."""

    def __init__(self, *images):
        self.reading, self.go_on, self.reads = threading.Event(), threading.Event(), 0
        super().__init__(*images)

    def read(self, address, size):
        self.reads += 1
        if self.reads == 3:
            self.reading.set()
            self.go_on.wait(60)
        return super().read(address, size)


class StubTest(ProgramTest):
    def serve(self, *images, kind=Stub):
        self.stub = kind(*images or [Image()])
        self.addCleanup(self.stub.close)
        return self.stub.name

    def assert_left(self, running=True):
        self.assertTrue(self.stub.idle.wait(60))
        self.assertEqual(self.stub.running, running)
        self.assertLessEqual({request[0] for request in self.stub.requests}, set("q?gmc"))

    def test_one_halt_and_only_reads(self):
        for kind in Stub, Terse:
            report = self.json("heap", self.serve(kind=kind), "-e", ELF)
            self.assertEqual((report["total"]["bytes"], self.stub.halts), (BYTES, 1))
            self.assert_left()

    def test_a_target_at_a_breakpoint_stays_there(self):
        name = self.serve()
        self.stub.running, self.stub.stop_reply = False, "T05hwbreak:;"
        self.assertEqual(self.json("heap", name, "-e", ELF)["total"]["bytes"], BYTES)
        self.assert_left(running=False)

    def test_it_runs_again_after_an_error(self):
        self.assert_fails(3, ["allocators"], "heap", self.serve(), "-e", DEMO / "cortex-m.elf")
        self.assert_left()
        empty = Image()
        empty.ram.clear()
        self.assert_fails(3, ["lacks the heap"], "heap", self.serve(empty), "-e", ELF)
        self.assert_left()

    def test_wrong_usage_does_not_touch_the_target(self):
        name = self.serve()
        for status, words, options in [
            (2, ["-e"], []),
            (2, ["--region"], ["-e", ELF, "--region", "x"]),
            (2, ["--allocator"], ["-e", ELF, "--allocator", "x"]),
            (2, ["--save"], ["-e", ELF, "--save", "-"]),
            (3, ["No such file"], ["-e", ELF, "--save", self.scratch / "a/b"]),
        ]:
            self.assert_fails(status, words, "heap", name, *options)
        self.assert_fails(2, ["--send"], "watch", name, "-e", ELF, "--send", "ps")
        self.assertEqual(self.stub.halts, 0)

    def test_it_runs_again_after_a_signal(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            command = [HEAPTALLY, "leaks", self.serve(kind=Slow), "-e", ELF]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                self.assertTrue(self.stub.reading.wait(60))
                process.send_signal(number)
                self.stub.go_on.set()
                self.assertEqual((process.stdout.read(), process.wait()), (b"", -number))
            self.assert_left()

    def test_a_halt_inside_the_allocator_is_tried_again(self):
        report = self.json("heap", self.serve(locked(), locked(), Image()), "-e", ELF)
        self.assertEqual((report["total"]["bytes"], report["warnings"]), (BYTES, []))
        self.assertEqual(self.stub.halts, 3)
        self.assert_left()

    def test_an_allocator_that_never_returns_is_said(self):
        report = self.json("verify", self.serve(locked()), "-e", ELF, status=4)
        self.assertEqual(warning_codes(report), ["allocator-busy"])
        self.assert_left()

    def test_a_stub_that_goes_away(self):
        name = self.serve()
        self.stub.read = lambda *_: self.stub.client.shutdown(socket.SHUT_RDWR)
        self.assert_fails(3, [name, "closed", "may still be halted"], "heap", name, "-e", ELF)

    def test_no_stub(self):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            name = f"gdb:127.0.0.1:{unused.getsockname()[1]}"
            self.assert_fails(3, [name, "refused"], "heap", name, "-e", ELF)

    def test_watch_takes_a_series(self):
        name, saved = self.serve(Image(EARLY), locked(), Image()), self.scratch / "last.core"
        report = self.json("watch", name, "-e", ELF, "--every", 0, "--count", 2, "--save", saved)
        self.assertEqual(sum(suspect["blocks"] for suspect in report["suspects"]), 20)
        self.assertEqual(self.stub.halts, 3)
        self.assert_left()
        self.assertEqual(self.json("heap", saved, "-e", ELF)["total"]["bytes"], BYTES)

    def test_ctrl_c_ends_a_watch_with_its_report(self):
        command = [HEAPTALLY, "watch", self.serve(), "-e", ELF, "--format", "json"]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            self.assertTrue(any(b"dump 1" in line for line in process.stderr))
            process.send_signal(signal.SIGINT)
            report = json.loads(process.communicate()[0])
        self.assertEqual((process.returncode, len(report["suspects"])), (0, 2))
        self.assert_left()
