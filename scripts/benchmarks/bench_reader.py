"""The console reader: its speed against `wc -l`, and how time and memory grow."""

from pathlib import Path

from benchmarks.harness import HEAPTALLY, Bench, Command
from benchmarks.heaplog import write_log


def heap(log: Path) -> Command:
    return Command([HEAPTALLY, "heap", log])


def against_wc(bench: Bench) -> None:
    for what, syslog, shared in (
        ("bare rows", False, False),
        ("behind syslog prefixes", True, False),
        ("16 tasks sharing every stack", False, True),
    ):
        log = write_log(bench.scratch / "million.log", 10**6, 5000, syslog=syslog, shared=shared)
        count, ours = bench.seconds(Command(["wc", "-l", log]), heap(log))
        bench.report(
            f"heap / wc -l, a million blocks in 5,000 stacks, {what}",
            ours / count,
            f"{ours:.3f} s against {count:.3f} s",
            at_most=3,
        )
        log.unlink()


def memory_by_dumps(bench: Bench) -> None:
    one, ten, thirty = (
        bench.peak_mib(heap(write_log(bench.scratch / "dumps.log", 100_000, 5000, dumps)))
        for dumps in (1, 10, 30)
    )
    bench.report("peak MiB, ten dumps of 100,000 blocks", ten, f"one: {one:.1f}", at_most=64)
    bench.report(
        "peak memory, ten dumps / one", ten / one, f"thirty: {thirty:.1f} MiB", at_most=1.05
    )


def growth(bench: Bench) -> None:
    for what, blocks, distinct in ("5,000 stacks", 10**6, False), (
        "distinct stacks",
        10**5,
        True,
    ):
        small, large = (
            write_log(bench.scratch / f"{size}.log", size, size if distinct else 5000)
            for size in (blocks, 10 * blocks)
        )
        short, long = bench.seconds(heap(small), heap(large))
        little, much = bench.peak_mib(heap(small)), bench.peak_mib(heap(large))
        what = f"ten times {blocks:,} blocks in {what}"
        # A table that outgrows the caches costs more for each entry, but no more than that.
        bench.report(
            f"time, {what}", long / short, f"{long:.2f} s against {short:.2f} s", at_most=15
        )
        bench.report(
            f"memory, {what}", much / little, f"{much:.0f} MiB against {little:.0f}", at_most=10
        )
        small.unlink()
        large.unlink()


def run(bench: Bench) -> None:
    against_wc(bench)
    memory_by_dumps(bench)
    growth(bench)
