"""Runs commands in turn, and reports their ratios against a goal."""

import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEAPTALLY = ROOT / "build/heaptally"


@dataclass
class Command:
    argv: Sequence[str | Path]
    stdin: Path | None = None
    # A slow peer runs fewer times than the rest.
    most_runs: int | None = None
    status: int = 0

    def run(self, wrapper: Sequence[str | Path] = ()) -> None:
        with open(self.stdin or "/dev/null", "rb") as stdin:
            done = subprocess.run(
                [*wrapper, *self.argv],
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
            )
        if done.returncode != self.status:
            raise RuntimeError(f"{self.argv} failed: {done.stderr.decode(errors='replace')}")


@dataclass
class Bench:
    scratch: Path
    peers: list[Path]
    runs: int
    # For `lost`: a core of real firmware, and its ELF.
    core: Path | None = None
    elf: Path | None = None
    missed: int = 0

    def peer(self, name: str) -> Path | None:
        """The peer script of that file name; says so if none was given."""
        for given in self.peers:
            path = given / name if given.is_dir() else given
            if path.name == name and path.exists():
                return path.resolve()
        print(f"not measured: pass --peer with the path of {name}")
        return None

    def seconds(self, *commands: Command) -> list[float]:
        """Median wall time of each. They take turns, so that a busy spell hits them alike."""
        times: list[list[float]] = [[] for _ in commands]
        for turn in range(self.runs):
            for command, taken in zip(commands, times):
                if turn < (command.most_runs or self.runs):
                    start = time.perf_counter()
                    command.run()
                    taken.append(time.perf_counter() - start)
        return [statistics.median(taken) for taken in times]

    def peak_mib(self, command: Command) -> float:
        """Peak resident memory. GNU time measures it, since a fork of Python would count."""
        figure = self.scratch / "peak"
        command.run(["/usr/bin/time", "-f", "%M", "-o", figure])
        return int(figure.read_text().split()[-1]) / 1024

    def report(
        self,
        what: str,
        value: float,
        detail: str,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        verdict = ""
        if at_least is not None or at_most is not None:
            met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
            goal = f">= {at_least:g}" if at_least is not None else f"<= {at_most:g}"
            verdict = f"  [goal {goal}: {'met' if met else 'MISSED'}]"
            self.missed += not met
        print(f"{what}: {value:.2f} ({detail}){verdict}", flush=True)
