"""The text of perf script and perf report, in shapes that are easy to misread."""

from program import ProgramTest, warning_codes

HEADING = "# Samples: {} of event '{}'\n# Event count (approx.): {}\n"
COLUMNS = (
    "# Overhead  Command   Shared Object  Symbol\n# ........  ........  .............  ......\n"
)


def row(percent, symbol, comm="app"):
    return f"  {percent:7.2f}%  {comm:8}  {'app':13}  [.] {symbol}\n"


def sample(symbol, comm="app", event="cpu-clock"):
    return f"{comm:>16}  4410  8200.110100:    1000000 {event}:      5572dc42f028 {symbol}\n"


class TextTest(ProgramTest):
    def top(self, text, *options):
        return self.json("perf", "top", self.write("in.txt", text), *options)

    def column(self, report, key):
        return {function["name"]: function[key] for function in report["functions"]}


class Script(TextTest):
    def test_names_and_objects(self):
        for printed, name, dso in [
            ("f+0x28 (/opt/a (x)/b (y))", "f", "b (y)"),
            ("g(void (*)(int))", "g(void (*)(int))", None),
            ("std::function<void (int)>::swap (app)", "std::function<void (int)>::swap", "app"),
            ("operator+ (/lib/a.so (deleted))", "operator+", "a.so"),
            ("add+0x1 (/lib/a.so+0x10) ilen: 2 insn: f3 aa", "add", "a.so"),
            ("[unknown] ([unknown])", None, None),
            ("x+0x0 (/data)     7f68458a0a2a memset+0x6a (/lib/c.so)", "memset", "c.so"),
        ]:
            with self.subTest(printed):
                self.assertEqual(self.column(self.top(sample(printed)), "dso"), {name: dso})

    def test_thread_names(self):
        for line, comm in [
            (sample("f", "w 1 [2] 3"), "w 1 [2] 3"),
            ("   pool worker 1      5572dc42f028 f\n", "pool worker 1"),
            ("   pool worker 1     7    1000000      5572dc42f028 f\n", "pool worker 1"),
            ("              dd      5572dc42f028 f\n", "dd"),
            ("pool 1 7 [001] 8.110100: 1000 cycles: 5572dc42f028 f (/a)\n", "pool 1"),
        ]:
            with self.subTest(line):
                report = self.top(line)
                self.assertEqual([thread["name"] for thread in report["threads"]], [comm])
                self.assertEqual(self.column(report, "self_samples"), {"f": 1})

    def test_chains_however_they_are_indented(self):
        for indent in "\t            ", " " * 20, "":
            head = "app  4410  8200.110100:    1000000 cpu-clock: "
            frames = ["4028 mix+0x8 (inlined)", "4028 hot+0x8 (/a)", "6057 alias+0x1 (inlined)"]
            text = "\r\n".join([head, *(indent + frame for frame in frames), "", ""]) * 2
            done = self.heaptally("perf", "top", "-", "--format", "folded", stdin=text)
            self.assertEqual((done.stdout, done.stderr), ("alias;hot;mix 2\n", ""))

    def test_utf16_without_a_mark(self):
        text = (sample("f") + sample("g")).replace("\n", "\r\n")
        for encoding in ("utf-16-le", "utf-16-be"):
            self.assertEqual(self.top(text.encode(encoding)), self.top(text))

    def test_events_are_never_added(self):
        text = sample("f") + sample("g", event="page-faults") * 2
        self.assertEqual(self.column(self.top(text), "self_seconds"), {"f": 0.001})
        faults = self.top(text, "--event", "page-faults")
        self.assertEqual(self.column(faults, "self_seconds"), {"g": None})

    def test_kinds_of_core_are_one_event(self):
        text = sample("f", event="cpu_atom/cycles/") + sample("g", event="cpu_core/cycles/") * 3
        report = self.top(text + sample("h", event="cpu_core/instructions/"))
        self.assertEqual(self.column(report, "self_samples"), {"f": 1, "g": 3})
        self.assertEqual(report["event"], "cycles")

    def test_deferred_chains_are_joined_to_their_samples(self):
        head = "app 77 100.000250:     250000 task-clock: \n"
        kernel = "\tffffffff81200000 vfs_read+0x1 ([kernel.kallsyms])\n"
        cookie = "\t       b00000006 (cookie) ([unknown])\n\n"
        chain = "app 77 100.000260: DEFERRED CALLCHAIN [cookie: b00000006]\n"
        chain += "\t 1100 read+0x10 (/app)\n\t 1200 main+0x20 (/app)\n\n"
        text = head + kernel + cookie + head + cookie + chain
        report = self.top(text)
        self.assertEqual(self.column(report, "self_samples"), {"vfs_read": 1, "read": 1, "main": 0})
        self.assertEqual(self.column(report, "total_samples")["main"], 2)
        self.assertEqual(report["warnings"], [])

    def test_frames_without_indentation_under_a_heading_without_time(self):
        report = self.top("app 4410 cycles:\n401200 f (/app)\n4013d3 main (/app)\n\n" * 3)
        self.assertEqual(self.column(report, "total_samples"), {"f": 3, "main": 3})

    def test_names_left_mangled(self):
        text = sample("_RNvCs7kQ2pLx9aB_5gauge4read") + sample("_ZN3geo4areaEii") + sample("_Read")
        names = set(self.column(self.top(text), "self_samples"))
        self.assertEqual(names, {"gauge::read", "geo::area", "_Read"})

    def test_torn_lines_are_told_and_left_out(self):
        whole = sample("hot_a+0x1 (/a)")
        report = self.top(whole[-40:] + whole * 3 + "Processed 9 events\n" + whole[:-12])
        self.assertEqual(self.column(report, "self_samples"), {"hot_a": 3})
        self.assertEqual(warning_codes(report), ["damaged-lines"])
        self.assertIn("in.txt:1: this line and 2 more", report["warnings"][0]["message"])

    def test_a_last_line_that_lost_its_object_is_no_new_function(self):
        report = self.top(sample("f+0x1 (/a)") * 2 + sample("f+0x1 ").rstrip("\n"))
        self.assertEqual([f["self_samples"] for f in report["functions"]], [2])
        self.assertEqual(warning_codes(report), ["damaged-lines"])

    def test_a_filter_takes_a_name_with_a_comma_and_says_what_there_is(self):
        text = sample("f (/a)", comm="io, pool") + sample("g (/lib/b.so)")
        self.assertEqual(self.column(self.top(text, "--comm", "io, pool"), "dso"), {"f": "a"})
        for option, names in ("--comm", "'io, pool', 'app'"), ("--dso", "'a', 'b.so'"):
            self.assert_fails(3, [names], "perf", "top", "-", option, "x", stdin=text)

    def test_a_thread_with_few_samples_is_not_shown_as_none(self):
        text = sample("f") * 3000 + sample("f", comm="rare")
        self.assertIn("rare <0.1%", self.heaptally("perf", "top", "-", stdin=text).stdout)


