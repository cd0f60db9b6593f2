"""A log with no blocks is judged by its heaps' totals."""

import random

from program import DEMO, ProgramTest, warning_codes

TOTAL = 200_000
HEADER = "      total       used       free    maxused    maxfree  nused  nfree name\n"


def free_row(used, name="Umem"):
    free = TOTAL - used
    return f"{TOTAL:11}{used:11}{free:11}{used:11}{free * 3 // 4:11}     40      5 {name}\n"


def free_log(levels, stamp=lambda index: ""):
    return "".join(
        f"{stamp(index)}{line}"
        for index, used in enumerate(levels)
        for line in ("nsh> job\n", "nsh> free\n", HEADER, free_row(used))
    )


def every_ten_minutes(index):
    return f"[2026-03-04 {index // 6:02}:{index % 6}0:00] "


def ostest_table(before, after):
    rows = {
        "arena": (0x30000, 0x30000),
        "ordblks": (0x10, 0x12),  # Printed in decimal, they read 10 and 12.
        "mxordblk": (0x20000, 0x1F000),
        "uordblks": (before, after),
        "fordblks": (0x30000 - before, 0x30000 - after),
    }
    return "End of test memory usage:\nVARIABLE  BEFORE   AFTER\n======== ======== ========\n" + (
        "".join(f"{name:8} {old:8x} {new:8x}\n" for name, (old, new) in rows.items())
    )


def heap_summary(*frees):
    text = "Heap summary for capabilities 0x00000004:\n"
    for index, free in enumerate(frees):
        text += (
            f"  At 0x3ffc{index}000 len 4000 free {free} allocated {3900 - free} min_free 4\n"
            f"    largest_free_block {free // 2} alloc_blocks 9 free_blocks 3 total_blocks 12\n"
        )
    return text + (
        f"  Totals:\n    free {sum(frees)} allocated {3900 * len(frees) - sum(frees)} "
        f"min_free 8 largest_free_block {max(frees) // 2}\n"
    )


LEAK = [20_000 + 300 * index for index in range(8)]
FLAT = [20_000] * 8


