from program import DEMO, ProgramTest, warning_codes
from tiny_log import free_dump, packed, used_dump

GUARD = (0, 48)
SPLIT = packed([GUARD, (3, 4000), 1000, (4, 64, 0x10), 2000, (3, 9000), 200, GUARD])
RUNS = [(1000, 0x20000FD0), (2000, 0x200013F8), (200, 0x20003EF0)]


def failure(request, summary=True):
    text = f"mm_malloc: WARNING: Allocation failed, size {request}\n"
    figures = "mm_malloc: Total:16360, used:13160, free:3200, largest:2000, nused:5, nfree:3\n"
    return text + (figures if summary else "")


class FragTest(ProgramTest):
    def frag(self, log, *options):
        return self.json("frag", self.write("a.log", log), *options)

    def test_gaps_and_the_free_table_give_the_same(self):
        for source, log in {
            "gaps": used_dump(SPLIT),
            "free-table": used_dump(SPLIT) + free_dump(RUNS),
        }.items():
            (heap,) = self.frag(log)["heaps"]
            self.assertEqual(
                (heap["source"], heap["exact"], heap["free_bytes"], heap["largest_free"]),
                (source, True, 3200, 2000),
            )
            self.assertEqual(heap["fragmentation_percent"], 37.5)
            self.assertEqual([row["from"] for row in heap["histogram"]], [128, 512, 1024])
            self.assertEqual(
                [(p["address"], p["bytes"], p["pid"], p["largest_if_freed"]) for p in heap["pins"]],
                [("0x200013b8", 64, 4, 3064)],
            )

    def test_a_free_table_pairs_with_a_later_dump_or_stands_alone(self):
        self.assertEqual(len(self.frag(free_dump(RUNS) + used_dump(SPLIT))["heaps"][0]["pins"]), 1)
        report = self.frag(free_dump(RUNS))
        self.assertEqual((report["dump"], report["heaps"][0]["free_bytes"]), (None, 3200))

    def test_the_gap_between_two_regions_is_not_free(self):
        second = packed([GUARD, 500, GUARD], 0x20010000)
        (heap,) = self.frag(used_dump(SPLIT + second))["heaps"]
        self.assertEqual((heap["free_bytes"], heap["largest_free"]), (3700, 2000))

    def test_neighbours_that_split_a_run_together_are_not_overrated(self):
        blocks = packed([GUARD, 1000, (4, 64), (5, 72), 2000, GUARD])
        pins = self.frag(used_dump(blocks))["heaps"][0]["pins"]
        self.assertEqual(
            [(pin["pid"], pin["largest_if_freed"], pin["splits_bytes"]) for pin in pins],
            [(5, 2072, 3136), (4, 2000, 3136)],
        )

    def test_without_guards_the_figures_are_marked_as_estimates(self):
        report = self.frag(used_dump(SPLIT[1:-1]))
        (heap,) = report["heaps"]
        self.assertEqual(warning_codes(report), ["free-space-estimated"])
        self.assertEqual((heap["exact"], heap["fragmentation_percent"]), (False, None))
        (heap,) = self.frag(used_dump(packed([(3, 64), (4, 64)])))["heaps"]
        self.assertIsNone(heap["free_bytes"])

    def test_a_damaged_free_table_is_passed_over(self):
        damaged = free_dump(RUNS).replace(f"{2000:12}{44:9} 0x200013f8\n", "")
        report = self.frag(used_dump(SPLIT) + damaged)
        self.assertEqual(warning_codes(report), ["incomplete-dump"])
        self.assertEqual(report["heaps"][0]["free_bytes"], 3200)

    def test_a_cut_free_table_gives_lower_bounds_or_nothing(self):
        for lines, free_bytes in (3, None), (4, 1000):
            (heap,) = self.frag("".join(free_dump(RUNS).splitlines(True)[:lines]))["heaps"]
            self.assertEqual((heap["free_bytes"], heap["largest_free"]), (free_bytes, free_bytes))
            self.assertEqual((heap["exact"], heap["fragmentation_percent"]), (False, None))
        self.assertEqual(self.frag(free_dump([]))["heaps"][0]["free_bytes"], 0)

    def test_the_gaps_of_overlapping_blocks_are_estimates(self):
        report = self.frag(used_dump([SPLIT[0], (3, 400000, SPLIT[1][2]), *SPLIT[2:]]))
        self.assertIn("free-space-estimated", warning_codes(report))
        self.assertFalse(report["heaps"][0]["exact"])

    def test_later_dumps_are_not_passed_over_in_silence(self):
        whole = used_dump(SPLIT)
        cut = "".join(whole.splitlines(True)[:-4])
        self.assertEqual(warning_codes(self.frag(whole + cut)), ["incomplete-dump"])
        log = self.write("a.log", whole + free_dump(RUNS) + whole * 2)
        self.assertIn("--dump 4 shows", " ".join(self.heaptally("frag", log).stdout.split()))

    def test_each_cause_of_a_failed_allocation(self):
        for request, cause in (3000, "fragmented"), (4000, "exhausted"), (20000, "too-large"):
            (found,) = self.frag(failure(request) + used_dump(SPLIT))["failures"]
            self.assertEqual((found["request_bytes"], found["cause"]), (request, cause))
            self.assertEqual("0x200013b8" in found["explanation"], cause == "fragmented")

    def test_a_failure_needs_no_dump_and_no_summary_is_not_zero(self):
        self.assertEqual(self.frag(failure(3000))["failures"][0]["cause"], "fragmented")
        (found,) = self.frag(used_dump(SPLIT) + failure(3000, summary=False))["failures"]
        self.assertEqual((found["cause"], found["free_bytes"]), (None, None))

    def test_the_demo_firmware_agrees_with_its_own_summary(self):
        arguments = "frag", DEMO / "cortex-m-oom.log", "-e", DEMO / "cortex-m.elf"
        report = self.json(*arguments)
        for figures in report["heaps"][0], report["failures"][0]:
            self.assertEqual((figures["free_bytes"], figures["largest_free"]), (247944, 246720))
        self.assert_golden("frag.txt", self.heaptally(*arguments).stdout)

    def test_the_gaps_in_a_trace_are_not_free_space(self):
        trace = "#m:0x20003a10;0x8004a1d-36\n#m:0x20003ac0;0x8004a1d-36\n"
        self.assert_fails(3, ["is a trace"], "frag", self.write("a.log", trace))
        report = self.frag(trace + "#m:0x0;0x8007009-90000\n")
        self.assertEqual((report["heaps"], report["failures"][0]["request_bytes"]), ([], 90000))

    def test_a_partial_dump_is_refused(self):
        log = self.write("a.log", used_dump(SPLIT[1:3], "memdump leak", "Memdump leak"))
        self.assert_fails(3, [log, "memdump free"], "frag", log)
        self.assert_fails(2, ["no dump 2"], "frag", log, "--dump", 2)
