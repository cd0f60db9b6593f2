"""The HTML format and `report`, as far as they can be checked without a browser."""

import base64
import hashlib
import itertools
import re

import pages
from pages import Page
from program import DEMO, HEAPTALLY, ROOT, ProgramTest, warning_codes

LOG, ELF = DEMO / "cortex-m.log", DEMO / "cortex-m.elf"


def spans(numbers, width):
    """A region's flat list as (offset, bytes, ...)."""
    end = 0
    for at in range(0, len(numbers), width):
        gap, size, *rest = numbers[at : at + width]
        yield end + gap, size, *rest
        end += gap + size


class HtmlTest(ProgramTest):
    def page(self, *arguments, **options):
        return Page(self.heaptally(*arguments, "--format", "html", **options).stdout)

    def test_the_policy_allows_just_the_page_s_own_script_and_style(self):
        page = self.page("report", LOG, "-e", ELF)
        [policy] = [a["content"] for _, a in page.elements if "http-equiv" in a]
        rules = dict(rule.split(" ", 1) for rule in policy.split("; "))
        self.assertEqual(rules["default-src"], "'none'")
        for tag in "script", "style":
            digest = base64.b64encode(hashlib.sha256(page.texts[tag].encode()).digest()).decode()
            self.assertEqual(rules[f"{tag}-src"], f"'sha256-{digest}'")
        links = [a[key] for _, a in page.elements for key in ("href", "src") if key in a]
        self.assertEqual(links, ["data:,", "#main"])
        self.assertNotIn("import ", page.texts["script"])

    def test_each_command_gets_the_pictures_that_it_has_data_for(self):
        pictures = {"usage", "profile", "oldProfile", "map"}
        for command, expected in {
            "report": {"usage", "profile", "map"},
            "heap": {"profile", "map"},
            "leaks": {"usage", "profile"},
            "diff": {"profile", "oldProfile"},
            "frag": {"map"},
            "dumps": set(),
        }.items():
            with self.subTest(command):
                self.assertEqual(pictures & set(self.page(command, LOG).data), expected)

    def test_report_writes_a_page_by_default_and_heap_by_the_file_s_ending(self):
        self.assertTrue(self.heaptally("report", LOG).stdout.startswith("<!doctype html>"))
        self.heaptally("heap", LOG, "-o", self.scratch / "heap.html")
        page = Page((self.scratch / "heap.html").read_text())
        self.assertEqual(page.texts["title"], "heaptally heap cortex-m.log")

    def test_the_bytes_do_not_depend_on_the_workers(self):
        one, many = (self.heaptally("report", LOG, "-e", ELF, "-j", n).stdout for n in (1, 4))
        self.assertEqual(one, many)

    def test_the_parts_are_what_their_commands_report(self):
        whole = self.json("report", "-", "-e", ELF, stdin=LOG.read_bytes())
        for command in "check", "leaks", "heap", "frag", "dumps":
            with self.subTest(command):
                elf = () if command == "dumps" else ("-e", ELF)
                status = int(command == "check")
                alone = self.json(command, "-", *elf, stdin=LOG.read_bytes(), status=status)
                del alone["schema"], alone["warnings"]
                self.assertEqual(whole[command], alone)

    def test_the_verdict_follows_the_options_of_check(self):
        budget = self.write("heap.ini", "[heap]\nbytes = 8K\n")
        for verdict, log, *options in [
            ("fail", LOG),
            ("pass", DEMO / "cortex-m-noleak.log"),
            ("fail", DEMO / "cortex-m-noleak.log", "--budget", budget),
            ("fail", DEMO / "cortex-m-noleak.log", "--budget", budget, "--no-leaks"),
            ("inconclusive", self.write("one.log", pages.table([(1, 64, 0x1000, [])]))),
        ]:
            with self.subTest(log=log.name, options=options):
                data = self.page("report", log, "-e", ELF, *options).data
                self.assertEqual(data["verdict"], verdict)
                self.assertEqual("leaks" in data["parts"], "--no-leaks" not in options)

    def test_the_pictures_add_up(self):
        data = self.page("report", LOG, "-e", ELF).data
        self.assertEqual(sum(data["profile"]["shares"][3::4]), 20168)
        self.assertEqual(data["usage"]["dumps"], list(range(1, 9)))
        self.assertEqual(sum(task["bytes"][-1] for task in data["usage"]["tasks"]), 20168)

        [region] = data["map"]["regions"]
        blocks, free = list(spans(region["blocks"], 4)), list(spans(region["free"], 2))
        self.assertEqual((len(blocks), sum(block[1] for block in blocks)), (68, 20168))
        self.assertEqual((region["bytes"], region["holes"]), (256 * 1024, 0))
        for before, after in itertools.pairwise(sorted(blocks + free)):
            self.assertEqual(before[0] + before[1], after[0])

        [heap] = self.json("frag", LOG)["heaps"]
        marked = sorted(zip(region["pins"][1::3], region["pins"][0::3]))
        self.assertTrue(marked)
        self.assertEqual(
            [hex(int(region["address"], 16) + blocks[block][0]) for _, block in marked],
            [pin["address"] for pin in heap["pins"]],
        )

    def test_memories_far_apart_are_regions_of_their_own(self):
        log = pages.table([(1, 64, 0x20000000, []), (1, 64, 0x20000080, []), (2, 96, 2**31, [])])
        regions = self.page("heap", "-", stdin=log).data["map"]["regions"]
        self.assertEqual(
            [(r["address"], r["bytes"], r["free"]) for r in regions],
            [("0x20000000", 192, [64, 64]), ("0x80000000", 96, [])],
        )

    def test_the_gaps_of_a_damaged_dump_are_not_drawn_as_free(self):
        lines = pages.table([(1, 64, 0x20000000 + 64 * n, []) for n in range(3)]).splitlines(True)
        del lines[4]
        for command in "heap", "report":
            data = self.page(command, "-", stdin="".join(lines)).data
            self.assertIn("incomplete-dump", warning_codes(data))
            self.assertEqual([(r["free"], r["holes"]) for r in data["map"]["regions"]], [([], 1)])

    def test_report_works_with_what_a_log_has(self):
        footer = "  Total Blks  Total Size\n           1          64\n"
        text = LOG.read_text()
        for name, log, parts in [
            ("one dump", pages.table([(1, 64, 0x1000, [])]), {"heap", "frag"}),
            (
                "no owners",
                "Memdump all used memory node info:\n        Size    Address\n"
                "          64 0x20000000\n" + footer,
                {"heap", "frag"},
            ),
            (
                "no addresses",
                "Memdump task ALL\n   PID        Size Overhead    Address Backtrace\n"
                "     1          64       48*p \n" + footer,
                {"heap"},
            ),
            ("only free blocks", text[text.index("memdump free") :], {"frag"}),
        ]:
            with self.subTest(name):
                data = self.page("report", "-", stdin=log).data
                self.assertEqual(set(data["parts"]) & {"heap", "frag"}, parts)

    def test_a_log_without_dumps_leaves_no_file(self):
        page = self.scratch / "heap.html"
        self.assert_fails(3, ["standard input"], "report", "-", "-o", page, stdin="hello\n")
        self.assertFalse(page.exists())

    def test_report_refuses_csv(self):
        self.assert_fails(2, ["CSV", "heap"], "report", LOG, "--format", "csv")

    def test_names_cannot_become_markup(self):
        plain = self.page("report", "-", stdin=pages.table([(1, 64, 0x1000, [])]))
        page = self.page("report", self.write("<b>&'\".log", pages.hostile_log()))
        self.assertEqual(page.tags(), plain.tags())
        self.assertEqual(page.texts["title"], "heaptally report <b>&'\".log")
        names = [name for _, name, *_ in page.data["profile"]["labels"]]
        self.assertCountEqual(names, pages.HOSTILE_NAMES)

    def test_many_tasks_do_not_multiply_the_page(self):
        def size(task_count):
            blocks = [
                (1 + n % task_count, 64, 0x20000000 + 64 * n, [0x1000 + 2 * n, 0x800])
                for n in range(3000)
            ]
            return len(self.heaptally("report", "-", stdin=pages.table(blocks)).stdout)

        self.assertLess(size(500), 1.25 * size(2))

    def test_every_warning_has_its_meaning_in_the_manual(self):
        sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
        codes = set(re.findall(r'ht_warn\([^"]*"([a-z-]+)"', sources))
        meanings = (HEAPTALLY.parent / "gen/warning-meanings").read_text().splitlines()
        self.assertGreater(len(codes), 50)
        self.assertEqual(codes - {line.split("\t")[0] for line in meanings}, set())

    def test_top_limits_the_tables_and_not_the_pictures(self):
        log = pages.table([(1, 64, 0x20000000 + 64 * n, [0x1000 + 2 * n]) for n in range(5001)])
        for options, count in ((), 5000), (("--top", 0), 5001), (("--top", 3), 3):
            data = self.page("heap", "-", *options, stdin=log).data
            keys = [field["key"] for field in data["result"]["fields"]]
            stacks = data["result"]["rows"][0]["cells"][keys.index("stacks")]
            self.assertEqual((len(stacks["rows"]), bool(stacks["note"])), (count, count < 5001))
            self.assertEqual(len(data["profile"]["shares"]), 4 * 5001)
