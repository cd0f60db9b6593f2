"""`tests`, `check --per-test`, the names of exited tasks, and the stack budget."""

import xml.etree.ElementTree as ElementTree

from memdump import Block, heap, table, text
from program import DEMO, FIXTURES, ProgramTest

PS_HEADER = (
    "  PID GROUP PRI POLICY   TYPE    NPX STATE    EVENT     SIGMASK            STACK    USED"
    " FILLED COMMAND"
)


def ps(used=600):
    rows = [(0, "Idle_Task", 200), (2, "nsh_main", used), (3, "netd", 300), (4, "logd", 300)]
    return [
        "nsh> ps",
        PS_HEADER,
        *(
            f"{pid:5}{pid:6} 100 RR       Task      - Waiting  Semaphore {0:016} 0002000 {size:07}"
            f" {size / 20:5.1f}%  {name}"
            for pid, name, size in rows
        ),
    ]


def session(*runs, frames=True):
    """Each run is its printed lines and the sizes that it leaves; a negative one frees."""
    left = []
    parts = [ps(), "nsh> memdump", table(heap())]
    for number, (lines, *sizes) in enumerate(runs):
        for size in sizes:
            if size < 0:
                left.remove(next(block for block in left if block.size == -size))
                continue
            place = 0x20010000 + 0x4000 * number + 0x800 * len(left)
            stack = (0x08000100, 0x08004000 + size) if frames else ()
            left.append(Block(5 + number, size, place, place, stack))
        *low, guard = heap()
        parts += [lines, ps(), "nsh> memdump", table([*low, *left, guard])]
    return text(*parts, "nsh> ")


CLEAN, LEAK, TABLE = ("nsh> t parse",), ("nsh> t codec", 96, 104), ("nsh> t crc", 1024)
SUITE = [CLEAN, LEAK, TABLE, CLEAN, LEAK, TABLE[:1], CLEAN, LEAK, TABLE[:1]]


class TestsTest(ProgramTest):
    def brief(self, log, *options, keys=("name", "runs", "verdict", "bytes")):
        tests = self.json("tests", "-", *options, stdin=log)["tests"]
        return [tuple(test[key] for key in keys) for test in tests]

    def test_names_the_test_that_leaks(self):
        for frames in (True, False):
            self.assertEqual(
                self.brief(session(*SUITE, frames=frames)),
                [
                    ("t parse", 3, "clean", 0),
                    ("t codec", 3, "leaks", 600),
                    ("t crc", 3, "once", 1024),
                ],
            )

    def test_verdicts(self):
        for sizes, verdict in [
            ([[96]], "undecided"),
            ([[96], [96]], "leaks"),
            ([[96], []], "once"),
            ([[96], [96], [96], []], "leaks"),
            ([[96], [], [96], [], [96], []], "leaks"),
            ([[96], [96], [], [], []], "once"),
            ([[96], [96], []], "undecided"),
            ([[], [96], []], "undecided"),
            ([[], [96], [], []], "once"),
            ([[96], [96], [96], [96], [96], [], [], []], "undecided"),
            ([[96], [104], [112]], "leaks"),
            ([[96], [104], [], [112]], "undecided"),
            ([[96, 96], [-96], [-96], [96]], "clean"),
            ([[96], [-96]], "clean"),
            ([[96], [-96, 96], [-96, 96]], "once"),
            ([[96, 96], [-96, -96], [96], [96]], "undecided"),
        ]:
            with self.subTest(sizes=sizes):
                log = session(*[("nsh> t", *run) for run in sizes])
                self.assertEqual(self.brief(log, keys=["verdict"]), [(verdict,)])

    def test_names(self):
        for lines, options, name in [
            (["nsh> t", "[ RUN      ] Ring.Wraps", "[       OK ] Ring.Wraps"], [], "Ring.Wraps"),
            (["nsh> t", "[   1.250000] [ RUN      ] test_ring"], [], "test_ring"),
            (["nsh> t", "test/ring.c:31:test_wraps:PASS"], [], "test_wraps"),
            (["nsh> t", "ring.c:31:test_wraps:FAIL: Expected 1 Was 2"], [], "test_wraps"),
            (["nsh> t", "TEST(Ring, Wraps) PASS"], [], "Ring, Wraps"),
            (["nsh> t", "user_main: mutex test", "user_main: Exiting"], [], "mutex test"),
            (["nsh> t all", "[ RUN      ] a", "[ RUN      ] b"], [], "t all"),
            (["[ RUN      ] a", "[ RUN      ] b"], [], "a; b"),
            (["nsh> t a &", "nsh> sleep 2", "nsh> t b; free"], [], "t a; t b"),
            (["nsh> t", "case 7: boot"], ["--marker", "^case [0-9]+: (.*)"], "boot"),
            (["nsh> t", "case 7"], ["--marker", "^case"], "case 7"),
        ]:
            with self.subTest(lines=lines):
                self.assertEqual(self.brief(session((lines,)), *options, keys=["name"]), [(name,)])

    def test_a_damaged_dump_blames_no_other_test(self):
        lines = session(LEAK, CLEAN).splitlines(keepends=True)
        del lines[next(i for i, line in enumerate(lines) if "0x20010000" in line)]
        self.assertEqual(
            self.brief("".join(lines)),
            [("t codec", 1, "undecided", None), ("t parse", 1, "undecided", None)],
        )

    def test_an_early_damaged_dump_is_outweighed_by_later_runs(self):
        lines = session(*[CLEAN] * 4).splitlines(keepends=True)
        del lines[next(i for i, line in enumerate(lines) if "0x20000100" in line)]
        self.assertEqual(self.brief("".join(lines)), [("t parse", 4, "once", None)])

    def test_a_buffer_that_realloc_moves_is_no_leak(self):
        log = (DEMO / "cortex-m-fixed.log").read_bytes()
        self.assertNotIn(("leaks",), self.brief(log, keys=["verdict"]))

    def test_bad_options(self):
        self.assert_fails(2, ["--marker", "("], "tests", "-", "--marker", "(")
        self.assert_fails(2, ["[0-9]"], "tests", "-", "--marker", r"case \d")
        self.assert_fails(2, ["--per-test"], "check", "-", "--marker", "x")

    def test_the_gate_has_a_case_for_each_test(self):
        junit = self.scratch / "tests.xml"
        self.heaptally(
            "check", "-", "--per-test", "--junit", junit, stdin=session(*SUITE), status=1
        )
        cases = ElementTree.parse(junit).iter("testcase")
        self.assertEqual(
            [(case.get("name"), case[0].tag) for case in cases],
            [
                ("test: t parse", "system-out"),
                ("test: t codec", "failure"),
                ("test: t crc", "system-out"),
            ],
        )

    def test_exit_codes_of_the_gate(self):
        accepted = ["--suppress", self.write("known.supp", "task:t codec\n")]
        for runs, options, status in [
            ([CLEAN, TABLE, TABLE[:1]], [], 0),
            ([CLEAN, TABLE], [], 4),
            ([([],), ([],)], [], 4),
            ([CLEAN, ([], 96), ([], 96)], [], 1),
            (SUITE, accepted, 0),
        ]:
            self.heaptally(
                "check", "-", "--per-test", *options, stdin=session(*runs), status=status
            )


