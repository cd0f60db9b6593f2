"""`check` passes only what it can account for."""

from struct import unpack_from

from board import Board
from program import DEMO, FIXTURES, ProgramTest, warning_codes

SITE = 0x20000
SYMBOL_TABLE = 2


def play(rounds, work):
    """A log in which work(board, pid, turn, held) gives the blocks that it frees next time."""
    board, held = Board(), []
    pid = board.start("app")
    for turn in range(rounds):
        held = work(board, pid, turn, held)
        if turn in (0, rounds - 1):
            board.ps()
        board.dump()
    return board.log()


def leak_during(turns, size=1000):
    return lambda board, pid, turn, _: turn in turns and board.malloc(pid, size, SITE)


def buffer(size_at, sites=1):
    def work(board, pid, turn, held):
        board.free(*held)
        return [board.malloc(pid, size_at(turn), SITE, allocator=(0x100 + 4 * (turn % sites),))]

    return work


class BooksTest(ProgramTest):
    def check(self, status, log, *arguments):
        return self.json("check", "-", *arguments, status=status, stdin=log)

    def test_undecided_growth_says_what_would_decide_it(self):
        (reason,) = self.check(4, play(10, leak_during(range(8))))["reasons"]
        self.assertEqual((reason["rule"], reason["name"]), ("leak", "app"))
        self.assertIn("5 more dumps", reason["message"])
        self.check(4, play(14, leak_during(range(8))))
        (passed,) = self.check(0, play(15, leak_during(range(8))))["passed"]
        self.assertIn("7,336 bytes in 1 stack grew and settled", passed["message"])

    def test_what_covers_undecided_growth(self):
        log, baseline = play(10, leak_during(range(8))), self.scratch / "heap.baseline"
        report = self.check(0, log, "--allow-undecided")
        self.assertEqual(warning_codes(report), ["leak-undecided"])
        self.check(0, log, "--write-baseline", baseline)
        self.check(0, log, "--baseline", baseline)
        self.check(0, log, "--suppress", self.write("s", "task:app\n"))
        self.check(4, log, "--suppress", self.write("s", "task:other\n"))
        for section, status in (("heap", 0), ("task a*", 0), ("task nsh*", 4)):
            self.check(status, log, "--budget", self.write("b", f"[{section}]\nbytes = 1M\n"))

    def test_nothing_but_a_suppression_covers_a_leak(self):
        budget = self.write("b", "[heap]\nbytes = 1M\n")
        self.check(1, play(8, leak_during(range(8))), "--allow-undecided", "--budget", budget)

    def test_large_step_in_the_last_dump(self):
        self.check(4, play(8, leak_during([7], 100_000)))

    def test_growth_under_ever_new_stacks(self):
        def work(board, pid, turn, _):
            if turn < 8:
                board.malloc(pid, 100 + 40 * turn, SITE + 4 * turn)

        (reason,) = self.check(4, play(10, work))["reasons"]
        self.assertIn("No one stack", reason["message"])

    def test_a_log_pasted_twice_is_named_as_the_likely_cause(self):
        log, other = play(6, leak_during([1])), play(6, leak_during([2]))
        for second, named in ((log, True), (other, False)):
            (reason,) = self.check(4, log + second)["reasons"]
            self.assertEqual("pasted twice" in reason["message"], named)

    def test_tasks_that_pile_up(self):
        def work(board, *_):
            board.start("worker")
            board.ps()

        self.check(4, play(8, work))

    def test_no_period_of_a_soak_looks_like_a_leak(self):
        for period in (15, 16, 17, 63):
            self.check(0, play(6 * period - 1, buffer(lambda turn: 64 * (1 + turn % period))))

    def test_soak_shows_a_late_leak_and_a_buffer_that_changes_backtraces(self):
        self.check(1, play(1000, leak_during(range(990, 1000))))
        self.check(0, play(1000, leak_during([950])))
        self.check(1, play(300, buffer(lambda turn: 64 * (1 + turn), sites=2)))

    def test_soak_shows_a_slow_climb_beneath_larger_ups_and_downs(self):
        for start, status in ((0, 4), (650, 4), (1000, 0)):
            sizes = [100 * (1 + turn * 5 % 8 + max(turn - start, 0) // 20) for turn in range(1000)]
            self.check(status, play(1000, buffer(sizes.__getitem__)))

    def test_last_run_of_a_job_is_in_the_series(self):
        board = Board()
        for _ in range(6):
            job = board.start("job")
            board.malloc(job, 100, SITE)
            board.exit(job)
            board.ps()
            board.dump()
        report = self.json("leaks", "-", stdin=board.log())
        self.assertEqual([s["series"]["blocks"] for s in report["suspects"]], [[1, 2, 3, 4, 5, 6]])
        self.assertEqual(report["undecided"], [])

    def test_stripped_elf_neither_matches_nor_rules_out_a_suppression(self):
        elf = self.scratch / "stripped.elf"
        # Hides the debug information and the symbol table.
        image = (DEMO / "cortex-m.elf").read_bytes().replace(b".debug_", b".other_")
        (table,), (size, count) = unpack_from("<I", image, 32), unpack_from("<HH", image, 46)
        image = bytearray(image)
        for kind in range(table + 4, table + size * count, size):
            if image[kind] == SYMBOL_TABLE:
                image[kind] = 0
        elf.write_bytes(image)
        log = (DEMO / "cortex-m.log").read_text()
        for suppressions in (FIXTURES / "check/demo.supp", self.write("s", "leak:*\n")):
            self.check(4, log, "-e", elf, "--suppress", suppressions)
