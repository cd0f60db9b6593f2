"""Following blocks through a soak log, against only summing them."""

import random
from pathlib import Path

from .harness import HEAPTALLY, Bench, Command
from .heaplog import make_stacks, table, write_log

DUMPS = 100
BLOCKS = 10_000
STACKS = 2_000


def write_restless_log(path: Path) -> Path:
    """The worst case: no block lasts from one dump to the next, and any task uses any stack."""
    rng = random.Random(1)
    stacks = make_stacks(STACKS, range(0x08000100, 0x08040000, 26), rng)
    with open(path, "w") as log:
        for _ in range(DUMPS):
            lines = table(BLOCKS, stacks, True, 0x20000000, rng)
            log.write("\n".join(["nsh> memdump", *lines, ""]))
    return path


def run(bench: Bench) -> None:
    for what, log in (
        ("steady heap", write_log(bench.scratch / "steady.log", BLOCKS, STACKS, DUMPS)),
        ("restless heap", write_restless_log(bench.scratch / "restless.log")),
    ):
        leaks = Command([HEAPTALLY, "leaks", log])
        ours, summing = bench.seconds(leaks, Command([HEAPTALLY, "heap", log]))
        size = f"{DUMPS} dumps of {BLOCKS:,} blocks"
        detail = f"{ours:.2f} s and {summing:.2f} s, {size}"
        bench.report(f"leaks / heap, {what}", ours / summing, detail, at_most=3)
        bench.report(f"leaks peak MiB, {what}", bench.peak_mib(leaks), size, at_most=64)
