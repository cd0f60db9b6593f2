"""The base of the tests that run the program as a user does."""

import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEAPTALLY = Path(os.environ.get("HEAPTALLY", ROOT / "build/heaptally"))
FIXTURES = ROOT / "fixtures"
DEMO = FIXTURES / "demo"
SHARED_LOGS = ROOT.parent / "shared/logs"

# A background job or nohup ignores these, and so would the program under test. A handler, unlike
# "ignore", is not inherited.
for number in signal.SIGINT, signal.SIGHUP:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def built_with(option):
    """Whether a Kconfig option, such as ZSTD, is on in the build under test."""
    return f"#define CONFIG_{option} 1" in (HEAPTALLY.parent / "gen/config.h").read_text()


def warning_codes(report):
    return [warning["code"] for warning in report["warnings"]]


def keep_report(arguments, printed):
    """Leaves each JSON report in the folder that KEEP_REPORTS names, for scripts/check-schema."""
    folder = os.environ.get("KEEP_REPORTS")
    if folder and isinstance(printed, str) and printed.startswith('{\n  "schema"'):
        command = "-".join(arguments[: 2 if arguments[0] == "perf" else 1])
        handle, _ = tempfile.mkstemp(".json", f"{command}.", folder)
        with open(handle, "w") as kept:
            kept.write(printed)


class ProgramTest(unittest.TestCase):
    maxDiff = 4000

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def write(self, name, content):
        path = self.scratch / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def heaptally(self, *arguments, status=0, stdin=b"", env=None, text=True, **options):
        """Runs the program at the top of the tree, and checks its exit code."""
        done = subprocess.run(
            [HEAPTALLY, *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env={**os.environ, **(env or {})},
            **{"cwd": ROOT, "capture_output": True, "timeout": 300, **options},
        )
        done.stderr = done.stderr.decode()
        if text and done.stdout is not None:
            done.stdout = done.stdout.decode()
        self.assertEqual(done.returncode, status, f"{arguments}: {done.stderr}")
        keep_report(arguments, done.stdout)
        return done

    def json(self, *arguments, **options):
        return json.loads(self.heaptally(*arguments, "--format", "json", **options).stdout)

    def assert_fails(self, status, words, *arguments, **options):
        """Checks for no report, and one line of error that holds all the words."""
        done = self.heaptally(*arguments, status=status, **options)
        self.assertFalse(done.stdout)
        self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
        for word in words:
            self.assertIn(str(word), done.stderr)

    def assert_golden(self, name, text):
        """Compares with tests/golden/NAME, which UPDATE_GOLDEN=1 rewrites first."""
        path = ROOT / "tests/golden" / name
        if os.environ.get("UPDATE_GOLDEN"):
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        self.assertEqual(text, path.read_text())
