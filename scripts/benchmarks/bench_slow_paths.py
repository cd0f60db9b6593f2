"""Inputs on which a careless step would cost far more than the job needs."""

import subprocess
from pathlib import Path

from benchmarks.harness import HEAPTALLY, ROOT, Bench, Command
from benchmarks.heaplog import HEADER, write_log

DEMO = ROOT / "fixtures/demo"
PS = "  PID GROUP PRI POLICY   TYPE    NPX STATE    EVENT     SIGMASK            STACK COMMAND"
CHATTER = (
    "wifi: rssi -61 dBm on channel 6",
    "bme280: 1013.2 hPa, 21.4 C",
    "  dhcp: lease 86400 s",
    "12 frames sent, 0 dropped",
    "",
)


def mib_per_second(log: Path, seconds: float) -> float:
    return log.stat().st_size / 2**20 / seconds


def other_lines(bench: Bench) -> None:
    """Both against the same other lines, when they stand outside a table."""
    decoded, chatty, outside = (bench.scratch / name for name in ("decoded", "chatty", "outside"))
    once = subprocess.run(
        [HEAPTALLY, "decode", DEMO / "cortex-m.log", "-e", DEMO / "cortex-m.elf"],
        capture_output=True,
        check=True,
    )
    decoded.write_bytes(once.stdout * 50)
    rows = write_log(chatty, 30_000, 500).read_text().splitlines(keepends=True)
    between = "".join(f"{line}\n" for line in CHATTER) * 2
    chatty.write_text("".join(rows[:3] + [row + between for row in rows[3:-3]] + rows[-3:]))
    outside.write_text(between * len(rows) + "".join(rows))
    logs = outside, decoded, chatty
    times = bench.seconds(*(Command([HEAPTALLY, "heap", log]) for log in logs))
    usual, *speeds = map(mib_per_second, logs, times)
    for what, speed in zip(("decode's output", "ten other lines between rows"), speeds):
        bench.report(
            f"cost per byte, {what} / other lines outside a table",
            usual / speed,
            f"{speed:.1f} MiB/s against {usual:.1f}",
            at_most=4,
        )


def write_tasks(path: Path, tasks: int, leaking: bool) -> Path:
    """Five dumps. Each task has a stack, and a backtrace of its own that holds or leaks a block."""
    with open(path, "w") as log:
        for dump in range(5):
            print("nsh> ps", PS, sep="\n", file=log)
            for pid in range(tasks):
                state = "100 RR       Task      - Waiting  Semaphore"
                print(f"{pid:5} {pid:5} {state} {0:016} 0002008 worker", file=log)
            print("nsh> memdump", "Memdump task ALL", HEADER, sep="\n", file=log)
            blocks = tasks * (1 + dump * leaking)
            for block in range(blocks):
                pid = block % tasks
                frames = f"0x08000100 0x{0x8001000 + 4 * pid:08x} "
                address = 0x20000000 + 64 * block
                print(
                    f"{pid:6}{64:12}{16:9}{20 * tasks + block:12}{address:#11x} {frames}", file=log
                )
            for pid in range(tasks):
                address = 0x40000000 + 2064 * pid
                print(f"{0:6}{2064:12}{16:9}{20 * pid + 1:12}{address:#11x} 0x08000100 ", file=log)
            totals = f"{blocks + tasks:12}{64 * blocks + 2064 * tasks:12}"
            print("  Total Blks  Total Size", totals, sep="\n", file=log)
        log.write("nsh> ")
    return path


def many_tasks(bench: Bench) -> None:
    junit = "--junit", bench.scratch / "heap.xml"
    cases: tuple[tuple[str, bool, list[str | Path]], ...] = (
        ("heap, live tasks", False, ["heap"]),
        ("check, live tasks", False, ["check"]),
        ("report, live tasks", False, ["report", "-o", bench.scratch / "heap.html"]),
        ("check --junit, findings with one title", True, ["check", *junit]),
    )
    for what, leaking, arguments in cases:
        few, many = (write_tasks(bench.scratch / f"{n}.log", n, leaking) for n in (10_000, 40_000))
        short, long = bench.seconds(
            *(Command([HEAPTALLY, *arguments, log], status=int(leaking)) for log in (few, many))
        )
        bench.report(
            f"{what}, 40,000 / 10,000", long / short, f"{long:.2f} s against {short:.2f}", at_most=6
        )


def packed(bench: Bench) -> None:
    """A small file that unpacks to 64 GiB of short lines."""
    frame = subprocess.run(["zstd"], input=b"idle\n" * 2**24, capture_output=True, check=True)
    log = bench.scratch / "packed.log.zst"
    log.write_bytes(frame.stdout * 820)
    (seconds,) = bench.seconds(Command([HEAPTALLY, "heap", log], status=3, most_runs=1))
    size = f"{log.stat().st_size / 2**20:.1f} MiB"
    bench.report("seconds to refuse a zstd file past the limit", seconds, size, at_most=5)


def run(bench: Bench) -> None:
    other_lines(bench)
    many_tasks(bench)
    packed(bench)
