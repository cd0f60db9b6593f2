"""`check`: its verdicts, and the files that users keep for it."""

import xml.etree.ElementTree as ElementTree

from board import Board, first_dumps
from program import DEMO, FIXTURES, ProgramTest, warning_codes

LEAKY = (DEMO / "cortex-m.log", "-e", DEMO / "cortex-m.elf")
FIXED = (DEMO / "cortex-m-fixed.log", "-e", DEMO / "cortex-m-fixed.elf")
CONTROL = (DEMO / "cortex-m-noleak.log", "-e", DEMO / "cortex-m.elf")
VERSION_1 = FIXTURES / "check/version-1.baseline"
LEAKY_SITES = [
    *("sample_new", "calibration_refresh", "packet_encode", "topic_subscribe"),
    *("journal_append", "bus_probe"),
]
VERDICTS = {0: "pass", 1: "fail", 4: "inconclusive"}
CRASH = "Assertion failed : at file: main.c:179 task: app process: app 0x1815d\r\n"


def column(rows, key):
    return [row[key] for row in rows]


def quiet_board(dumps=4, ps=True, name="app", blocks=1, **printing):
    board = Board(**printing)
    pid = board.start(name)
    for _ in range(blocks):
        board.malloc(pid, 1000, 0x20000)
    if ps:
        board.ps()
    for _ in range(dumps):
        board.print_free()
        board.dump()
    return board


class CheckTest(ProgramTest):
    def check(self, status, *arguments, **options):
        report = self.json("check", *arguments, status=status, **options)
        self.assertEqual(report["verdict"], VERDICTS[status])
        self.assertEqual(bool(report["findings"]), status == 1)
        return report

    def doubts(self, *arguments, **options):
        return column(self.check(4, *arguments, **options)["reasons"], "title")


class VerdictTest(CheckTest):
    def test_leaks_fail_and_controls_pass(self):
        findings = self.check(1, *LEAKY)["findings"]
        self.assertCountEqual(column(findings, "site"), LEAKY_SITES)
        self.assertEqual(set(column(findings, "rule")), {"leak"})
        self.assertEqual(self.check(0, *FIXED)["warnings"], [])
        self.assertEqual(self.check(0, *CONTROL)["warnings"], [])

    def test_four_dumps_are_needed(self):
        self.assertEqual(self.doubts("-", stdin=first_dumps(LEAKY[0], 3)), ["too few dumps"])
        self.check(1, "-", stdin=first_dumps(LEAKY[0], 4))
        self.check(0, "-", "--allow-undecided", stdin=first_dumps(CONTROL[0], 4))

    def test_damaged_dumps_do_not_count(self):
        board = quiet_board(3)
        board.dump(lost_row=1)
        report = self.check(4, "-", stdin=board.log())
        self.assertIn("incomplete-dump", warning_codes(report))

    def test_no_whole_dump(self):
        board = quiet_board(0)
        board.dump(lost_row=1)
        budget = self.write("b", "[heap]\nbytes = 1M\n")
        doubts = self.doubts("-", "--no-leaks", "--budget", budget, stdin=board.log())
        self.assertEqual(doubts, ["no whole dump"])

    def test_growth_that_only_damaged_dumps_show(self):
        board = quiet_board()
        baseline = self.scratch / "heap.baseline"
        self.check(0, "-", "--write-baseline", baseline, stdin=board.log())
        by_baseline = ("-", "--no-leaks", "--baseline", baseline)
        title = ["growth in damaged dumps"]
        board.malloc(2, 5000, 0x20000)
        board.dump(lost_row=0)
        self.assertEqual(self.doubts(*by_baseline, stdin=board.log()), title)
        self.assertEqual(self.doubts("-", stdin=board.log()), title)

    def test_damaged_dumps_that_show_no_growth_are_harmless(self):
        board = quiet_board()
        for _ in range(3):
            board.dump(lost_row=0)
        self.check(0, "-", stdin=board.log())

    def test_failed_allocation_gets_a_warning(self):
        log = quiet_board().log() + "\r\nmm_malloc: WARNING: Allocation failed, size 4112\r\n"
        self.assertIn("allocation-failed", warning_codes(self.check(0, "-", stdin=log)))

    def test_crash_or_reboot_spoils_a_clean_run(self):
        board = quiet_board()
        self.check(0, "-", stdin=board.log())
        self.assertEqual(self.doubts("-", stdin=board.log() + "\r\n" + CRASH), ["crash"])
        board.boot()
        self.assertEqual(self.doubts("-", stdin=board.log()), ["reboot"])

    def test_reset_before_the_first_dump_is_harmless(self):
        self.check(0, "-", stdin=quiet_board(0).log() + quiet_board().log())

    def test_finding_outranks_a_crash(self):
        report = self.check(1, "-", stdin=LEAKY[0].read_text() + "\r\n" + CRASH)
        self.assertEqual(column(report["reasons"], "title"), ["crash"])

    def test_wrong_elf(self):
        self.assertEqual(self.doubts(FIXED[0], *LEAKY[1:]), ["wrong ELF"])
        findings = self.check(1, LEAKY[0], *FIXED[1:])["findings"]
        self.assertEqual(set(column(findings, "site")), {None})

    def test_options_that_check_nothing(self):
        self.assert_fails(2, ["nothing to check"], "check", *FIXED, "--no-leaks")
        self.assert_fails(2, ["--baseline"], "check", *FIXED, "--tolerance", "5%")


