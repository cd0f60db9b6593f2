"""Task lists that lack rows, single damaged bytes, and input that is there twice."""

from dataclasses import replace

from memdump import Block, heap, stamped, table, text
from program import DEMO, ProgramTest, warning_codes
from tiny_log import ps

TASKS = {0: "Idle_Task", 2: "nsh_main", 3: "meterd", 4: "radiod"}
FIXED = (DEMO / "cortex-m-fixed.log").read_bytes().decode()


def last_replaced(log, old, new):
    before, found, after = log.rpartition(old)
    assert found
    return before + new + after


def growing(count, seconds=None, churns=False):
    """Dumps that each have one more block, and if the heap churns, one that is replaced."""
    *low, guard = heap()
    dumps = []
    for i in range(count):
        more = [Block(3, 96, 100 + n, 0x20010000 + 0x100 * n, (0x08005000,)) for n in range(i)]
        more += [Block(2, 64, 500 + i, 0x20020000, (0x08006000,))] * churns
        lines = table([*low, *more, guard])
        dumps.append(["nsh> memdump", *(stamped(seconds + 10.25 * i, lines) if seconds else lines)])
    return dumps


class TaskListTest(ProgramTest):
    def verdicts(self, last_listing, blocks=None):
        dump = text("nsh> memdump", table(blocks or heap()))
        log = ps(TASKS) + dump * 4 + last_listing + dump * 2 + "nsh> "
        report = self.json("leaks", "-", stdin=log)
        return {leak["verdict"] for leak in report["suspects"] + report["undecided"]}

    def test_only_a_whole_list_shows_an_exit(self):
        rest = ps({pid: name for pid, name in TASKS.items() if pid != 4})
        for listing, expected in [
            (rest, {"orphaned"}),
            (rest.replace("> ps", "> ps 0 2 3"), set()),
            (rest.replace("> ps", "> top -n 3"), set()),
            (rest + "    4     4 100 RR       Tariscv_exception: PANIC!!! Exception = 5\n", set()),
            (rest + "    4     4 10wlan: up\n0 RR       Task      - Waiting\n", {"undecided"}),
            (rest.replace("COMMAND", "COMMND"), {"undecided"}),
            (ps(TASKS).replace("0" * 16, " " * 8), set()),
            (ps(TASKS).replace("0" * 16, "").replace("SIGMASK", ""), set()),
        ]:
            with self.subTest(listing=listing):
                self.assertEqual(self.verdicts(listing), expected)

    def test_no_task_has_exited_while_its_stack_is_allocated(self):
        *low, guard = heap()
        stacks = [Block(2, 2096, 50 + i, 0x20010000 + 0x1000 * i, (0x08007000,)) for i in (0, 1)]
        listing = ps({pid: name for pid, name in TASKS.items() if pid != 3})
        self.assertEqual(self.verdicts(listing, [*low, *stacks, guard]), {"undecided"})
        self.assertEqual(self.verdicts(listing * 2, [*low, *stacks, guard]), {"undecided"})
        self.assertEqual(self.verdicts(listing, [*low, stacks[1], guard]), {"orphaned"})

    def test_a_high_pid_that_is_listed_is_no_corruption(self):
        blocks = [replace(block, pid=16777300) if block.pid == 4 else block for block in heap()]
        log = ps({0: "Idle_Task", 16777300: "app"}).replace("1677730016777300", "16777300 16777300")
        report = self.json("dumps", "-", stdin=log + text("nsh> memdump", table(blocks)))
        self.assertEqual(warning_codes(report), [])


class OneByteTest(ProgramTest):
    def test_a_clean_run_still_matches_its_baseline(self):
        options = ["-e", DEMO / "cortex-m-fixed.elf"]
        baseline = self.scratch / "fixed.baseline"
        self.heaptally("check", "-", *options, "--write-baseline", baseline, stdin=FIXED)
        row = next(line for line in reversed(FIXED.splitlines()) if " 1584 " in line)
        row = row[row.index("]") :]
        for old, new in [
            (row, row[:-4] + row[-3:]),
            (row, row[:-4] + row[-5:]),
            (row, row.replace(" 0x2", " 0x", 1)),
            ("uplink", "uplnk"),
        ]:
            with self.subTest(new=new):
                log = last_replaced(FIXED, old, new)
                self.heaptally("check", "-", *options, "--baseline", baseline, stdin=log)

    def test_a_damaged_stamp_is_no_reboot(self):
        title = [line for line in FIXED.splitlines() if "task ALL" in line][4]
        for damaged in (title[:5] + title[4:], title[:4] + title[5:]):
            report = self.json("dumps", "-", stdin=FIXED.replace(title, damaged))
            self.assertEqual(report["events"], [])

    def test_a_doubled_digit_makes_no_owner(self):
        lines = table(heap())
        lines[5] = lines[5][:6] + lines[5][5:]
        (dump,) = self.json("dumps", "-", stdin=text("nsh> memdump", lines))["dumps"]
        self.assertFalse(dump["whole"])

    def test_a_footer_over_the_budget_fails(self):
        first, last = growing(2)
        total = sum(block.size for block in heap())
        budget = self.write("heap.budget", f"[heap]\nbytes = {total + 50}\n")
        log = text(first, [line for line in last if "0x20010000" not in line])
        self.heaptally("check", "-", "--no-leaks", "--budget", budget, stdin=log, status=1)
        doubled_row, doubled_digit = [*first[:5], *first[4:]], [*first[:-1], first[-1] + "0"]
        for damaged, status in ((doubled_row, 4), (doubled_digit, 0)):
            log = text(first, damaged)
            self.heaptally("check", "-", "--no-leaks", "--budget", budget, stdin=log, status=status)

    def test_a_table_of_leaks_without_its_title_is_not_the_heap(self):
        log = text(table(heap(guards=False))[2:])
        self.assertFalse(self.json("heap", "-", stdin=log)["dump"]["whole"])


class RepeatTest(ProgramTest):
    def whole(self, *dumps):
        report = self.json("dumps", "-", stdin=text(*dumps))
        self.assertEqual(report["events"], [])
        return sum(dump["whole"] for dump in report["dumps"])

    def test_a_stretch_pasted_twice_counts_once(self):
        for dumps in (growing(5, seconds=100.5), growing(5, churns=True)):
            self.assertEqual(self.whole(*dumps, *dumps[1:]), 5)
        plain = growing(5)
        self.assertEqual(self.whole(*plain, plain[0][8:], *plain[1:]), 5)

    def test_equal_dumps_of_a_quiet_heap_each_count(self):
        empty, full = growing(2)
        self.assertEqual(self.whole(*[full] * 5), 5)
        self.assertEqual(self.whole(*[stamped(12.5, full)] * 5), 5)
        self.assertEqual(self.whole(empty, full, empty, empty), 4)

    def test_a_log_given_twice_counts_once(self):
        logs = [self.write(name, text(*growing(1))) for name in ("a.log", "b.log")]
        report = self.json("check", *logs, *logs, status=4)
        self.assertIn("repeated-input", warning_codes(report))
        self.assertEqual(len(self.json("dumps", *logs, *logs)["dumps"]), 1)
