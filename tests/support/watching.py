"""A running `heaptally watch`, and a board for it to talk to."""

import json
import os
import re
import select
import signal
import subprocess
import threading
import time

from program import DEMO, HEAPTALLY, ROOT, ProgramTest

PATIENCE_SECONDS = 60
PROMPT = b"nsh> \x1b[K"


def recorded_answers(command):
    """What the demo firmware printed each time it was given a command."""
    parts = (DEMO / "cortex-m.log").read_bytes().split(PROMPT)
    echo = command + b"\r\n"
    return [part[len(echo) :] for part in parts if part.startswith(echo)]


class Board:
    """Plays the demo firmware's log back, as a shell that echoes what it is sent."""

    def __init__(self):
        self.commands = []
        self.sent = b""
        self.mute = False
        self.answers = {}
        self.reset()

    def reset(self):
        self.answers = {name: recorded_answers(name) for name in (b"ps", b"memdump")}

    def answer(self, command):
        waiting = self.answers.get(command)
        return waiting.pop(0) if waiting else b"nsh: %s: command not found\r\n" % command

    def serve(self, descriptor):
        """Returns when the line is lost, or when answer() gives None."""
        line = b""
        try:
            while byte := os.read(descriptor, 1):
                if self.mute:
                    continue
                if byte not in b"\r\n":
                    line += byte
                    self.write(descriptor, byte)
                    continue
                if not line:
                    self.write(descriptor, b"\r\n" + PROMPT)
                    continue
                self.commands.append(line + byte)
                answer, line = self.answer(line), b""
                if answer is None:
                    return
                self.write(descriptor, b"\r\n" + answer + PROMPT)
        except OSError:
            pass

    def write(self, descriptor, data):
        self.sent += data
        while data:
            data = data[os.write(descriptor, data) :]


def in_background(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


class WatchTest(ProgramTest):
    def start(self, *arguments, elf=DEMO / "cortex-m.elf", progress=None, **options):
        """Starts a watch with a log and a JSON report. Its progress is a pipe unless given."""
        self.elf = elf
        self.log = self.scratch / "console.log"
        self.progress = b""
        command = [HEAPTALLY, "watch", "-e", elf, "--log", self.log, "--format", "json"]
        defaults = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "cwd": ROOT}
        self.process = subprocess.Popen(
            list(map(str, [*command, *arguments])), stdout=subprocess.PIPE, **defaults | options
        )
        self.addCleanup(self.stop, self.process)
        self.progress_descriptor = progress or self.process.stderr.fileno()

    def stop(self, process):
        with process:
            process.terminate()

    def wait_for(self, pattern):
        """Reads the progress up to the next match."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(pattern.encode(), self.progress)):
            left = max(deadline - time.monotonic(), 0)
            ready = select.select([self.progress_descriptor], [], [], left)[0]
            more = os.read(self.progress_descriptor, 65536) if ready and left else b""
            self.assertTrue(more, f"no {pattern!r} in {self.progress[-2000:]}")
            self.progress += more
        self.progress = self.progress[found.end() :]

    def finish(self, status=0, interrupt=False):
        """Waits for the report, and checks that it is the one that `leaks` gives for the log."""
        if interrupt:
            self.process.send_signal(signal.SIGINT)
        output, rest = self.process.communicate(timeout=PATIENCE_SECONDS)
        self.progress += rest or b""
        self.assertEqual(self.process.returncode, status, self.progress)
        report = json.loads(output)
        self.assertEqual(report, self.json("leaks", self.log, "-e", self.elf))
        return report

    def assert_logged(self, board):
        """The watch may end before all of the last prompt has come."""
        self.assertEqual(self.log.read_bytes().rstrip(PROMPT), board.sent.rstrip(PROMPT))

    def assert_planted(self, report, *more):
        planted = {"sample_new", "packet_encode", "topic_subscribe", "journal_append"}
        self.assertEqual(
            {suspect["site"] for suspect in report["suspects"]},
            {*planted, "calibration_refresh", *more},
        )
