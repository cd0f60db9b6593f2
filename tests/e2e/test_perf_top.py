"""The report of perf top."""

from perf_test import HELPER, MAIN, PID, WORK, PerfDataTest


def outline(tree):
    return [(node["name"], node["samples"], outline(node["children"])) for node in tree]


class Top(PerfDataTest):
    def setUp(self):
        super().setUp()
        self.recording = self.start()
        for count, ip, callers in (
            (5, HELPER, [WORK, WORK, MAIN]),
            (3, HELPER, [MAIN]),
            (2, WORK, [MAIN]),
        ):
            for _ in range(count):
                self.recording.sample(PID, ip, callers)

    def trees(self, key, *options):
        functions = self.top(self.recording, f"--{key}", *options)["functions"]
        return {function["name"]: outline(function[key]) for function in functions}

    def test_callers_start_at_the_function(self):
        self.assertEqual(
            self.trees("callers"),
            {
                "helper": [("work", 5, [("main", 5, [])]), ("main", 3, [])],
                "work": [("main", 7, [])],
                "main": [],
            },
        )

    def test_losses_are_unknown_in_a_file_that_is_cut_short(self):
        whole = self.recording.file()
        self.assertEqual(self.top(whole)["lost"], 0)
        self.assertIsNone(self.top(whole[: whole.rindex(WORK.to_bytes(8, "little"))])["lost"])

    def test_callees(self):
        expected = [("work", 7, [("helper", 5, [])]), ("helper", 3, [])]
        self.assertEqual(self.trees("callees")["main"], expected)

    def test_pruning(self):
        self.assertEqual(self.trees("callees", "--min-percent", "60")["main"], [("work", 7, [])])
        self.assertEqual(
            self.trees("callees", "--depth", "1")["main"], [("work", 7, []), ("helper", 3, [])]
        )

    def test_order_and_rows(self):
        for options, names in (
            ([], ["helper", "work", "main"]),
            (["--sort", "total"], ["main", "helper", "work"]),
            (["--top", "1"], ["helper"]),
        ):
            functions = self.top(self.recording, *options)["functions"]
            self.assertEqual([function["name"] for function in functions], names)

    def test_text(self):
        done = self.heaptally(*self.arguments(self.recording, "--top", "2", "--callers"))
        self.assert_golden("perf-top.txt", done.stdout)

    def test_missing_callers_are_pointed_out(self):
        for _ in range(10):
            self.recording.sample(PID, HELPER)
        text = self.heaptally(*self.arguments(self.recording)).stdout
        self.assertIn("50% of the samples have no callers", " ".join(text.split()))
