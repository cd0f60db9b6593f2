"""`leaks` on one call site whose use of the heap is spelt out dump by dump."""

import re

from board import Board
from program import DEMO, ProgramTest

SITE, OTHER_SITE = 0x20000, 0x20100
BLOCK = 120
QUEUE = (3, 0, 5, 1, 4, 2)


def play(kept=(), passing=(), buffer=(), passing_site=SITE, **printing):
    """Each round keeps so many blocks, has so many in passing, and a buffer of that size."""
    board = Board(**printing)
    pid = board.start("app")
    held = []
    for turn in range(max(map(len, (kept, passing, buffer)))):
        board.free(*held)
        held = [board.malloc(pid, 72, passing_site) for _ in range(passing[turn] if passing else 0)]
        held += [board.malloc(pid, size, SITE) for size in buffer[turn : turn + 1]]
        for _ in range(kept[turn] if kept else 0):
            board.malloc(pid, 72, SITE)
        board.dump()
    return board


class ShapeTest(ProgramTest):
    def rates(self, board):
        suspects = self.json("leaks", "-", stdin=board.log())["suspects"]
        return [suspect["bytes_per_dump"] for suspect in suspects]

    def test_leak_that_starts_late(self):
        for idle, leaky in ((3, 3), (5, 3), (6, 4), (7, 3), (20, 5)):
            self.assertEqual(self.rates(play([0] * idle + [1] * leaky)), [BLOCK])
        self.assertEqual(self.rates(play([0] * 20 + [1] * 3)), [])

    def test_pool_that_is_extended_once(self):
        self.assertEqual(self.rates(play([4, 0, 0, 4, 0, 0])), [])

    def test_buffer_that_doubles(self):
        for dumps in (4, 5, 6):
            self.assertEqual(len(self.rates(play(buffer=[64 << n for n in range(dumps)]))), 1)
        self.assertEqual(self.rates(play(buffer=[64, 128, 256, 512, 512, 512])), [])

    def test_buffer_that_grows_every_second_dump(self):
        self.assertEqual(self.rates(play(buffer=[256, 256, 512, 512, 768, 768])), [128])

    def test_buffer_under_stale_frames(self):
        stale = iter((0x12E6, 0x1334, 0xC0A, 0xC62, 0x171C, 0x1798, 0xB98, 0xC88))
        log, count = re.subn(
            "0x000003e8 0x00000392",
            lambda frames: f"0x{next(stale):08x} {frames[0]}",
            (DEMO / "cortex-m.log").read_text(),
        )
        self.assertEqual(count, 8)
        for elf in ((), ("-e", DEMO / "cortex-m.elf")):
            suspects = self.json("leaks", "-", *elf, stdin=log)["suspects"]
            self.assertEqual([s["bytes_per_dump"] for s in suspects if s["pid"] == 5], [160])

    def test_queue_at_reused_addresses_without_sequences(self):
        self.assertEqual(self.rates(play(passing=QUEUE, sequences=False)), [])

    def test_rates_without_backtraces(self):
        for passing in ((), [2] * 6):
            board = play([0, 1, 0, 0, 1, 0], passing, backtraces=False)
            self.assertEqual(self.rates(board), [BLOCK / 3])
        board = play([1] * 6, QUEUE, passing_site=OTHER_SITE, backtraces=False)
        self.assertEqual(self.rates(board), [BLOCK])

    def test_orphan_that_an_earlier_table_of_leaks_lacks(self):
        board = Board()
        pids = []
        for site in (OTHER_SITE, SITE):
            pids.append(board.start("job"))
            board.malloc(pids[-1], 100, site)
            board.exit(pids[-1])
            board.dump(leak=True)
        report = self.json("leaks", "-", stdin=board.log())
        self.assertEqual([found["pid"] for found in report["already_orphaned"]], pids[:1])
        self.assertEqual([found["pid"] for found in report["suspects"]], pids[1:])
