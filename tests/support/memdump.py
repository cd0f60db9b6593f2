"""Prints heaps as NuttX does, for tests of the console reader."""

from dataclasses import dataclass, replace

TITLE = "Memdump task ALL"
OLD_TITLE = "Dump all used memory node info:"
BANNER = "NuttShell (NSH) NuttX-12.9.0"
OVERHEAD = 48
WIDTHS = {"PID": 6, "Size": 12, "Overhead": 9, "Sequence": 12}
LAYOUTS = {
    "A": ["Size"],
    "B": ["Size", "Overhead"],
    "C": ["PID", "Size"],
    "D": ["PID", "Size", "Sequence"],
    "E": ["PID", "Size", "Overhead", "Sequence"],
    "F": ["PID", "Size", "Overhead"],
}


@dataclass(frozen=True)
class Block:
    pid: int
    size: int
    sequence: int
    address: int
    frames: tuple = ()
    overhead: int = OVERHEAD


def row(block, layout="E", digits=8, blank_after=True):
    values = {
        "PID": block.pid,
        "Size": block.size,
        "Overhead": block.overhead,
        "Sequence": block.sequence,
    }
    text = "".join(f"{values[column]:{WIDTHS[column]}}" for column in LAYOUTS[layout])
    text += f"{block.address:#{digits + 3}x}"
    if "PID" not in LAYOUTS[layout]:
        return text
    return text + "".join(f" 0x{frame:0{digits}x}" for frame in block.frames) + " " * blank_after


def table(blocks, title=TITLE, layout="E", digits=8, blank_after=True):
    header = "".join(f"{column:>{WIDTHS[column]}}" for column in LAYOUTS[layout])
    header += f"{'Address':>{digits + 3}}" + " Backtrace" * ("PID" in LAYOUTS[layout])
    return [
        *([title] if title else []),
        header,
        *(row(block, layout, digits, blank_after) for block in blocks),
        "  Total Blks  Total Size",
        f"{len(blocks):12}{sum(block.size for block in blocks):12}",
    ]


def heap(count=12, base=0x20000000, first_sequence=10, guards=True):
    """Blocks of three tasks in address order."""
    blocks = [
        Block(
            2 + i % 3,
            64 + 8 * (i % 5),
            first_sequence + i,
            base + 0x100 * (i + 1),
            (0x08000100, 0x08001000 + 4 * (i % 4), 0x08002000),
        )
        for i in range(count)
    ]
    guard = Block(0, OVERHEAD, 0, base + OVERHEAD)
    last_guard = replace(guard, sequence=1, address=base + 0x100000)
    return [guard, *blocks, last_guard] if guards else blocks


def free(*heaps):
    """The output of `free` for heaps given as (name, blocks in use)."""
    return [
        "      total       used       free    maxused    maxfree  nused  nfree name",
        *(
            f"{65536:11}{4096:11}{61440:11}{5000:11}{60000:11}{n:7}{2:7} {name}"
            for name, n in heaps
        ),
    ]


def stamped(seconds, lines):
    return [f"[{seconds:12.6f}] {line}" for line in lines]


def text(*parts):
    """A log from lines and lists of lines."""
    lines = [line for part in parts for line in ([part] if isinstance(part, str) else part)]
    return "".join(line + "\r\n" for line in lines)
