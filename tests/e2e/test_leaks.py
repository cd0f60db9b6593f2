"""`leaks` on the demo firmware's logs, and on logs of a simulated board."""

from board import SHELL, Board, first_dumps
from program import DEMO, ProgramTest, warning_codes

SITE, OTHER_SITE = 0x20000, 0x20100
# From fixtures/README.md.
PLANTED = {
    ("growing", 2, "sensord", "sample_new", 16, 2352),
    ("growing", 2, "sensord", "calibration_refresh", 4, 496),
    ("growing", 3, "uplink", "packet_encode", 8, 1984),
    ("growing", 3, "uplink", "topic_subscribe", 8, 648),
    ("growing", 5, "logger", "journal_append", 1, 1840),
    ("orphaned", 6, "selftest", "bus_probe", 3, 1056),
}


def brief(findings, *keys):
    keys = keys or ("verdict", "pid", "blocks")
    return [tuple(finding[key] for key in keys) for finding in findings]


class DemoTest(ProgramTest):
    def leaks(self, log, elf=None):
        return self.json("leaks", DEMO / f"{log}.log", "-e", DEMO / f"{elf or log}.elf")

    def test_finds_what_is_planted_and_nothing_else(self):
        for target in ("cortex-m", "rv32"):
            report = self.leaks(target)
            keys = ("verdict", "pid", "name", "site", "blocks", "bytes")
            self.assertCountEqual(brief(report["suspects"], *keys), PLANTED)
            self.assertIn(("neighbor_lookup", 6), brief(report["settled"], "site", "blocks"))
            self.assertEqual(report["undecided"] + report["warnings"], [])

    def test_finds_the_same_without_an_elf(self):
        suspects = self.json("leaks", DEMO / "cortex-m.log")["suspects"]
        self.assertCountEqual(brief(suspects, "pid", "bytes"), [(p[1], p[5]) for p in PLANTED])
        self.assertEqual({suspect["site"] for suspect in suspects}, {None})

    def test_controls_are_clean(self):
        self.assertEqual(self.leaks("cortex-m-noleak", "cortex-m")["suspects"], [])
        self.assertEqual(self.leaks("cortex-m-fixed")["suspects"], [])

    def test_rates(self):
        rates = dict(brief(self.leaks("rv32")["suspects"], "site", "bytes_per_dump"))
        self.assertEqual((rates["packet_encode"], rates["journal_append"]), (248, 160))
        self.assertIsNone(rates["bus_probe"])
        self.assertAlmostEqual(rates["calibration_refresh"], 112 / 2, delta=10)

    def test_few_dumps_accuse_no_growth(self):
        for count in (1, 2, 3):
            report = self.json("leaks", "-", stdin=first_dumps(DEMO / "cortex-m.log", count))
            self.assertEqual(report["suspects"], [])
            self.assertEqual(warning_codes(report), ["too-few-dumps"])
            self.assertEqual(bool(report["undecided"]), count > 1)
            self.assertIn("heaptally watch", report["advice"])

    def test_no_prefix_of_the_control_is_accused(self):
        for count in range(1, 9):
            report = self.json("leaks", "-", stdin=first_dumps(DEMO / "cortex-m-noleak.log", count))
            self.assertEqual(report["suspects"], [], count)

    def test_text(self):
        done = self.heaptally("leaks", DEMO / "cortex-m.log", "-e", DEMO / "cortex-m.elf")
        self.assert_golden("leaks.txt", done.stdout)
        self.assertLessEqual(max(map(len, done.stdout.splitlines())), 80)

    def test_folded_stacks_hold_the_suspects(self):
        done = self.heaptally(
            "leaks", DEMO / "rv32.log", "-e", DEMO / "rv32.elf", "--format=folded"
        )
        sizes = [int(line.split()[-1]) for line in done.stdout.splitlines()]
        self.assertCountEqual(sizes, [planted[5] for planted in PLANTED])

    def test_heap_traces(self):
        def trace(count):
            records = [
                f"40 bytes (@ {0x3FCA2000 + 64 * n:#x}) allocated CPU 0 ccount 0x05100000"
                " caller 0x40376a10:0x42003c44"
                for n in range(count)
            ]
            total = f"{40 * count} bytes 'leaked' in trace ({count} allocations)"
            return "\n".join([f"{count} allocations trace (64 entry buffer)", *records, total, ""])

        report = self.json("leaks", "-", stdin=trace(2))
        self.assertEqual(brief(report["suspects"] + report["undecided"]), [("undecided", None, 2)])
        report = self.json("leaks", "-", stdin="".join(map(trace, range(1, 6))))
        self.assertEqual(brief(report["suspects"]), [("growing", None, 5)])

    def test_top_cuts_the_list(self):
        report = self.json("leaks", DEMO / "cortex-m.log", "--top", 2)
        self.assertEqual(brief(report["suspects"], "bytes"), [(2352,), (1984,)])


