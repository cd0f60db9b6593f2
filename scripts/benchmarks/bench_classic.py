"""The classic mode against NuttX's parsememdump.py, on frames that lie in a real ELF."""

import random
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import HEAPTALLY, Bench, Command
from benchmarks.heaplog import write_log

BLOCKS, STACKS = 20_000, 4_000


def return_addresses(elf: Path) -> list[int]:
    """The instruction after each call, as an unwinder would print it."""
    command = ["objdump", "-d", "-j", ".text", "--no-show-raw-insn", str(elf)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    pairs = zip(lines, lines[1:])
    return [int(after.split(":")[0], 16) for at, after in pairs if "\tcall " in at and ":" in after]


def compare(bench: Bench, script: Path, elf: Path, frames: int, code_kb: int) -> None:
    calls = return_addresses(elf)
    calls = [address for address in calls if address < calls[0] + 1000 * code_kb]
    addresses = random.Random(1).sample(calls, frames)
    # The script drops any row whose block address has all eight digits.
    log = write_log(bench.scratch / "heap.log", BLOCKS, STACKS, addresses=addresses, base=0x1000000)
    outputs = [bench.scratch / "ours.txt", bench.scratch / "theirs.txt"]
    flags = ["-f", str(log), "-e", str(elf), "-p", "", "-o"]
    ours, theirs = bench.seconds(
        Command([HEAPTALLY, *flags, outputs[0]]),
        Command([sys.executable, script, *flags, outputs[1]], most_runs=1),
    )
    totals = [[line for line in path.open() if line.startswith("all used")] for path in outputs]
    if not totals[0] or totals[0] != totals[1]:
        raise RuntimeError(f"the two did not read the same blocks: {totals}")
    bench.report(
        f"parsememdump.py / classic mode, {frames:,} frames in {code_kb:,} KB of code",
        theirs / ours,
        f"{theirs:.2f} s against {ours:.3f} s; {BLOCKS:,} blocks in {STACKS:,} stacks",
        at_least=100,
    )


def run(bench: Bench) -> None:
    if script := bench.peer("parsememdump.py"):
        python = Path("/usr/bin/python3.11d")
        compare(bench, script, python, 5000, 2700)
        compare(bench, script, python, 4000, 400)
