"""Builds and records split.c, whose split of work is known."""

import os
import re
import subprocess
from pathlib import Path

from recorder import RecorderTest

SOURCE = Path(__file__).with_name("split.c")
SHARES = {"hot_a": 60, "hot_b": 30, "hot_c": 10}
# Points by which a share of about a thousand samples may be off.
SLACK = 7
LINKS = {
    "ld": ["-fuse-ld=bfd", "-pie"],
    "ld-fixed": ["-fuse-ld=bfd", "-no-pie"],
    "lld": ["-fuse-ld=lld", "-pie"],
    "lld-fixed": ["-fuse-ld=lld", "-no-pie"],
}
# These keep the functions in the source's order, with their names, and their calls as calls.
FLAGS = ["-O2", "-g", "-pthread", "-fPIE", "-ffunction-sections", "-fno-toplevel-reorder"]
FLAGS += ["-fno-ipa-cp", "-fno-ipa-icf", "-fno-optimize-sibling-calls"]


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def functions_of(program):
    """The addresses of each function, as nm has them."""
    rows = re.findall(r"^(\w+) (\w+) [tT] (\w+)$", output_of("nm", "-S", program), re.M)
    return {name: range(int(at, 16), int(at, 16) + int(size, 16)) for at, size, name in rows}


class SplitTest(RecorderTest):
    @classmethod
    def build(cls, name, *flags):
        output_of("gcc", *FLAGS, *flags, SOURCE, "-o", cls.folder / name)
        return cls.folder / name

    @classmethod
    def record(cls, name, command, *options):
        path = cls.folder / f"{name}.data"
        options = options if "-e" in options else ("-e", "cpu-clock:u", *options)
        output_of("perf", "record", "-N", "-F", "1999", *options, "-o", path, "--", *command)
        return path

    def heaptally(self, *arguments, env=None, **options):
        """Keeps perf's build-id cache out of the real home."""
        return super().heaptally(*arguments, env={**self.home, **(env or {})}, **options)

    def environment(self, **more):
        return {**os.environ, **self.home, **more}