class BudgetTest(CheckTest):
    def budget(self, text):
        return "--no-leaks", "--budget", self.write("heap.budget", text)

    def test_limit_is_inclusive(self):
        self.check(0, *LEAKY, *self.budget("[heap]\nbytes = 20168\nblocks = 68\n"))
        (finding,) = self.check(1, *LEAKY, *self.budget("[heap]\nbytes = 20167\n"))["findings"]
        self.assertEqual(finding["rule"], "budget")
        self.assertIn("20,168 bytes in dump 8, 1 over", finding["message"])

    def test_each_matching_task_has_the_budget(self):
        report = self.check(1, *LEAKY, *self.budget("[task *[dk]]\nblocks = 17\n"))
        self.assertEqual(column(report["findings"], "name"), ["sensord"])

    def test_any_whole_dump_counts(self):
        report = self.check(1, *CONTROL, *self.budget("[task netmgr]\nblocks = 13\n"))
        self.assertIn("14 blocks in dump 3", report["findings"][0]["message"])

    def test_excess_in_a_damaged_dump_is_no_pass(self):
        board = quiet_board(1)
        block = board.malloc(2, 9000, 0x20000)
        board.print_free()
        board.dump(lost_row=0)
        board.free(block)
        board.dump()
        for section, status in (("heap", 1), ("heap Umem", 1), ("task app", 4)):
            budget = self.budget(f"[{section}]\nbytes = 8K\n")
            report = self.check(status, "-", *budget, stdin=board.log())
            rows = report["findings"] + report["reasons"]
            self.assertEqual(column(rows, "title"), [f"{section}, bytes"])
            self.check(0, "-", *self.budget(f"[{section}]\nbytes = 16K\n"), stdin=board.log())

    def test_task_that_started_after_the_last_ps(self):
        budget = self.budget("[task app*]\nbytes = 8K\n")
        for name, status in (("app2", 1), ("other", 0)):
            board = quiet_board(1)
            board.malloc(board.start(name), 9000, 0x20000)
            board.dump()
            self.check(4, "-", *budget, stdin=board.log())
            board.ps()
            self.check(status, "-", *budget, stdin=board.log())

    def test_heap_by_name(self):
        self.check(1, *LEAKY, *self.budget("[heap Umem]\nbytes = 16K\n"))
        self.assertEqual(self.doubts(*LEAKY, *self.budget("[heap dma]\nbytes=1M")), ["heap dma"])

    def test_tasks_that_cannot_be_found(self):
        budget = self.budget("[task app]\nbytes = 1M\n")
        for board, words in (
            (quiet_board(name="other"), "No task in 'ps' matches"),
            (quiet_board(ps=False), "no 'ps'"),
            (quiet_board(owners=False), "no owners"),
        ):
            (reason,) = self.check(4, "-", *budget, stdin=board.log())["reasons"]
            self.assertIn(words, reason["message"])

    def test_task_that_holds_nothing_passes(self):
        self.check(0, "-", *self.budget("[task app]\nbytes=0"), stdin=quiet_board(blocks=0).log())

    def test_however_it_was_saved(self):
        text = '; ours\n  [ Task  "sensor*" ]  # note\n\tBYTES : "2.5 KiB"  ; note\n'
        for content in (
            text.encode(),
            text.replace(" ", "\u00a0").encode(),
            text.replace("\n", "\r\n").encode("utf-8-sig"),
            text.replace("\n", "\r\n").encode("utf-16"),
            text.replace("\n", "\r\n").encode("utf-16-le"),
            text.encode("utf-16-be"),
            text.replace("\n", "\r").rstrip().encode(),
        ):
            (finding,) = self.check(1, *LEAKY, *self.budget(content))["findings"]
            self.assertIn("budget of 2,560", finding["message"])

    def test_faults_name_the_line(self):
        for text, words in (
            ("[heap]\nbyts = 1K\n", ["heap.budget:2", "did you mean 'bytes'"]),
            ("\n[taks a]\nbytes = 1\n", ["heap.budget:2", "did you mean 'task'"]),
            ("bytes = 1\n", ["heap.budget:1", "[heap]"]),
            ("[heap]\nbytes = 96,000\n", ["heap.budget:2", "96,000"]),
            ("[heap]\nbytes = -1\n", ["heap.budget:2", "no size"]),
            ("[heap]\nbytes =\n", ["heap.budget:2", "no size"]),
            ("[heap]\nblocks = 1K\n", ["heap.budget:2", "no number"]),
            ("[heap]\nbytes = 1\nbytes = 2\n", ["heap.budget:3", "twice"]),
            ("[task]\nbytes = 1\n", ["heap.budget:1", "which tasks"]),
            ("[task a]\n[heap]\nbytes = 1\n", ["heap.budget:1", "neither"]),
            ("# nothing\n", ["heap.budget", "no budget"]),
        ):
            self.assert_fails(2, words, "check", *LEAKY, *self.budget(text))


