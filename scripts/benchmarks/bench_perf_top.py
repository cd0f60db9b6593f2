"""perf top against perf report, on recordings of a generated program with many call paths."""

import json
import random
import subprocess
from pathlib import Path

from benchmarks.harness import HEAPTALLY, Bench, Command

LAYERS, WIDTH, CALLEES = 10, 40, 3
SAMPLES_A_SECOND = 10_000

PROLOGUE = """
#include <stdlib.h>
#include <string.h>
#include <time.h>
static unsigned long state = 1;
static void *kept[4096];
static inline unsigned long next(void) {
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return state >> 33;
}
__attribute__((noipa)) void allocate(void) {
    size_t slot = next() % 4096, size = 16 + next() % 4000;
    free(kept[slot]);
    kept[slot] = memset(malloc(size), 1, size);
}
"""

MAIN = """
int main(int argc, char **argv) {
    while (argc > 1 && clock() < atof(argv[1]) * CLOCKS_PER_SEC)
        for (int i = 0; i < 2000; i++)
            f_0_0();
}
"""


def build_program(folder: Path) -> Path:
    """Layers of functions, each of which calls one of a few in the next layer at random."""
    chance = random.Random(1)
    parts = [PROLOGUE]
    for layer in reversed(range(LAYERS)):
        for index in range(WIDTH):
            callees = [f"f_{layer + 1}_{i}" for i in chance.sample(range(WIDTH), CALLEES)]
            cases = "".join(
                f"case {case}: {callee}(); break;"
                for case, callee in enumerate(callees if layer + 1 < LAYERS else ["allocate"])
            )
            parts.append(
                f"__attribute__((noipa)) void f_{layer}_{index}(void) {{\n"
                f"    for (int i = next() % 16; i > 0; i--) next();\n"
                f"    switch (next() % {CALLEES}) {{ {cases} }}\n"
                f"    next();\n}}"
            )
    source = folder / "paths.c"
    source.write_text("\n".join([*parts, MAIN]))
    program = folder / "paths"
    subprocess.run(
        ["gcc", "-O2", "-g", "-fno-omit-frame-pointer", source, "-o", program], check=True
    )
    return program


def compare(bench: Bench, program: Path, chains: str, samples: int, goal: float) -> None:
    data = bench.scratch / f"{chains}.data"
    cache = bench.scratch / "cache"
    perf: list[str | Path] = ["perf", "--buildid-dir", cache]
    record = ["record", "-e", "cpu-clock", "-F", str(SAMPLES_A_SECOND), "--call-graph", chains]
    seconds = str(1.03 * samples / SAMPLES_A_SECOND)
    Command([*perf, *record, "-o", data, "--", program, seconds]).run()

    top: list[str | Path] = [HEAPTALLY, "perf", "top", data, "--buildid-dir", cache]
    report = [*perf, "report", "--stdio", "-i", data]
    done = subprocess.run([*top, "--format", "json"], capture_output=True, check=True)
    what = f"{json.loads(done.stdout)['samples']:,} {chains} samples"
    ours, theirs = Command(top), Command(report, most_runs=3)
    trees = Command([*top, "--callers", "--callees"])
    flat = Command([*report, "--no-children", "--no-inline", "-g", "none"], most_runs=3)

    ours_s, theirs_s, trees_s, flat_s = bench.seconds(ours, theirs, trees, flat)
    for title, slow, fast, least in (
        ("times as fast as perf report --stdio", theirs_s, ours_s, goal),
        ("the same with --callers --callees", theirs_s, trees_s, None),
        ("times as fast as perf's flat report", flat_s, ours_s, None),
    ):
        detail = f"{fast:.3f} s against {slow:.3f} s"
        bench.report(f"{what}, {title}", slow / fast, detail, at_least=least)
    ours_mib, theirs_mib = bench.peak_mib(ours), bench.peak_mib(theirs)
    detail = f"{ours_mib:.0f} MiB against {theirs_mib:.0f} MiB"
    bench.report(f"{what}, share of perf's memory", ours_mib / theirs_mib, detail, at_most=1)


def run(bench: Bench) -> None:
    try:
        Command(["perf", "record", "-Ne", "cpu-clock", "-o", bench.scratch / "probe", "true"]).run()
    except (OSError, RuntimeError) as error:
        print(f"not measured: perf cannot record here ({error})")
        return
    program = build_program(bench.scratch)
    compare(bench, program, "fp", 100_000, goal=3)
    compare(bench, program, "dwarf", 20_000, goal=2)
