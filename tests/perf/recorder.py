"""The base of the tests that run perf record, which skips them where perf may not."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from program import ProgramTest


class RecorderTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.home = {"HOME": folder.name}
        if not shutil.which("perf"):
            raise unittest.SkipTest("perf is not installed")
        if refusal := cls.refusal("cpu-clock:u"):
            raise unittest.SkipTest(f"perf may not record here: {refusal}")

    @classmethod
    def refusal(cls, event):
        """What perf says if it cannot record the event; else None."""
        probe = ["perf", "record", "-N", "-e", event, "-o", cls.folder / "probe", "true"]
        done = subprocess.run(probe, capture_output=True, text=True)
        return f"exit {done.returncode}: {done.stderr}" if done.returncode else None