class SuppressionTest(CheckTest):
    def suppress(self, text):
        return "--suppress", self.write("heap.supp", text)

    def test_functions_files_and_tasks(self):
        report = self.check(1, *LEAKY, "--suppress", FIXTURES / "check/demo.supp")
        self.assertCountEqual(column(report["findings"], "site"), LEAKY_SITES[:2])
        self.assertCountEqual(column(report["suppressed"], "site"), LEAKY_SITES[2:])
        self.assertEqual(report["warnings"], [])

    def test_unused_ones_are_reported(self):
        report = self.check(0, *LEAKY, *self.suppress("leak:^task_start$\r\n\r\nleak:gone\r\n"))
        self.assertEqual(warning_codes(report), ["unused-suppression"])
        self.assertIn("heap.supp:3: 'leak:gone'", report["warnings"][0]["message"])

    def test_without_names_nothing_is_suppressed(self):
        self.assertEqual(len(self.doubts(LEAKY[0], *self.suppress("leak:*\n"))), 6)
        self.check(4, LEAKY[0], *FIXED[1:], *self.suppress("leak:*\n"))

    def test_faults_name_the_line(self):
        for text, words in (
            ("# x\nlaek:a\n", ["heap.supp:2", "did you mean 'leak'"]),
            ("sample_new\n", ["heap.supp:1", "leak:PATTERN"]),
            ("ns::function\n", ["heap.supp:1", "leak:PATTERN"]),
            ("leak:\n", ["heap.supp:1", "pattern"]),
        ):
            self.assert_fails(2, words, "check", *LEAKY, *self.suppress(text))