class Report(TextTest):
    def test_a_clocks_samples_are_recovered_from_the_percentages(self):
        rows = row(75.98, "f") + row(24.02, "g")
        report = self.top(HEADING.format("1K", "cpu-clock", 1228 * 1001001) + COLUMNS + rows)
        self.assertEqual(self.column(report, "self_samples"), {"f": 933, "g": 295})

    def test_what_the_text_cannot_tell_is_unknown(self):
        rows = row(50.01, "f") + row(50, "g")
        report = self.top(HEADING.format("12K", "cycles", 10**9) + COLUMNS + rows)
        self.assertEqual(self.column(report, "self_samples"), {"f": None, "g": None})
        self.assertEqual((report["samples_rounded"], report["cpu_seconds"]), (True, None))

    def test_the_tables_of_two_kinds_of_core_are_added(self):
        text = HEADING.format(10, "cpu_atom/cycles/", 1000) + COLUMNS + row(100, "f")
        text += HEADING.format(30, "cpu_core/cycles/", 3000) + COLUMNS + row(60, "g") + row(40, "f")
        report = self.top(text)
        self.assertEqual(self.column(report, "self_percent"), {"f": 55, "g": 45})
        self.assertEqual((report["samples"], report["warnings"]), (40, []))

    def test_folded_stacks_without_counts_have_weights(self):
        text = HEADING.format("12K", "cycles", 10**6) + COLUMNS + row(75, "f") + row(25, "g")
        done = self.heaptally("perf", "top", "-", "--format", "folded", stdin=text)
        self.assertEqual(done.stdout, "f 750000\ng 250000\n")

    def test_missing_rows_do_not_swell_the_others(self):
        report = self.top(HEADING.format("40K", "cpu-clock", 10**9) + COLUMNS + row(60, "f"))
        self.assertEqual(self.column(report, "self_percent"), {"f": 60})
        self.assertEqual(self.column(report, "self_seconds"), {"f": 0.6})
        self.assertEqual(warning_codes(report), ["partial-report"])

    def test_missing_rows_stay_in_the_sample_count_and_outside_a_filter(self):
        rows = row(60, "f") + row(20, "g", comm="io")
        text = HEADING.format(200, "cpu-clock", 2 * 10**8) + COLUMNS + rows
        report = self.top(text)
        self.assertEqual((report["samples"], report["samples_rounded"]), (200, False))
        done = self.heaptally("perf", "top", "-", "--comm", "io", stdin=text)
        self.assertIn("the 20.0% that the filter keeps", " ".join(done.stdout.split()))

    def test_a_function_in_the_missing_rows_is_not_called_gone(self):
        heading = HEADING.format("9K", "cpu-clock", 9 * 10**9) + COLUMNS
        old = self.write("old", heading + row(60, "f") + row(30, "g") + row(10, "malloc"))
        new = self.write("new", heading + row(88, "f"))
        functions = self.json("perf", "diff", old, new)["functions"]
        marks = {f["name"]: f["significant"] for f in functions}
        self.assertEqual(marks, {"f": True, "g": True, "malloc": None})
        self.assertRegex(self.heaptally("perf", "diff", old, new).stdout, r"\? +malloc")
        arm = self.json("perf", "buckets", f"a={old}", f"b={new}")["arms"][1]
        self.assertIsNone(arm["buckets"]["alloc"]["significant"])

    def test_a_group_of_unlike_events_has_no_seconds(self):
        heading = HEADING.format(111, "anon group { cpu-clock, page-faults }", 327761498)
        text = heading + "# Overhead;Symbol\n 75.00% 0.00% ;[.] f\n 25.00% 100.00% ;[.] g\n"
        self.assertEqual(self.column(self.top(text), "self_seconds"), {"f": None, "g": None})
        faults = self.top(text, "--event", "page-faults")
        self.assertEqual(self.column(faults, "self_percent"), {"g": 100})

    def test_rows_without_their_heading(self):
        rows = row(70, "a b", comm="pool 1") + row(30, "0x0000000000152bf1")
        report = self.top(rows)
        self.assertEqual(self.column(report, "self_percent"), {"a b": 70, None: 30})
        self.assertEqual(warning_codes(report), ["no-heading"])
        self.assert_fails(3, ["200.00%"], "perf", "top", "-", stdin=rows * 2)

    def test_a_table_that_cannot_be_used_is_an_error(self):
        heading = HEADING.format(9, "cpu-clock", 9000)
        for text, words, *options in [
            (heading + COLUMNS + "nothing\n", "no row"),
            (heading + "# Children;Symbol\n 9.00% ;[.] f\n", "no Self"),
            (heading + "# Overhead;Symbol\n 9.00% ;[.] f\n", "no Command", "--comm", "a"),
        ]:
            self.assert_fails(3, [words], "perf", "top", "-", *options, stdin=text)
