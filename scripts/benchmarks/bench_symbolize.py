"""symbolize against llvm-symbolizer, on addresses spread over the functions of a large ELF."""

import random
import shutil
import subprocess
from pathlib import Path

from .harness import HEAPTALLY, Bench, Command

GOALS = {50_000: 3, 200_000: 5}


def find_large_elf() -> Path | None:
    """The debug build of Python, which has its debug information within."""
    return max(Path("/usr/bin").glob("python3.*[0-9]d"), default=None)


def write_addresses(elf: Path, count: int, path: Path) -> None:
    listing = subprocess.check_output(["readelf", "--symbols", "--wide", elf], text=True)
    rows = [line.split() for line in listing.splitlines()]
    functions = [(int(row[1], 16), int(row[2], 0)) for row in rows if row[3:4] == ["FUNC"]]
    chance = random.Random(count)
    chosen = chance.choices(functions, [size for _, size in functions], k=count)
    path.write_text("".join(f"{start + chance.randrange(size):#x}\n" for start, size in chosen))


def run(bench: Bench) -> None:
    elf = find_large_elf()
    if not elf or not shutil.which("llvm-symbolizer"):
        print("not measured: needs the packages python3-dbg and llvm")
        return

    for count, goal in GOALS.items():
        addresses = bench.scratch / f"addresses-{count}"
        write_addresses(elf, count, addresses)
        ours: list[str | Path] = [HEAPTALLY, "symbolize", "-e", elf]
        peer: list[str | Path] = ["llvm-symbolizer", "-afiC", "--output-style=GNU", f"--obj={elf}"]
        # The peer reads a response file faster than standard input, so it is timed both ways.
        every, one, *peers = bench.seconds(
            Command(ours, addresses),
            Command([*ours, "-j", "1"], addresses),
            Command(peer, addresses),
            Command([*peer, f"@{addresses}"]),
        )
        best = min(peers)
        what = f"symbolize, {count:,} addresses of {elf.name}, times as fast as llvm-symbolizer"
        bench.report(what, best / every, f"{every:.3f} s against {best:.3f} s", at_least=goal)
        bench.report("  with one worker", best / one, f"{one:.3f} s")