class BaselineTest(CheckTest):
    def record(self, *arguments, status=0, **options):
        path = self.scratch / "new.baseline"
        self.check(status, *arguments, "--no-leaks", "--write-baseline", path, **options)
        return path

    def against(self, baseline):
        if isinstance(baseline, (str, bytes)):
            baseline = self.write("old.baseline", baseline)
        return "--no-leaks", "--baseline", baseline

    def test_version_1_still_works(self):
        self.check(0, *FIXED, *self.against(VERSION_1))
        findings = self.check(1, *LEAKY, *self.against(VERSION_1))["findings"]
        self.assertCountEqual(column(findings, "site"), [*LEAKY_SITES, None])

    def test_is_sorted_and_has_no_addresses(self):
        text = self.record(*FIXED).read_text()
        self.assertEqual(text, VERSION_1.read_text())
        self.assertEqual(text.splitlines(), sorted(text.splitlines()))

    def test_outlives_a_rebuild_and_a_port(self):
        baseline = self.against(self.record(*LEAKY))
        self.check(0, *FIXED, *baseline)
        self.check(0, DEMO / "rv32.log", "-e", DEMO / "rv32.elf", *baseline)

    def test_blocks_that_come_and_go_do_not_fail(self):
        baseline = self.against(self.record(*CONTROL))
        self.check(0, "-", *CONTROL[1:], *baseline, stdin=first_dumps(CONTROL[0], 7))

    def test_renamed_function_is_followed(self):
        self.check(0, *FIXED, *self.against(VERSION_1.read_text().replace("session_open", "old")))

    def test_tolerance(self):
        text = VERSION_1.read_text().replace("session_open = 1584", "session_open = 1440")
        self.check(1, *FIXED, *self.against(text))
        self.check(0, *FIXED, *self.against(text.replace("5% + 64", "10%")))
        self.check(0, *FIXED, *self.against(text), "--tolerance", "144")
        self.check(1, *FIXED, *self.against(text), "--tolerance", "143")
        self.assertIn("tolerance = 2.5%\n", self.record(*FIXED, "--tolerance", "2.5%").read_text())
        self.assert_fails(2, ["lots"], "check", *FIXED, *self.against(text), "--tolerance", "lots")

    def test_renewal_keeps_the_tolerance(self):
        self.record(*FIXED, "--tolerance", "20%")
        self.assertIn("tolerance = 20%\n", self.record(*LEAKY).read_text())
        self.assertIn("tolerance = 1%\n", self.record(*LEAKY, "--tolerance", "1%").read_text())
        self.write("new.baseline", "format = heaptally baseline 1\ndamaged\n")
        self.assertEqual(self.record(*FIXED).read_text(), VERSION_1.read_text())

    def test_by_site_needs_the_elf(self):
        self.assertEqual(self.doubts(FIXED[0], *self.against(VERSION_1)), ["sites"])
        findings = self.check(1, LEAKY[0], *self.against(VERSION_1))["findings"]
        self.assertIn("sensord", column(findings, "name"))

    def test_by_task(self):
        name = "my #1: 100%"
        baseline = self.against(self.record("-", stdin=quiet_board(name=name).log()))
        self.check(0, "-", *baseline, stdin=quiet_board(name=name).log())
        report = self.check(1, "-", *baseline, stdin=quiet_board(name=name, blocks=2).log())
        self.assertEqual(len([n for n in column(report["findings"], "name") if n]), 1)
        self.assertEqual(self.doubts("-", *baseline, stdin=quiet_board(ps=False).log()), ["tasks"])

    def test_spoilt_run_leaves_the_old_file(self):
        old = VERSION_1.read_text()
        self.write("new.baseline", old)
        self.assertEqual(self.record(FIXED[0], *LEAKY[1:], status=4).read_text(), old)

    def test_however_it_was_saved(self):
        text = VERSION_1.read_text().replace(" = ", "\t=  ").replace("\n", "  # seen\r\n")
        for encoding in ("utf-8-sig", "utf-16"):
            self.check(0, *FIXED, *self.against(text.encode(encoding)), "--tolerance", "0")

    def test_faults_name_the_line(self):
        text = VERSION_1.read_text()
        for faulty, words in (
            (text.replace("baseline 1", "baseline 2"), ["old.baseline:2", "format 2", "newer"]),
            ("[heap]\nbytes = 1\n", ["old.baseline:1", "no baseline"]),
            ("", ["old.baseline", "--write-baseline"]),
            (text.replace("heap =", "haep ="), ["old.baseline:3", "did you mean 'heap'"]),
            (text.replace("13216", "13,216"), ["old.baseline:3", "13,216"]),
            (text.replace("heap =", "<<<<<<< HEAD\nheap ="), ["old.baseline:3", "merge conflict"]),
            (text + "task logger = 1 byte, 1 block\n", ["old.baseline:24", "earlier line"]),
        ):
            self.assert_fails(2, words, "check", *FIXED, *self.against(faulty))


class ReportTest(CheckTest):
    def junit(self, status, *arguments, **options):
        path = self.scratch / "heap.xml"
        self.check(status, *arguments, "--junit", path, **options)
        root = ElementTree.parse(path).getroot()
        # Jenkins's schema allows no others here.
        self.assertLessEqual(set(root.attrib), {"name", "time", "tests", "failures", "errors"})
        suite = root.find("testsuite")
        for count, element in (("failures", "failure"), ("errors", "error"), ("skipped",) * 2):
            self.assertEqual(int(suite.get(count)), len(suite.findall(f"testcase/{element}")))
        names = [case.get("name") for case in suite.iter("testcase")]
        self.assertEqual(len(set(names)), int(suite.get("tests")))
        return suite

    def test_junit(self):
        suite = self.junit(1, *LEAKY, "--suppress", FIXTURES / "check/demo.supp", "--top", 1)
        self.assertEqual((suite.get("failures"), suite.get("skipped")), ("2", "4"))
        self.assertIn("sensord.c:29", suite.find("testcase/failure").text)
        self.assertEqual(self.junit(1, LEAKY[0]).get("failures"), "6")
        self.assertEqual(self.junit(0, *FIXED).get("tests"), "1")
        self.assertEqual(self.junit(4, "-", stdin=first_dumps(FIXED[0], 2)).get("errors"), "1")

    def test_junit_keeps_names_as_text(self):
        name = '<a&"b]]>'
        budget = self.write("b", "[task <*]\nbytes = 1\n")
        suite = self.junit(1, "-", "--budget", budget, stdin=quiet_board(name=name).log())
        self.assertIn(name, suite.find("testcase[failure]").get("name"))

    def test_markdown_beside_the_text(self):
        path = self.scratch / "summary.md"
        budget = FIXTURES / "check/demo.budget"
        done = self.heaptally("check", *LEAKY, "--budget", budget, "--markdown", path, status=1)
        self.assert_golden("check.txt", done.stdout)
        self.assertIn("**FAIL: 9 findings**", path.read_text())
        self.assertIn("| budget | task sensord, blocks |", path.read_text())