class TotalsTest(ProgramTest):
    def heap(self, log, *options):
        (heap,) = self.json("leaks", "-", *options, stdin=log)["heaps"]
        return heap

    def check(self, log, status, *options):
        return self.json("check", "-", *options, stdin=log, status=status)

    def test_rate_time_left_and_largest_block(self):
        report = self.json("leaks", "-", stdin=free_log(LEAK, every_ten_minutes))
        (heap,) = report["heaps"]
        self.assertEqual((heap["name"], heap["verdict"]), ("Umem", "growing"))
        self.assertEqual((heap["free_bytes"], heap["largest_free"]), (177_900, 133_425))
        self.assertEqual((heap["bytes_per_dump"], heap["bytes_per_hour"]), (300, 1800))
        self.assertAlmostEqual(heap["seconds_until_full"], 177_900 / 1800 * 3600)
        (suspect,) = report["suspects"]
        self.assertEqual((suspect["bytes"], suspect["site"]), (2100, None))
        self.assertEqual(suspect["series"]["bytes"], LEAK)
        self.assertIn("memdump", report["advice"])

    def test_no_times_give_no_rate_per_hour(self):
        heap = self.heap(free_log(LEAK))
        self.assertEqual((heap["bytes_per_hour"], heap["seconds_until_full"]), (None, None))

    def test_no_rate_across_a_clock_that_is_set(self):
        def stamp(index):
            return every_ten_minutes(index).replace("2026", "2000" if index < 4 else "2026")

        report = self.json("leaks", "-", stdin=free_log(LEAK, stamp))
        self.assertEqual(report["heaps"][0]["bytes_per_hour"], 1800)
        self.assertEqual(warning_codes(report), ["clock-jump"])

    def test_verdicts(self):
        noise = random.Random(1).randrange
        cases = {
            "flat": (FLAT, "steady", 0),
            "set-up": ([9000, 15_000, *FLAT], "settled", 0),
            "noise": ([20_000 + noise(2000) for _ in range(300)], "steady", 0),
            "leak": (LEAK, "growing", 1),
            "a few bytes": ([20_000 + 8 * index for index in range(6)], "growing", 1),
            "below the noise": ([9000 + 10 * i + noise(2000) for i in range(300)], "growing", 1),
            "late in a soak": (FLAT * 100 + LEAK, "growing", 1),
            "until full": ([*range(190_000, 199_901, 1100), *[199_900] * 30], "growing", 1),
            "a step at the end": ([*FLAT, 21_000], "undecided", 4),
            "three readings": (FLAT[:3], "too-few", 4),
        }
        for name, (levels, verdict, status) in cases.items():
            with self.subTest(name):
                self.assertEqual(self.heap(free_log(levels))["verdict"], verdict)
                self.assertIn("totals-only", warning_codes(self.check(free_log(levels), status)))

    def test_each_heap_is_judged(self):
        log = "".join(HEADER + free_row(5000, "Kmem") + free_row(used) for used in LEAK)
        report = self.check(log, 1)
        self.assertEqual([row["title"] for row in report["findings"]], ["heap Umem"])
        self.assertEqual([row["title"] for row in report["passed"]], ["heap Kmem"])
        self.assertIn("by the totals", report["passed"][0]["message"])

    def test_no_pass_without_evidence(self):
        banner = "NuttShell (NSH)\n"
        self.check(banner + free_log(FLAT), 0)
        self.check(free_log(FLAT) + banner + free_log(FLAT), 4)
        self.check(free_log(LEAK) + banner + free_log(FLAT), 1)
        self.check(free_log(FLAT), 4, "--per-test")
        self.check(free_log(FLAT), 4, "--write-baseline", self.scratch / "new")
        self.assertFalse((self.scratch / "new").exists())
        self.check(free_log(LEAK), 4, "--suppress", self.write("known", "leak:cache_*\n"))
        self.check(free_log([*FLAT, 21_000]), 0, "--allow-undecided")
        self.check(free_log(FLAT[:3]), 4, "--allow-undecided")

    def test_budgets(self):
        cases = {
            "[heap]\nbytes = 20000": 0,
            "[heap Umem]\nbytes = 19999": 1,
            "[heap]\nblocks = 39": 1,
            "[heap Kmem]\nbytes = 1M": 4,
            "[task *]\nbytes = 1M": 4,
        }
        for budget, status in cases.items():
            with self.subTest(budget):
                self.check(free_log(FLAT), status, "--budget", self.write("b.ini", budget + "\n"))

    def test_a_lost_digit_is_left_out(self):
        report = self.json("leaks", "-", stdin=free_log(LEAK).replace(" 22100 ", " 2210 ", 1))
        self.assertEqual(warning_codes(report), ["damaged-reading"])
        self.assertIn(":32:", report["warnings"][0]["message"])
        self.assertEqual(report["heaps"][0]["bytes_per_dump"], 300)

    def test_the_free_of_a_linux_host_is_no_heap(self):
        log = "  total used free shared buff/cache available\nMem: 9 2 3 1 4 6\nSwap: 8 0 8\n"
        self.assert_fails(3, ["no heap dump", "--figure"], "check", "-", stdin=log * 5)

    def test_meminfo_of_an_old_release(self):
        log = "nsh> cat /proc/meminfo\n   total used free largest\nUmem: 9000 5000 4000 1000\n"
        (heap,) = self.json("frag", "-", stdin=log)["heaps"]
        keys = ("source", "free_bytes", "largest_free", "fragmentation_percent", "free_blocks")
        self.assertEqual([heap[key] for key in keys], ["totals", 4000, 1000, 75, None])

    def test_ostest(self):
        log = "".join(ostest_table(0x1000 + 0xA0 * i, 0x10A0 + 0xA0 * i) for i in range(5))
        heap = self.heap(log)
        self.assertEqual((heap["readings"], heap["bytes_per_dump"]), (6, 0xA0))
        (heap,) = self.json("frag", "-", stdin=log)["heaps"]
        self.assertEqual(heap["free_bytes"], 0x30000 - 0x1000 - 5 * 0xA0)
        self.assertEqual((heap["largest_free"], heap["free_blocks"]), (0x1F000, 12))

    def test_regions_fill_in_turn_and_are_judged_as_one(self):
        rounds = [(200, 3000), (100, 3000), (0, 3000), (0, 2900), (0, 2800), (0, 2700)]
        log = "".join(heap_summary(*frees) for frees in rounds)
        heap = self.heap(log)
        self.assertEqual((heap["bytes_per_dump"], heap["free_bytes"]), (100, 2700))
        regions = self.json("frag", "-", stdin=log)["heaps"]
        self.assertEqual([row["largest_free"] for row in regions], [0, 1350])
        self.assertIn("heap_trace_dump", self.json("leaks", "-", stdin=log)["advice"])

    def test_figure(self):
        cases = {
            "heap: ([0-9]+)": lambda free: f"heap: {free}, min 100",
            "heap:": lambda free: f"heap: {free:,} bytes",
            "heap=[0-9]+": lambda free: f"7 tasks, heap={free} min=3",
            "(Heap|heap)=([0-9]+)": lambda free: f"heap={free}",
            "[0-9]+ bytes free": lambda free: f"{free} bytes free, 7 tasks",
            "state": lambda free: f"state {free}.00000 B",
            "room": lambda free: f"room {free / 1024} kbytes",
            "left (0x[0-9a-f]+)": lambda free: f"left {free:#x}",
            "left ([0-9.]+)": lambda free: f"left {free / 1024} KB",
        }
        for regex, words in cases.items():
            with self.subTest(regex):
                log = "".join(
                    f"I ({60_000 * i}) app: {words(51_200 - 512 * i)}\n" for i in range(6)
                )
                heap = self.heap(log, "--figure", regex)
                self.assertEqual((heap["free_bytes"], heap["used_bytes"]), (48_640, None))
                self.assertAlmostEqual(heap["bytes_per_hour"], 512 * 60)
                self.check(log, 1, "--figure", regex)

    def test_figure_after_different_words_is_of_different_heaps(self):
        log = "".join(
            f"I ({60_000 * i}) app: internal free: {9000 - 50 * i}\n"
            f"I ({60_000 * i}) app: psram free: 400000\n"
            for i in range(12)
        )
        heaps = self.json("leaks", "-", "--figure", "free:", stdin=log)["heaps"]
        self.assertEqual(
            [(heap["name"], heap["verdict"], heap["bytes_per_hour"]) for heap in heaps],
            [("internal free", "growing", 3000), ("psram free", "steady", None)],
        )

    def test_figure_after_a_word_that_does_not_recur_is_of_the_same_heap(self):
        steps = "boot", "wifi", "loop", "loop", "loop", "loop"
        log = "".join(f"{step} free: {9000 - 50 * i}\n" for i, step in enumerate(steps))
        self.assertEqual(self.heap(log, "--figure", "free:")["readings"], 6)

    def test_clocks_of_readings(self):
        logs = {
            "a value in brackets": lambda i: f"10:{i:02}:00 temp [{20 + i}.5] heap",
            "Arduino": lambda i: f"[{60_000 * i:6}][I][main.cpp:42] loop(): heap",
            "date": lambda i: f"nsh> date\nThu, Dec 31 10:{i:02}:00 2026\nnsh> app\nheap",
        }
        for name, words in logs.items():
            with self.subTest(name):
                log = "".join(f"{words(i)} {9000 - 50 * i}\n" for i in range(8))
                self.assertAlmostEqual(self.heap(log, "--figure", "heap")["bytes_per_hour"], 3000)

    def test_a_last_figure_that_was_cut_leaves_the_rate(self):
        log = "".join(f"heap {90_000 - 50 * i}\n" for i in range(20)) + "heap 89\n"
        self.assertEqual(self.heap(log, "--figure", "heap")["bytes_per_dump"], 50)

    def test_figure_with_the_largest_block(self):
        report = self.json("frag", "-", "--figure", "([0-9]+)/([0-9]+)", stdin="ram 800/200\n")
        self.assertEqual(report["heaps"][0]["fragmentation_percent"], 75)

    def test_an_uptime_that_starts_again_is_a_reboot(self):
        log = "".join(f"I ({9000 * (i % 3)}) app: heap {900 - 100 * (i % 3)}\n" for i in range(30))
        report = self.check(log, 4, "--figure", "heap")
        self.assertEqual(report["reasons"][0]["title"], "reboot")

    def test_faulty_figures(self):
        log = "heap is low\n"
        self.assert_fails(2, ["--figure", "[0-9]"], "leaks", "-", "--figure", r"\d+", stdin=log)
        self.assert_fails(3, ["no line"], "leaks", "-", "--figure", "ram", stdin=log)
        self.assert_fails(3, [":1:", "no free bytes"], "leaks", "-", "--figure", "heap", stdin=log)

    def test_dumps_outrank_totals(self):
        log = (DEMO / "cortex-m.log").read_bytes()
        plain = self.json("leaks", "-", stdin=log)
        both = self.json("leaks", "-", "--figure", "heap", stdin=log + b"\nheap 5\n" * 9)
        self.assertEqual(both["suspects"], plain["suspects"])
        self.assertIn("figure-unused", warning_codes(both))

    def test_report_has_the_verdict_and_a_chart(self):
        report = self.json("report", "-", stdin=free_log(LEAK))
        self.assertEqual(report["check"]["verdict"], "fail")
        self.assertEqual(report["frag"]["heaps"][0]["free_bytes"], 177_900)
        page = self.heaptally("report", "-", stdin=free_log(LEAK)).stdout
        self.assertIn("bytes in use, in 8 readings", page)

    def test_heap_points_to_the_commands_that_read_totals(self):
        self.assert_fails(3, ["heaptally leaks", "memdump"], "heap", "-", stdin=free_log(LEAK))
