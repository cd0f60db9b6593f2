"""Simulated heaps, whose leaks are known.

A habit is one way of using the heap, at a call site of its own. It is a generator that does a
round's work at each step.
"""

import collections
import itertools

from board import MALLOC, Board

REALLOC_ALLOCATORS = ((0x3EDA, 0x1037A, 0xFD9E), (0x3EDA, 0xFFF4, 0xFD9E), (0x1031E, 0xFD9E))


class Site:
    def __init__(self, board, rng, rounds, pid, address):
        self.board, self.rng, self.rounds, self.pid, self.address = board, rng, rounds, pid, address
        self.size = rng.choice((16, 24, 40, 64, 100, 200, 300, 512))
        self.varies = rng.random() < 0.3
        # How many whole dumps came before each filling, and the rounds that have a whole dump.
        self.fillings, self.dumped = [], []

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

    def note_filling(self):
        self.fillings.append(self.board.whole_dumps)

    def has_rested(self):
        """Whether the whole dumps show a rest at least as long as it took to fill."""
        if not self.fillings:
            return True
        if self.fillings[-1] == len(self.dumped):
            return False
        began, ended = self.dumped[max(self.fillings[0] - 1, 0)], self.dumped[self.fillings[-1]]
        return self.dumped[-1] - ended >= ended - began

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


def rebuilt_table(site):
    """Each round copies the table with more entries, and frees the old one."""
    step, held = site.rng.randint(1, 3), []
    for turn in itertools.count(site.rng.randint(1, 5)):
        old, held = held, site.take(step * turn)
        yield site.board.free(*old)


def rebuilt_wider(site):
    """The same, with as many entries that are each larger."""
    count, step, held = site.rng.randint(2, 6), site.rng.choice((32, 100, 256)), []
    for turn in itertools.count(1):
        old, held = held, site.take(count, step * turn)
        yield site.board.free(*old)


def backlog(site):
    served, held = site.rng.randint(2, 7), []
    while True:
        held += site.take(served + site.rng.randint(1, 3))
        site.board.free(*held[:served])
        del held[:served]
        yield


def idle_tail(site):
    """A leak whose workload ends early, and rests for less time than it rose."""
    habit = site.rng.choice((steady_leak, growing_buffer, rebuilt_table, backlog))
    rest = site.rng.randint(1, (site.rounds - 2) // 2)
    return itertools.islice(habit(site), site.rounds - rest)


def late_leak(site):
    yield from range(site.rounds - site.rng.randint(2, max(site.rounds // 4, 3)))
    yield from site.rng.choice((steady_leak, backlog))(site)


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
    site.note_filling()


def cache(site):
    count = site.rng.randint(1, 4)
    for _ in range(site.filling_rounds()):
        site.note_filling()
        yield site.take(count)


def cache_filled_by_chance(site):
    slots, filled = site.rng.randint(4, 24), set()
    while True:
        hits = {site.rng.randrange(slots) for _ in range(8 * slots // site.rounds + 1)}
        if site.take(len(hits - filled)):
            site.note_filling()
        filled |= hits
        yield


def evicting_cache(site, choose=None):
    count, held = site.rng.randint(1, 4), []
    limit = count * site.filling_rounds()
    while True:
        for _ in range(count):
            if len(held) == limit:
                site.board.free(held.pop((choose or site.rng.randrange)(limit)))
            else:
                site.note_filling()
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


def periodic_flush(site):
    """Blocks pile up, or one buffer grows, until a flush. The log has at least two."""
    period, step = site.rng.randint(2, site.rounds // 2), site.rng.choice((0, 64, 200))
    held = []
    for turn in itertools.count(site.rng.randrange(period)):
        if step or turn % period == 0:
            site.board.free(*held)
            held = []
        held += site.take(size=step * (1 + turn % period))
        yield


def churn(site):
    while True:
        yield site.board.free(*site.take(site.rng.randint(1, 8)))


JOBS = (leaking_job, repeated_leaking_job)
LEAKS = (
    *(steady_leak, slow_leak, chance_leak, leak_among_passing_blocks, leak_beside_ring),
    *(growing_buffer, *JOBS),
)
# These must never pass, but a short log may leave them undecided.
HIDDEN_LEAKS = (rebuilt_table, rebuilt_wider, backlog, idle_tail, late_leak)
HARMLESS = (
    *(tidy_job, launched_daemon, set_up, cache, cache_filled_by_chance, evicting_cache, ring),
    *(drained_queue, lagging_queue, buffer_of_any_size, periodic_flush, churn),
)


def simulate(rng, dumps, leaks, **printing):
    """Gives the log and each site's habit. Without backtraces, a task has one habit."""
    board = Board(**printing)
    habits = [*leaks, *rng.sample(HARMLESS, 8)]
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
    for site in sites:
        site.dumped = [turn for turn in range(rounds) if turn not in damaged]
    return board.log(), sites


def habit_of(suspect, sites):
    frames = [int(frame["address"], 16) for frame in suspect["frames"]]
    for site, habit in sites.items():
        if site.address in frames or (not frames and site.pid == suspect["pid"]):
            return habit
    return None
