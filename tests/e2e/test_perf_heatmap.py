"""perf heatmap, on recordings that the tests put together."""

import xml.etree.ElementTree as xml

from perf_data import TEXT_BYTES, elf
from perf_test import BASE, BUILD_ID, PID, PerfDataTest
from program import warning_codes

# With pages of 1 KiB, four to a page from 0x5000. The last page has no names.
NAMES = ["main", "work", "helper", "cold", "_ZN3geo4areaEii", "f5", "f6", "f7", "tail"]
SAMPLES = {0x120: 50, 0x220: 10, 0x420: 30, 0x820: 9, 0xC20: 1}


def pages(report):
    return {page["address"]: page["samples"] for page in report["pages"]}


class Heatmap(PerfDataTest):
    def setUp(self):
        super().setUp()
        self.write("app", elf(NAMES, BUILD_ID))

    def heat(self, *options, path=None, samples=SAMPLES):
        recording = self.start(path=path)
        recording.build_id(path or self.program, BUILD_ID)
        recording.map(PID, 0x1000, TEXT_BYTES, "/lib/libother.so.1")
        for offset, count in samples.items():
            for _ in range(count):
                recording.sample(PID, BASE + offset)
        for _ in range(200):
            recording.sample(PID, 0x1010)
        return "perf", "heatmap", *self.arguments(recording, "--page-size", "1K", *options)[2:]

    def test_pages_are_by_the_binarys_own_addresses(self):
        report = self.json(*self.heat("--binary", self.program))
        self.assertEqual(
            list(pages(report).items()),
            [("0x5000", 60), ("0x5400", 30), ("0x5800", 9), ("0x5c00", 1)],
        )
        self.assertEqual(
            [[tuple(symbol.values()) for symbol in page["symbols"]] for page in report["pages"]],
            [[("work", 50), ("helper", 10)], [("geo::area", 30)], [("tail", 9)], [(None, 1)]],
        )
        self.assertEqual((report["samples"], report["samples_in_binary"]), (300, 100))
        self.assertEqual((report["addresses"], report["warnings"]), ("virtual", []))

    def test_coverage_counts_pages_and_what_ordering_would_leave(self):
        coverage = self.json(*self.heat())["coverage"]
        self.assertEqual(
            [(row["percent"], row["pages"], row["pages_if_ordered"]) for row in coverage],
            [(50, 1, 1), (90, 2, 1), (99, 3, 1), (100, 4, None)],
        )

    def test_top_takes_from_both_sides_of_the_huge_region_or_by_the_peak(self):
        for options, expected in [
            (["--top", "1"], ["0x5000"]),
            (["--top", "1", "--huge-region", "2K"], ["0x5000", "0x5800"]),
            (["--top", "15%"], ["0x5000", "0x5400", "0x5800"]),
            (["--top", "15.1%"], ["0x5000", "0x5400"]),
        ]:
            with self.subTest(options):
                self.assertEqual(list(pages(self.json(*self.heat(*options)))), expected)

    def test_without_the_binary_pages_are_by_file_offset(self):
        report = self.json(*self.heat("--binary", "gone", path="/opt/gone"))
        self.assertEqual(pages(report), {"0x1000": 60, "0x1400": 30, "0x1800": 9, "0x1c00": 1})
        self.assertEqual(report["addresses"], "file-offset")
        self.assertIn("file-offsets", warning_codes(report))

    def test_a_renamed_copy_is_known_by_its_build_id(self):
        report = self.json(*self.heat("--binary", self.program, path="/opt/gone"))
        self.assertEqual((pages(report)["0x5000"], report["warnings"]), (60, []))

    def test_another_build_names_nothing(self):
        other = self.write("gone", elf(NAMES, bytes(reversed(BUILD_ID))))
        report = self.json(*self.heat("--binary", other, path="/opt/gone"))
        self.assertIn("elf-mismatch", warning_codes(report))
        self.assertEqual((report["addresses"], report["functions"]), ("file-offset", []))

    def test_text(self):
        text = self.heaptally(*self.heat("--huge-region", "2K")).stdout
        self.assert_golden("perf-heatmap.txt", text.replace(str(self.scratch), "/opt"))

    def test_order_files_name_the_hottest_first(self):
        order = self.scratch / "order"
        self.heaptally(*self.heat("--order-file", order))
        self.assertEqual(order.read_text(), "work\n_ZN3geo4areaEii\nhelper\ntail\n")

    def test_odd_names_stay_text_in_the_picture_and_out_of_linker_scripts(self):
        name = '</text>&"x") *(.data\x1b'
        self.write("app", elf(["main", name, "helper"], BUILD_ID))
        order = self.scratch / "order"
        done = self.heaptally(
            *self.heat("--format", "svg", "--order-file", order, "--linker", "ld")
        )
        self.assertIn(name.replace("\x1b", "?"), list(xml.fromstring(done.stdout).itertext()))
        self.assertIn(".text.helper", order.read_text())
        self.assertNotIn("data", order.read_text())

    def test_the_picture_has_a_bar_for_each_page_and_its_phases_in_order(self):
        done = self.heaptally(*self.heat("--format", "svg", samples={0x820: 100, 0x20: 50}))
        picture = xml.fromstring(done.stdout)
        bars = [rect for rect in picture.iterfind("{*}rect") if len(rect)]
        self.assertEqual([bar[0].text for bar in bars], ["main: 50", "tail: 100"])
        self.assertEqual(float(bars[1].get("width")), 2 * float(bars[0].get("width")))

        starts = {}
        for path in picture.iterfind("{*}path[@shape-rendering]"):
            for cell in path.get("d").split("M")[2:]:
                x, y = map(int, cell.partition("H")[0].split())
                starts[y] = min(x, starts.get(y, x))
        upper, lower = sorted(starts)
        self.assertGreater(starts[upper], starts[lower])

    def test_one_sample_still_makes_a_picture(self):
        recording = self.start()
        recording.sample(PID, BASE)
        done = self.heaptally("perf", "heatmap", *self.arguments(recording, "--format", "svg")[2:])
        self.assertIn("main", list(xml.fromstring(done.stdout).itertext()))
        self.assertNotIn("nan", done.stdout)

    def test_refusals(self):
        self.assert_fails(2, ["--top", "5x"], *self.heat("--top", "5x"))
        self.assert_fails(2, ["--order-file"], *self.heat("--linker", "ld"))
        self.assert_fails(2, ["power of two"], "perf", "heatmap", "x", "--page-size", "3000")
        self.assert_fails(2, ["overwrite"], *self.heat("--order-file", self.program))
        self.assert_fails(3, ["nope", "app, libother.so.1"], *self.heat("--binary", "nope"))
        self.assert_fails(3, ["README.md"], *self.heat("--binary", "fixtures/README.md"))
        script = self.write("script", "app 1 1.000000: 1 cpu-clock:  5020 f+0x1 (/opt/app)\n")
        self.assert_fails(3, ["perf report -D"], "perf", "heatmap", script)

    def test_no_order_file_is_written_without_names(self):
        order = self.scratch / "order"
        done = self.heaptally(*self.heat("--order-file", order, path="/opt/gone"), status=3)
        self.assertIn("not written", done.stderr)
        self.assertFalse(order.exists())
