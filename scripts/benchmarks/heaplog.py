"""Writes NuttX console logs of any size."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

HEADER = "   PID        Size Overhead    Sequence    Address Backtrace"
OVERHEAD = 48
SIZES = (64, 72, 88, 120, 176, 304, 560)
TASKS = 16


def make_stacks(count: int, addresses: Sequence[int], rng: random.Random) -> list[str]:
    """Distinct backtraces of eight frames, as a row prints them."""
    frames = [f"0x{address:08x} " for address in addresses]
    stacks: dict[str, None] = {}
    while len(stacks) < count:
        stacks["".join(rng.choices(frames, k=8))] = None
    return list(stacks)


def table(
    blocks: int, stacks: Sequence[str], shared: bool, base: int, rng: random.Random
) -> Iterator[str]:
    """Every stack is used. If they are shared, any task may allocate through any of them."""
    chosen = [block % len(stacks) for block in range(blocks)]
    sequences = list(range(2, blocks + 2))
    rng.shuffle(chosen)
    rng.shuffle(sequences)
    total = 0
    yield "Memdump task ALL"
    yield HEADER
    for stack, sequence, size in zip(chosen, sequences, rng.choices(SIZES, k=blocks)):
        pid = 1 + (rng.randrange(TASKS) if shared else stack % TASKS)
        address = base + total
        yield f"{pid:6}{size:12}{OVERHEAD:9}{sequence:12}{address:#11x} {stacks[stack]}"
        total += size
    yield "  Total Blks  Total Size"
    yield f"{blocks:12}{total:12}"


def write_log(
    path: Path,
    blocks: int,
    stacks: int,
    dumps: int = 1,
    addresses: Sequence[int] | None = None,
    syslog: bool = False,
    shared: bool = False,
    base: int = 0x20000000,
) -> Path:
    """The same heap, dumped several times. Frames are drawn from the addresses, if given."""
    rng = random.Random(1)
    backtraces = make_stacks(stacks, addresses or range(0x08000100, 0x08040000, 26), rng)
    microseconds = 100_000_000
    with open(path, "w", newline="") as log:
        for _ in range(dumps):
            log.write("nsh> memdump\r\n")
            for line in table(blocks, backtraces, shared, base, random.Random(2)):
                if syslog:
                    microseconds += 137
                    log.write(f"[{microseconds / 1e6:12.6f}] [ 3] [  INFO] ")
                log.write(line + "\r\n")
        log.write("nsh> ")
    return path
