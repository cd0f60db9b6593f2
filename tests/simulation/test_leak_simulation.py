"""`leaks` and `check` on simulated heaps. LEAK_SEEDS=N tries N heaps a case, and N-M others."""

import collections
import os
import random
import subprocess
import sys

from habits import HIDDEN_LEAKS, JOBS, LEAKS, habit_of, leaking_job, simulate
from program import ProgramTest

GOAL = 0.95
GATE_DUMPS = (8, 8, 8, 9, 10, 11, 12, 16, 24)


def seeds(default):
    return range(*map(int, os.environ.get("LEAK_SEEDS", str(default)).split("-")))


class GateTest(ProgramTest):
    """The exit code of `check`, with one leak or none among eight harmless habits."""

    def verdict(self, log):
        command = [os.environ["HEAPTALLY"], "check", "-"]
        status = subprocess.run(command, input=log.encode(), capture_output=True).returncode
        self.assertIn(status, (0, 1, 4))
        return status

    def test_no_leaking_run_passes(self):
        habits, passed, verdicts = (*LEAKS, *HIDDEN_LEAKS), [], collections.Counter()
        for seed in seeds(390):
            rng, habit = random.Random(f"leaking {seed}"), habits[seed % len(habits)]
            status = self.verdict(simulate(rng, rng.choice(GATE_DUMPS), [habit])[0])
            verdicts[status] += 1
            passed += [(seed, habit.__name__)] * (status == 0)
        print(f"\nleaking runs, by exit code: {dict(verdicts)}", file=sys.stderr)
        self.assertEqual(passed, [])

    def test_clean_runs_pass(self):
        every, rested = collections.Counter(), collections.Counter()
        for seed in seeds(500):
            rng = random.Random(f"clean {seed}")
            dumps = rng.choice(GATE_DUMPS)
            log, sites = simulate(rng, dumps, [])
            status = self.verdict(log)
            every[status] += 1
            rested[status] += all(site.has_rested() for site in sites)
        print(f"\nclean runs, by exit code: {dict(every)}; rested: {dict(rested)}", file=sys.stderr)
        self.assertLess(every[1] / every.total(), 0.01)
        self.assertLess(rested[4] / rested.total(), 0.05)


class SuspectTest(ProgramTest):
    """Precision and recall of `leaks`, with four leaks in each heap."""

    def score(self, what, dump_counts, **printing):
        found, missed, wrong = 0, collections.Counter(), collections.Counter()
        for seed in seeds(40):
            rng = random.Random(f"{what} {seed}")
            log, sites = simulate(rng, rng.choice(dump_counts), rng.sample(LEAKS, 4), **printing)
            accused = [habit_of(s, sites) for s in self.json("leaks", "-", stdin=log)["suspects"]]
            leaks = {habit for habit in sites.values() if habit in LEAKS}
            if not printing.get("backtraces", True):
                # Only its pid tells a job's blocks, so all that jobs leave counts as one leak.
                accused = [habit or leaking_job for habit in accused]
                leaks = {leaking_job if habit in JOBS else habit for habit in leaks}
            found += len(leaks.intersection(accused))
            missed.update(habit.__name__ for habit in leaks.difference(accused))
            wrong.update(getattr(h, "__name__", "other") for h in accused if h not in leaks)

        precision, recall = found / (found + wrong.total()), found / (found + missed.total())
        print(
            f"\n{what}: precision {precision:.3f}, recall {recall:.3f} ({found} found;"
            f" missed {dict(missed)}; accused {dict(wrong)})",
            file=sys.stderr,
        )
        self.assertGreaterEqual(precision, GOAL)
        self.assertGreaterEqual(recall, GOAL)

    def test_six_dumps(self):
        self.score("6 dumps", [6])

    def test_more_dumps(self):
        self.score("7 to 12 dumps", range(7, 13))

    def test_long_runs(self):
        self.score("20 to 80 dumps", [20, 20, 30, 80])

    def test_without_sequences(self):
        self.score("no sequences, 6 to 12 dumps", range(6, 13), sequences=False)

    def test_without_backtraces(self):
        self.score("no backtraces, 6 to 12 dumps", range(6, 13), backtraces=False)