class ExitedTaskTest(ProgramTest):
    def test_the_last_run_is_in_the_same_series(self):
        report = self.json("leaks", "-", stdin=session(*[("nsh> t codec", 96)] * 5))
        self.assertEqual(
            [(leak["name"], leak["series"]["blocks"]) for leak in report["suspects"]],
            [("t codec", [0, 1, 2, 3, 4, 5])],
        )

    def test_text_marks_the_name_as_a_guess(self):
        log = session(*[("nsh> t codec", 96)] * 5)
        for command, status in (("heap", 0), ("leaks", 0), ("check", 1)):
            done = self.heaptally(command, "-", stdin=log, status=status)
            self.assertIn("t codec (guessed)", done.stdout)

    def test_one_of_two_commands_is_not_guessed(self):
        report = self.json("heap", "-", stdin=session((["nsh> t a", "nsh> t b"], 96)))
        self.assertEqual([row["name"] for row in report["pids"] if row["pid"] == 5], [None])

    def test_a_baseline_of_the_first_release_still_matches(self):
        baseline = FIXTURES / "check/version-1-exited.baseline"
        self.assertIn("site ?: bus_probe", baseline.read_text())
        demo = [DEMO / "cortex-m.log", "-e", DEMO / "cortex-m.elf", "--no-leaks"]
        self.assertEqual(self.json("check", *demo, "--baseline", baseline)["verdict"], "pass")
        fixed = FIXTURES / "check/version-1.baseline"
        findings = self.json("check", *demo, "--baseline", fixed, status=1)["findings"]
        self.assertIn("selftest (guessed): bus_probe", [finding["title"] for finding in findings])


class StackBudgetTest(ProgramTest):
    def check(self, limit, last_ps, status, task="nsh_main"):
        budget = self.write("stack.budget", f"[task {task}]\nstack = {limit}\n")
        log = text(ps(), "nsh> memdump", table(heap()), last_ps, "nsh> ")
        return self.heaptally(
            "check", "-", "--no-leaks", "--budget", budget, stdin=log, status=status
        )

    def test_the_highest_figure_counts(self):
        self.check("80%", ps(1600), 0)
        self.assertIn("1,604 of 2,000 bytes", self.check("80 %", ps(1604), 1, task="*").stdout)

    def test_a_missing_figure_is_no_pass(self):
        self.check("80%", [line.replace("0001900", "000190") for line in ps(1900)], 4)
        self.check("80%", [line.replace("RR ", "R ") for line in ps(1900)], 4)
        self.check("80%", ps(), 4, task="absent")

    def test_bad_limits(self):
        for limit in ("80", "0.8", "0%", "120%", "2K"):
            self.assertIn("stack.budget:2", self.check(limit, ps(), 2).stderr)
