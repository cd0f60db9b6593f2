import csv
import gzip
import io
import subprocess

from program import DEMO, ProgramTest, built_with, warning_codes
from tiny_log import packed, ps, used_dump

LOG, ELF = "fixtures/demo/cortex-m.log", "fixtures/demo/cortex-m.elf"
# From fixtures/README.md.
SITES = {
    "sample_new": (16, 2352),
    "calibration_refresh": (4, 496),
    "packet_encode": (8, 1984),
    "topic_subscribe": (8, 648),
    "journal_append": (1, 1840),
    "bus_probe": (3, 1056),
    "neighbor_lookup": (6, 1488),
    "task_create": (10, 6824),
    None: (2, 96),
}
SHARED_STACK = packed([(0, 64), (3, 100, 0x10, 0x20), (4, 100, 0x10, 0x20), (4, 300, 0x10, 0x30)])


def sums(row):
    return row["blocks"], row["bytes"]


class HeapTest(ProgramTest):
    def test_sites_of_the_demo_firmware_on_both_targets(self):
        for name in "cortex-m", "rv32":
            report = self.json(
                "heap", DEMO / f"{name}.log", "-e", DEMO / f"{name}.elf", "--by=site"
            )
            found = {row["site"]: sums(row) for row in report["stacks"]}
            self.assertEqual({site: found[site] for site in SITES}, SITES)
            self.assertEqual(sums(report["total"]), (68, 20168))
            self.assertEqual(report["warnings"], [])

    def test_text_is_the_same_for_any_number_of_workers(self):
        for jobs in 1, 8:
            self.assert_golden(
                "heap.txt", self.heaptally("heap", LOG, "-e", ELF, "-j", jobs).stdout
            )

    def test_every_grouping_adds_up_and_fits_80_columns(self):
        for by in "stack", "site", "file", "size":
            rows = self.json("heap", LOG, "-e", ELF, "--by", by)["stacks"]
            self.assertEqual(sum(row["bytes"] for row in rows), 20168)
            self.assertEqual(rows, sorted(rows, key=lambda row: -row["bytes"]))
            text = self.heaptally("heap", LOG, "-e", ELF, "--by", by, "--top", 0).stdout
            self.assertLessEqual(max(map(len, text.splitlines())), 80)
            self.assertNotIn("\x1b", text)

    def test_an_inlined_site_has_two_frames_at_the_printed_address(self):
        stacks = self.json("heap", LOG, "-e", ELF)["stacks"]
        frames = next(row for row in stacks if row["site"] == "sample_new")["frames"]
        inner, outer = [frame for frame in frames if frame["function"].startswith("s")][:2]
        self.assertEqual((inner["inlined"], outer["inlined"]), (True, False))
        self.assertEqual((outer["function"], outer["address"]), ("sensor_poll", inner["address"]))
        self.assertIn(f"{int(inner['address'], 16):#010x}", (DEMO / "cortex-m.log").read_text())

    def test_skip_moves_the_site_outwards(self):
        rows = self.json("heap", LOG, "-e", ELF, "--by", "site", "--skip", "packet_*")["stacks"]
        self.assertIn(("report_publish", 1984), [(row["site"], row["bytes"]) for row in rows])

    def test_tasks_that_share_a_stack_each_get_their_own_part(self):
        log = self.write("a.log", used_dump(SHARED_STACK) + ps({0: "idle", 3: "=a,b"}))
        report = self.json("heap", log)
        self.assertEqual(
            [(row["pid"], row["name"], row["bytes"]) for row in report["pids"]],
            [(4, None, 400), (3, "=a,b", 100), (0, "idle", 64)],
        )
        self.assertEqual([sums(row) for row in report["stacks"]], [(1, 300), (2, 200), (1, 64)])
        rows = csv.DictReader(io.StringIO(self.heaptally("heap", log, "--format", "csv").stdout))
        self.assertEqual(
            [(row["pid"], row["name"], row["bytes"]) for row in rows],
            [("4", "", "300"), ("3", "'=a,b", "100"), ("4", "", "100"), ("0", "idle", "64")],
        )
        self.assertEqual(sums(self.json("heap", log, "--pid", 4)["total"]), (2, 400))
        sizes = self.json("heap", log, "--pid", 4, "--by", "size")["stacks"]
        self.assertEqual([(row["size"], row["blocks"]) for row in sizes], [(300, 1), (100, 1)])

    def test_the_last_whole_dump_wins_over_later_partial_and_cut_ones(self):
        whole = used_dump(SHARED_STACK)
        partial = used_dump(SHARED_STACK[1:2], "memdump leak", "Memdump leak")
        log = self.write("a.log", used_dump(SHARED_STACK[:3]) + whole + partial)
        report = self.json("heap", log)
        self.assertEqual((report["dump"]["number"], report["warnings"]), (2, []))
        self.assertEqual(warning_codes(self.json("heap", log, "--dump", 3)), ["incomplete-dump"])

        cut = self.write("b.log", whole + whole[: whole.index("  Total Blks")])
        report = self.json("heap", cut)
        self.assertEqual(
            (report["dump"]["number"], warning_codes(report)), (1, ["incomplete-dump"])
        )

    def test_a_partial_dump_never_shows_an_absent_task_as_zero(self):
        log = self.write("a.log", used_dump(SHARED_STACK[1:2], "memdump leak", "Memdump leak"))
        self.assertIn("NOT the whole heap", self.heaptally("heap", log).stdout)
        self.assert_fails(3, ["pid 4", "not the whole heap"], "heap", log, "--pid", 4)

    def test_a_log_without_backtraces_gives_totals_and_the_options_for_more(self):
        text = self.heaptally("heap", "-", stdin=used_dump(packed([(0, 64), (3, 100)]))).stdout
        self.assertIn("164 bytes in 2 blocks", text)
        self.assertIn("CONFIG_MM_BACKTRACE=12", text)

    def test_packed_piped_and_split_logs_read_alike(self):
        plain = (DEMO / "rv32.log").read_bytes()
        middle = plain.index(b"\n", len(plain) // 2) + 1
        forms = [
            [self.write("a.gz", gzip.compress(plain[:middle]) + gzip.compress(plain[middle:]))],
            [self.write("1.log", plain[:middle]), self.write("2.log", plain[middle:])],
            ["-"],
        ]
        packed_log = subprocess.run(["zstd"], input=plain, capture_output=True, check=True).stdout
        if built_with("ZSTD"):
            forms.append([self.write("a.zst", packed_log)])
        else:
            self.assert_fails(3, ["CONFIG_ZSTD"], "heap", self.write("a.zst", packed_log))
        expected = self.json("heap", DEMO / "rv32.log")["stacks"]
        for form in forms:
            self.assertEqual(self.json("heap", *form, stdin=plain)["stacks"], expected)

    def test_folded_stacks_count_bytes_from_the_outermost_function_in(self):
        lines = self.heaptally("heap", LOG, "-e", ELF, "--format", "folded").stdout.splitlines()
        self.assertIn("task_start;sensord_main;sensor_poll;sample_new;malloc;mm_malloc 2352", lines)
        self.assertEqual(sum(int(line.rsplit(" ", 1)[1]) for line in lines), 20168)


class ClassicTest(ProgramTest):
    def test_each_number_stands_under_its_heading(self):
        blocks = packed([(4, 64), (3, 100, 0x80000010), (4, 100, 0x80000010), (4, 100, 0x80000010)])
        log = self.write("a.log", used_dump(blocks) + used_dump(blocks))
        self.assertEqual(
            self.heaptally("-f", log).stdout,
            "total memory used for ervey pid\npid       total size\n"
            "3         100   \n4         264   \nall used memory 364   \n"
            "cnt   size   pid  overhead   addr         mem\n"
            "2     100    4      48    0x200000a4   0x80000010 \n\n"
            "1     64     4      48    0x20000000   \n"
            "1     100    3      48    0x20000040   0x80000010 \n\n",
        )

    def test_the_scripts_long_flags_give_names_as_addr2line_does(self):
        out = self.scratch / "out.json"
        self.heaptally(
            "--file", LOG, "--elffile", ELF, "--prefix", "", "--ncpu", 0, "--output", out
        )
        self.assertRegex(out.read_text(), r"\n    packet_encode\n    \S*uplink\.c:24\n")
        short = self.heaptally("-f", LOG, "-e", ELF, "-p", "arm-none-eabi-", "-j", 1)
        self.assertEqual((short.stdout, short.stderr), (out.read_text(), ""))
