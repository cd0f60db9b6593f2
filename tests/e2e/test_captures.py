"""The captures of real NuttX in fixtures/."""

from captures import CaptureChecks
from program import FIXTURES, ProgramTest


class Captures(CaptureChecks, ProgramTest):
    FOLDER = FIXTURES / "nuttx"
    COUNT = 7
