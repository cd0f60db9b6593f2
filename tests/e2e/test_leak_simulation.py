"""Precision and recall of `leaks` on simulated heaps, whose leaks are known.

A habit is one way of using the heap, at a call site of its own. It is a generator that does a
round's work at each step. LEAK_SEEDS=N tries more heaps, and LEAK_SEEDS=N-M others.
"""

import collections
import itertools
import os
import random
import sys

from board import MALLOC, Board
from program import ProgramTest

REALLOC_ALLOCATORS = ((0x3EDA, 0x1037A, 0xFD9E), (0x3EDA, 0xFFF4, 0xFD9E), (0x1031E, 0xFD9E))
GOAL = 0.95


class Site:
    def __init__(self, board, rng, rounds, pid, address):
        self.board, self.rng, self.rounds, self.pid, self.address = board, rng, rounds, pid, address
        self.size = rng.choice((16, 24, 40, 64, 100, 200, 300, 512))
        self.varies = rng.random() < 0.3

    def take(self, count=1, size=None, allocator=MALLOC, pid=None):
        return [
            self.board.malloc(
                pid or self.pid,
                size or self.size + self.varies * self.rng.randrange(self.size),
                self.address,
                0x18000 + self.pid,
                allocator=allocator,
            )
            for _ in range(count)
        ]

    def filling_rounds(self):
        """A cache that is still filling when the log ends is a leak to any observer."""
        return self.rng.randint(1, self.rounds // 2)


def steady_leak(site):
    count = site.rng.randint(1, 4)
    while True:
        yield site.take(count)


def slow_leak(site):
    period = site.rng.choice((2, 3))
    for turn in itertools.count(site.rng.randrange(period)):
        yield site.take(turn % period == 0)


def chance_leak(site):
    while True:
        yield site.take(sum(site.rng.random() < 0.2 for _ in range(10)))


def leak_among_passing_blocks(site):
    passing = []
    while True:
        site.board.free(*passing)
        site.take(site.rng.randint(1, 2))
        passing = site.take(site.rng.randint(0, 6))
        yield


def leak_beside_ring(site):
    held = collections.deque(site.take(6))
    while True:
        site.board.free(held.popleft(), held.popleft())
        held += site.take(3)[:2]
        yield


def growing_buffer(site):
    step = site.rng.choice((64, 160, 256, 500))
    held = site.take(size=step, allocator=REALLOC_ALLOCATORS[0])
    for turn in itertools.count(2):
        yield
        site.board.free(*held)
        held = site.take(size=step * turn, allocator=site.rng.choice(REALLOC_ALLOCATORS[1:]))


def job(site, leaks, rounds):
    for turn in itertools.count():
        if turn in rounds:
            pid = site.board.start("job")
            blocks = site.take(3, pid=pid)
            site.board.free(*blocks[leaks:])
            site.board.exit(pid)
        yield


def leaking_job(site):
    return job(site, site.rng.randint(1, 3), [site.rng.randint(1, site.rounds - 2)])


def repeated_leaking_job(site):
    return job(site, 1, range(site.rounds))


def tidy_job(site):
    return job(site, 0, range(site.rounds))


def launched_daemon(site):
    yield from range(site.rng.randrange(site.rounds))
    launcher = site.board.start("launcher")
    site.board.start("daemon", launcher, site.rng.choice((1024, 2048, 4096)))
    site.board.exit(launcher)


def set_up(site):
    yield from range(site.rng.randrange(site.rounds))
    site.take(site.rng.randint(1, 5))


def cache(site):
    count = site.rng.randint(1, 4)
    for _ in range(site.filling_rounds()):
        yield site.take(count)


def cache_filled_by_chance(site):
    slots, filled = site.rng.randint(4, 24), set()
    while True:
        hits = {site.rng.randrange(slots) for _ in range(8 * slots // site.rounds + 1)}
        site.take(len(hits - filled))
        filled |= hits
        yield


def evicting_cache(site, choose=None):
    count, held = site.rng.randint(1, 4), []
    limit = count * site.filling_rounds()
    while True:
        for _ in range(count):
            if len(held) == limit:
                site.board.free(held.pop((choose or site.rng.randrange)(limit)))
            held += site.take()
        yield


def ring(site):
    return evicting_cache(site, choose=lambda _: 0)


def drained_queue(site):
    depth = site.rng.randint(1, 10)
    while True:
        held = site.take(site.rng.randint(0, depth))
        yield
        site.board.free(*held)


def lagging_queue(site):
    held = []
    while True:
        held += site.take(site.rng.randint(0, 4))
        served = max(site.rng.randint(0, 5), len(held) - 8)
        site.board.free(*held[:served])
        del held[:served]
        yield


def buffer_of_any_size(site):
    while True:
        held = site.take(size=site.rng.randint(16, 2000))
        yield
        site.board.free(*held)


def churn(site):
    while True:
        yield site.board.free(*site.take(site.rng.randint(1, 8)))


JOBS = (leaking_job, repeated_leaking_job)
LEAKS = (
    *(steady_leak, slow_leak, chance_leak, leak_among_passing_blocks, leak_beside_ring),
    *(growing_buffer, *JOBS),
)
HARMLESS = (
    *(tidy_job, launched_daemon, set_up, cache, cache_filled_by_chance, evicting_cache, ring),
    *(drained_queue, lagging_queue, buffer_of_any_size, churn),
)


def simulate(rng, dumps, **printing):
    """Gives the log and each site's habit. Without backtraces, a task has one habit."""
    board = Board(**printing)
    habits = rng.sample(LEAKS, 4) + rng.sample(HARMLESS, 8)
    rng.shuffle(habits)
    pids = [board.start(f"task{n}") for n in range(3 if board.backtraces else len(habits))]
    damaged = rng.sample(range(1, dumps), rng.choice((0, 0, 1, 2)))
    rounds = dumps + len(damaged)
    sites = {
        Site(board, rng, rounds, pids[n % len(pids)], 0x20000 + 0x100 * n): habit
        for n, habit in enumerate(habits)
    }
    workload = [habit(site) for site, habit in sites.items()]
    ps_each_round = rng.random() < 0.5

    board.ps()
    for turn in range(rounds):
        for work in workload:
            next(work, None)
        if ps_each_round:
            board.ps()
        board.dump(lost_row=rng.randrange(1000) if turn in damaged else None)
    board.ps()
    return board.log(), sites


def habit_of(suspect, sites):
    frames = [int(frame["address"], 16) for frame in suspect["frames"]]
    for site, habit in sites.items():
        if site.address in frames or (not frames and site.pid == suspect["pid"]):
            return habit
    return None


class LeakSimulationTest(ProgramTest):
    def score(self, what, dump_counts, **printing):
        *first, last = map(int, os.environ.get("LEAK_SEEDS", "40").split("-"))
        found, missed, wrong = 0, collections.Counter(), collections.Counter()
        for seed in range(*first, last):
            rng = random.Random(f"{what} {seed}")
            log, sites = simulate(rng, rng.choice(dump_counts), **printing)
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