class BoardTest(ProgramTest):
    def leaks(self, board):
        return self.json("leaks", "-", stdin=board.log())

    def suspects(self, board, *keys):
        return brief(self.leaks(board)["suspects"], *keys)

    def leaky_rounds(self, board, rounds, site=SITE):
        pid = board.start("app")
        board.ps()
        for _ in range(rounds):
            board.malloc(pid, 200, site)
            board.print_free()
            board.dump()
        return pid

    def run_job(self, board, blocks=1, size=100):
        pid = board.start("job")
        left = [board.malloc(pid, size, SITE) for _ in range(blocks)]
        board.exit(pid)
        return left

    def test_time_until_full(self):
        board = Board(uptime=True)
        self.leaky_rounds(board, 5)
        report = self.leaks(board)
        (suspect,), (heap,) = report["suspects"], report["heaps"]
        self.assertEqual((suspect["bytes_per_dump"], suspect["bytes_per_hour"]), (248, 248 * 60))
        self.assertEqual(heap["free_bytes"], sum(size for _, size in board.gaps))
        self.assertAlmostEqual(heap["seconds_until_full"], heap["free_bytes"] / 248 * 60, delta=1)
        self.assertEqual(brief(suspect["oldest"], "first_dump"), [(1,), (2,), (3,)])

    def test_no_times_is_unknown(self):
        board = Board()
        self.leaky_rounds(board, 5)
        self.assertEqual(
            self.suspects(board, "bytes_per_hour", "seconds_until_full"), [(None,) * 2]
        )

    def test_slow_leak_in_any_phase(self):
        for period, phase in ((2, 0), (2, 1), (3, 0), (3, 1), (3, 2)):
            board = Board()
            pid = board.start("app")
            for turn in range(6):
                if turn % period == phase:
                    board.malloc(pid, 72, SITE)
                board.dump()
            self.assertEqual(self.suspects(board, "bytes_per_dump"), [(120 / period,)])

    def test_ring_at_reused_addresses(self):
        for printing in ({}, {"sequences": False}, {"backtraces": False}, {"owners": False}):
            board = Board(**printing)
            pid = board.start("app")
            held = [board.malloc(pid, 64, SITE) for _ in range(8)]
            for _ in range(12):
                board.free(held.pop(0))
                held.append(board.malloc(pid, 64, SITE))
                board.dump()
            self.assertEqual(self.suspects(board), [], printing)

    def test_leak_without_owners(self):
        board = Board(owners=False)
        self.leaky_rounds(board, 6)
        self.assertEqual(self.suspects(board, "pid", "bytes_per_dump"), [(None, 248)])

    def test_damaged_dump_is_left_out(self):
        board = Board()
        pid = board.start("app")
        for turn in range(6):
            board.malloc(pid, 200, SITE)
            board.dump(lost_row=3 if turn == 2 else None)
        report = self.leaks(board)
        self.assertEqual(report["suspects"][0]["series"]["dumps"], [1, 2, 4, 5, 6])
        self.assertEqual(report["suspects"][0]["bytes_per_dump"], 248)
        self.assertIn("dump 3 is left out", report["warnings"][0]["message"])

    def test_long_series_is_thinned(self):
        board = Board()
        self.leaky_rounds(board, 300)
        (suspect,) = self.leaks(board)["suspects"]
        series = suspect["series"]
        self.assertLessEqual(len(series["dumps"]), 64)
        self.assertEqual((series["dumps"][0], series["dumps"][-1]), (1, 300))
        self.assertEqual(series["blocks"], series["dumps"])
        self.assertEqual(suspect["bytes_per_dump"], 248)

    def test_long_series_among_passing_tasks(self):
        board = Board()
        pid = board.start("app")
        for turn in range(300):
            job = board.start("job")
            passing = [board.malloc(job, 40, OTHER_SITE + 4 * n) for n in range(5)]
            if turn >= 100:
                board.malloc(pid, 200, SITE)
            board.dump()
            board.free(*passing)
            board.exit(job)
        (suspect,) = self.leaks(board)["suspects"]
        series = suspect["series"]
        self.assertEqual(series["blocks"], [max(dump - 100, 0) for dump in series["dumps"]])

    def test_backlog_that_never_shrinks(self):
        board = Board()
        pid, held = board.start("app"), []
        for _ in range(12):
            held += [board.malloc(pid, 64, SITE) for _ in range(5)]
            board.free(*(held.pop(0) for _ in range(4)))
            board.dump()
        self.assertEqual(self.suspects(board), [("growing", pid, 12)])

    def test_cache_that_is_flushed_now_and_then(self):
        board = Board()
        pid, held = board.start("app"), []
        for turn in range(29):
            if turn % 10 == 0:
                board.free(*held)
                held = []
            held.append(board.malloc(pid, 64, SITE))
            board.dump()
        self.assertEqual(self.suspects(board), [])

    def test_leak_that_stops_when_the_heap_is_full(self):
        for failure, verdicts in (("mm_malloc: WARNING: Allocation failed, size 248", 1), ("", 0)):
            board = Board()
            self.leaky_rounds(board, 8)
            for _ in range(8):
                board.lines.append(failure)
                board.dump()
            self.assertEqual(self.suspects(board, "verdict"), [("growing",)] * verdicts)

    def test_boots_are_not_joined(self):
        board = Board()
        for blocks in range(1, 7):
            pid = board.start("app")
            for _ in range(blocks):
                board.malloc(pid, 200, SITE)
            board.dump()
            board.boot()
        self.assertEqual(self.suspects(board), [])

    def test_leak_of_an_early_boot_is_kept(self):
        board = Board()
        self.leaky_rounds(board, 5)
        for _ in range(30):
            board.boot()
            self.leaky_rounds(board, 4, OTHER_SITE)
        self.assertCountEqual(self.suspects(board, "blocks"), [(5,), (4,)])
        self.assertIn((1, 5), self.suspects(board, "boot", "blocks"))

    def test_job_that_leaks_at_each_run_is_one_suspect(self):
        for backtraces in (True, False):
            for ps, verdict in ((True, "orphaned"), (False, "growing")):
                board = Board(backtraces=backtraces)
                board.dump()
                for _ in range(6):
                    self.run_job(board)
                    board.dump()
                if ps:
                    board.ps()
                    board.dump()
                found = self.suspects(board, "verdict", "tasks", "bytes_per_dump")
                self.assertEqual(found, [(verdict, 6, 152)], (backtraces, ps))

    def test_orphans_of_before_the_first_dump_are_listed_apart(self):
        board = Board()
        self.run_job(board, 3)
        for _ in range(4):
            board.dump()
        board.ps()
        report = self.leaks(board)
        self.assertEqual(report["suspects"], [])
        self.assertEqual(brief(report["already_orphaned"]), [("already-orphaned", 2, 3)])

    def test_task_that_was_alive_at_the_first_dump_leaves_orphans(self):
        board = Board()
        pid = board.start("app")
        board.malloc(pid, 100, SITE)
        for turn in range(4):
            if turn == 2:
                board.exit(pid)
            board.ps()
            board.dump()
        self.assertEqual(self.suspects(board, "verdict", "name"), [("orphaned", "app")])

    def test_task_started_after_the_only_ps_is_no_orphan(self):
        board = Board()
        board.ps()
        board.dump()
        board.malloc(board.start("late"), 100, SITE)
        for _ in range(4):
            board.dump()
        report = self.leaks(board)
        self.assertEqual(report["suspects"], [])
        self.assertIn(("undecided", 2, 1), brief(report["undecided"]))

    def test_task_that_exits_after_the_last_dump_is_no_orphan(self):
        board = Board()
        pid = board.start("app")
        block = board.malloc(pid, 100, SITE)
        board.ps()
        for _ in range(4):
            board.dump()
        board.free(block)
        board.exit(pid)
        board.ps()
        self.assertEqual(self.suspects(board), [])

    def test_table_of_leaks_after_the_last_dump(self):
        board = Board()
        board.dump()
        self.run_job(board, 2)
        board.dump(leak=True)
        self.assertEqual(self.suspects(board), [("orphaned", 2, 2)])

    def test_stack_of_a_running_task_is_no_suspect(self):
        for printing in ({}, {"backtraces": False}, {"sequences": False}):
            for ps in (True, False):
                board = Board(**printing)
                board.dump()
                launcher = board.start("launcher")
                board.start("daemon", launcher, 4096)
                board.exit(launcher)
                for _ in range(4):
                    board.dump()
                board.ps() if ps else board.dump(leak=True)
                self.assertEqual(self.suspects(board), [], (printing, ps))

    def test_tasks_started_one_by_one_are_no_leak(self):
        board = Board()
        for number in range(8):
            board.malloc(board.start(f"worker{number}", SHELL), 100, SITE)
            board.ps()
            board.dump()
        self.assertEqual(self.suspects(board), [])

    def test_leak_of_blocks_as_large_as_a_stack(self):
        board = Board()
        board.start("app")
        board.dump()
        self.run_job(board, 1, 2048)
        for _ in range(3):
            board.ps()
            board.dump()
        self.assertEqual(self.suspects(board), [("orphaned", 3, 1)])

    def test_only_the_task_that_leaks_through_a_shared_stack(self):
        board = Board()
        leaky, tidy = board.start("leaky"), board.start("tidy")
        board.malloc(tidy, 100, SITE)
        for _ in range(5):
            board.malloc(leaky, 100, SITE)
            board.dump()
        self.assertEqual(self.suspects(board), [("growing", leaky, 5)])

    def test_workers_that_take_turns_at_leaking(self):
        board = Board()
        workers = [board.start("worker") for _ in range(4)]
        board.ps()
        for turn in range(7):
            board.malloc(workers[turn % 4], 100, SITE)
            board.dump()
        self.assertEqual(self.suspects(board, "blocks", "tasks"), [(7, 4)])

    def test_ring_that_passes_from_one_task_to_another(self):
        board = Board()
        first, second = board.start("first"), board.start("second")
        held = [board.malloc(first, 100, SITE) for _ in range(10)]
        for _ in range(7):
            board.dump()
            board.free(held.pop(0))
            held.append(board.malloc(second, 100, SITE))
        self.assertEqual(self.suspects(board), [])

    def test_backtraces_switched_on_late(self):
        board = Board(backtraces=False)
        leaky, tidy = board.start("leaky"), board.start("tidy")
        held = [board.malloc(tidy, 64, OTHER_SITE) for _ in range(20)]
        for turn in range(16):
            board.backtraces = turn >= 8
            board.free(held.pop(0))
            held.append(board.malloc(tidy, 64, OTHER_SITE))
            board.backtraces = turn >= 12
            board.malloc(leaky, 100, SITE)
            board.dump()
        self.assertEqual(self.suspects(board), [("growing", leaky, 16)])

    def test_stale_frames_do_not_hide_a_leak(self):
        board = Board()
        pid = board.start("app")
        for turn in range(8):
            board.malloc(pid, 100, SITE, 0x30000 + 4 * turn)
            board.dump()
        self.assertEqual(self.suspects(board), [("growing", pid, 8)])
