"""perf hotspots against the perf report and perf annotate runs that it replaces."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .bench_symbolize import find_large_elf
from .harness import HEAPTALLY, ROOT, Bench, Command

GOAL = 10
PYTHON_WORK = """
import json, re
rows = [{"number": n, "text": str(n) * 3} for n in range(20000)]
for _ in range(4):
    re.findall(r"(\\d)\\1+", json.dumps(sorted(json.loads(json.dumps(rows)), key=str)))
"""


def record(path: Path, command: Sequence[str | Path]) -> bool:
    options = ["-N", "-F", "300", "--call-graph", "dwarf,32768", "-o", str(path), "--"]
    done = subprocess.run(["perf", "record", *options, *command], capture_output=True, text=True)
    if done.returncode:
        print(f"not measured: perf may not record here: {done.stderr}")
    return done.returncode == 0


def peer_steps(data: Path) -> list[Command]:
    """Two reports, for the list and for the trees, then a listing of each function over 1%."""
    report: list[str | Path] = ["perf", "report", "-i", data, "--stdio", "--percent-limit", "1"]
    report += ["-F", "overhead,symbol"]
    flat = [*report, "--no-children"]
    rows = subprocess.run(flat, check=True, capture_output=True, text=True).stdout
    annotate: list[str | Path] = ["perf", "annotate", "-i", data, "--stdio", "--no-source"]
    steps = [flat, [*report, "-g", "graph,0.5,caller,function"]]
    for name in re.findall(r"^ +[\d.]+% +\[\.\] (\S+)", rows, re.M):
        steps.append([*annotate, f"--symbol={name}"])
    return [Command(step, most_runs=3) for step in steps]


def run(bench: Bench) -> None:
    python = find_large_elf()
    if not python or not shutil.which("perf"):
        print("not measured: needs the packages linux-perf and python3-dbg")
        return

    split = bench.scratch / "split"
    source = ROOT / "tests/perf/split.c"
    subprocess.run(["cc", "-O2", "-g", "-pthread", source, "-o", split], check=True)
    workloads: list[list[str | Path]] = [[python, "-c", PYTHON_WORK], [split, "600"]]
    for command in workloads:
        name = Path(command[0]).name
        data, page = bench.scratch / f"{name}.data", bench.scratch / f"{name}.md"
        if not record(data, command):
            return
        ours = Command([HEAPTALLY, "perf", "hotspots", data, "-o", page])
        seconds, *steps = bench.seconds(ours, *peer_steps(data))
        bench.report(
            f"perf hotspots on {name}, times as fast as perf report and annotate",
            sum(steps) / seconds,
            f"{seconds:.3f} s against {sum(steps):.3f} s in {len(steps)} runs of perf",
            at_least=GOAL,
        )
        bench.report("  KB in its page", page.stat().st_size / 1000, name, at_most=40)
