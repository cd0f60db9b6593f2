"""The classic mode against NuttX's parsememdump.py, on frames that lie in a real ELF."""

import random
import subprocess
import sys

from benchmarks.harness import HEAPTALLY, Bench, Command
from benchmarks.heaplog import write_log

ELF = "/usr/bin/python3.11d"
BLOCKS, STACKS, ADDRESSES = 20_000, 4_000, 5_000


def return_addresses() -> list[int]:
    """The instruction after each call, as an unwinder would print it."""
    command = ["objdump", "-d", "-j", ".text", "--no-show-raw-insn", ELF]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    pairs = zip(lines, lines[1:])
    return [int(after.split(":")[0], 16) for at, after in pairs if "\tcall " in at and ":" in after]


def run(bench: Bench) -> None:
    script = bench.peer("parsememdump.py")
    if not script:
        return
    addresses = random.Random(1).sample(return_addresses(), ADDRESSES)
    # The script drops any row whose block address has all eight digits.
    log = write_log(bench.scratch / "heap.log", BLOCKS, STACKS, addresses=addresses, base=0x1000000)
    outputs = [bench.scratch / "ours.txt", bench.scratch / "theirs.txt"]
    flags = ["-f", str(log), "-e", ELF, "-p", "", "-o"]
    ours, theirs = bench.seconds(
        Command([HEAPTALLY, *flags, outputs[0]]),
        Command([sys.executable, script, *flags, outputs[1]], most_runs=1),
    )
    totals = [[line for line in path.open() if line.startswith("all used")] for path in outputs]
    if not totals[0] or totals[0] != totals[1]:
        raise RuntimeError(f"the two did not read the same blocks: {totals}")
    detail = f"{theirs:.2f} s against {ours:.3f} s; {BLOCKS:,} blocks in {STACKS:,} stacks"
    bench.report("parsememdump.py / classic mode", theirs / ours, detail, at_least=100)
