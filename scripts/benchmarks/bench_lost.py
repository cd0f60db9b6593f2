"""Finding lost blocks in memory: against NuttX's nxgdb, and as the heap grows tenfold."""

import shutil
import subprocess

from .harness import HEAPTALLY, ROOT, Bench, Command

SCENES = ROOT / "tests/e2e/heap_scenes.c"
BLOCK_BYTES = 48


def against_nxgdb(bench: Bench) -> None:
    gdb = shutil.which("gdb-multiarch")
    script = bench.peer("gdbinit.py")
    if not (bench.core and bench.elf and script and gdb):
        print("skipped against nxgdb: it takes --core, --elf, --peer and gdb-multiarch")
        return
    steps = (f"core-file {bench.core}", f"source {script}", "mm leak")
    peer = Command([gdb, "-nx", "-batch", bench.elf, *(f"-ex={step}" for step in steps)])
    leaks = Command([HEAPTALLY, "leaks", bench.core, "-e", bench.elf])
    # Its first run fills a cache.
    peer.run()
    theirs, ours = bench.seconds(peer, leaks)
    bench.report("nxgdb / leaks", theirs / ours, f"{theirs:.2f} s and {ours:.3f} s", at_least=30)


def leaks_in(bench: Bench, scene: str, blocks: int) -> Command:
    elf, ram = bench.scratch / f"{blocks}.elf", bench.scratch / f"{blocks}.bin"
    heap = f"-DHEAP_BYTES={(blocks + 100) * BLOCK_BYTES}"
    subprocess.run(["cc", "-g", "-fno-pie", "-no-pie", heap, "-o", elf, SCENES], check=True)
    address = subprocess.check_output([elf, ram, scene, str(blocks)], text=True).split()[-1]
    return Command([HEAPTALLY, "leaks", f"{ram}@{address}", "-e", elf])


def run(bench: Bench) -> None:
    against_nxgdb(bench)
    for scene in ("list", "random"):
        commands = [leaks_in(bench, scene, blocks) for blocks in (1_000_000, 100_000)]
        large, small = bench.seconds(*commands)
        what = f"a million blocks / 100,000, {scene}"
        bench.report(
            f"{what}, time",
            large / small,
            f"{large:.3f} s and {small:.3f} s",
            at_most=12,
        )
        large, small = map(bench.peak_mib, commands)
        detail = f"{large:.0f} and {small:.0f} MiB"
        bench.report(f"{what}, memory", large / small, detail, at_most=12)
