"""Grouping 1,000 crash logs against GDB's backtraces of 10, and the memory of a long log."""

import json
import subprocess

from .harness import HEAPTALLY, ROOT, Bench, Command

BUILDS = 10
LOGS = 1000
CHATTER = "[   12.345678] sensord: sample 4711 queued, 3 waiting\n"


def group_against_gdb(bench: Bench) -> None:
    builds = [bench.scratch / "builds" / str(number) for number in range(BUILDS)]
    for number, build in enumerate(builds):
        flags = f"-DREVISION={number}", f'-DVERSION="1.0.0 Jan  1 2000 00:00:0{number}"'
        record = ROOT / "scripts/record-crashes"
        subprocess.run([record, build, "cortex-m4f", "-O2", *flags], check=True)
    samples = sorted((bench.scratch / "builds").glob("*/*.log"))
    logs = bench.scratch / "logs"
    logs.mkdir()
    for number in range(LOGS):
        (logs / f"{number}.log").write_text(
            CHATTER * 100 + samples[number % len(samples)].read_text()
        )

    argv = [str(part) for part in (HEAPTALLY, "crashes", logs, "--elf-dir", builds[0].parent)]
    report = json.loads(subprocess.check_output([*argv, "--format", "json"]))
    if len(report["crashes"]) != LOGS or len(report["groups"]) != len(samples) // BUILDS:
        raise RuntimeError("the crashes are grouped wrongly")
    # GDB cannot read a log, so it gets the core of the same crash.
    backtraces = [
        Command(["gdb-multiarch", "-nx", "-batch", "-ex=bt", b / "firmware.elf", b / "adc.core"])
        for b in builds
    ]
    ours, *theirs = bench.seconds(Command(argv), *backtraces)
    detail = f"{sum(theirs):.2f} s and {ours:.3f} s"
    bench.report("GDB on 10 / crashes on 1,000", sum(theirs) / ours, detail, at_least=1)


def memory_of_a_long_log(bench: Bench) -> None:
    build = ROOT / "fixtures/crashes/cortex-m4f"
    peaks = []
    for lines in 2_000_000, 20_000:
        log = bench.scratch / "long.log"
        log.write_text(CHATTER * lines + (build / "ota.log").read_text())
        command = Command([HEAPTALLY, "crashes", log, "-e", build / "firmware.elf"])
        peaks.append(bench.peak_mib(command))
    detail = f"{peaks[0]:.1f} and {peaks[1]:.1f} MiB"
    bench.report("2,000,000 lines / 20,000, memory", peaks[0] / peaks[1], detail, at_most=1.2)


def run(bench: Bench) -> None:
    group_against_gdb(bench)
    memory_of_a_long_log(bench)
