"""Every capture of real NuttX."""

from captures import CaptureChecks
from program import SHARED_LOGS, ProgramTest


class Captures(CaptureChecks, ProgramTest):
    FOLDER = SHARED_LOGS / "nuttx"
    COUNT = 18
