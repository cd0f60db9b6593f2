"""Logs made from backtraces, for the tests of what frames point at."""

import re


def memdump(stacks):
    """A whole NuttX dump with one block for each list of frames."""
    lines = ["Memdump task ALL", "   PID        Size Overhead    Sequence    Address Backtrace"]
    digits = 16 if any(frame >> 32 for stack in stacks for frame in stack) else 8
    for number, stack in enumerate(stacks):
        address = hex(0x20000000 + 64 * number).rjust(digits + 3)
        frames = "".join(f"0x{frame:0{digits}x} " for frame in stack)
        lines.append(f"{1:6}{64:12}{48:9}{number:12}{address} {frames}")
    lines += ["  Total Blks  Total Size", f"{len(stacks):12}{64 * len(stacks):12}"]
    return "\n".join(lines) + "\n"


def dumpstack(thread, frames):
    return f"backtrace|{thread:2}:" + "".join(f" 0x{frame:08x}" for frame in frames) + "\n"


def stacks_in(log):
    """The distinct backtraces of the rows of a 32-bit log."""
    rows = re.findall(r"\d 0x\w+((?: 0x\w{8})+)", log.read_text())
    return [[int(word, 16) for word in row.split()] for row in dict.fromkeys(rows)]


def addresses(frames):
    """The printed addresses among the frames of a JSON report."""
    return [int(frame["address"], 16) for frame in frames if not frame["inlined"]]
