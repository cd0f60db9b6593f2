"""perf heatmap, on real recordings of a program whose split of work is known."""

from collections import Counter

from split import LINKS, SHARES, SLACK, SplitTest, functions_of, output_of

PAGE = 4096


def pages_touched(addresses):
    return {addresses.start // PAGE, (addresses.stop - 1) // PAGE}


class Heatmap(SplitTest):
    def as_text(self, data):
        return self.write("dump.txt", output_of("perf", "report", "-D", "-i", data))

    def test_pages_and_symbols_are_the_known_ones(self):
        for name, flags in LINKS.items():
            with self.subTest(name):
                program = self.build(name, *flags)
                functions = functions_of(program)
                data = self.record(name, [program, "150"], "-g")
                report = self.json("perf", "heatmap", data, "--binary", program)

                samples = Counter()
                for page in report["pages"]:
                    for symbol in page["symbols"]:
                        samples[symbol["name"]] += symbol["samples"]
                        if symbol["name"] in SHARES:
                            known = pages_touched(functions[symbol["name"]])
                            self.assertIn(int(page["address"], 16) // PAGE, known)
                for function, share in SHARES.items():
                    self.assertAlmostEqual(
                        100 * samples[function] / samples.total(), share, delta=SLACK
                    )

                script = output_of("perf", "script", "-G", "-F", "ip,sym", "-i", data)
                by_perf = Counter(line.split()[-1] for line in script.splitlines())
                self.assertEqual({f: samples[f] for f in SHARES}, {f: by_perf[f] for f in SHARES})
                from_text = self.json("perf", "heatmap", self.as_text(data), "--binary", program)
                self.assertEqual(from_text, report)

    def test_the_text_keeps_events_apart_as_the_file_does(self):
        program = self.build("events")
        data = self.record("events", [program, "50"], "-e", "cpu-clock:u,task-clock/freq=500/u")
        text = self.as_text(data)
        counts = set()
        for event in ("cpu-clock", "task-clock"):
            report = self.json("perf", "heatmap", data, "--event", event)
            self.assertEqual(self.json("perf", "heatmap", text, "--event", event), report)
            counts.add(report["samples"])
        self.assertEqual(len(counts), 2)

    def test_the_order_file_packs_the_hot_code(self):
        order = self.scratch / "order"
        for linker, choice, option in [
            ("lld", "-fuse-ld=lld", f"-Wl,--symbol-ordering-file={order}"),
            # Left to itself, gold would gather all sections that start with .text.hot.
            ("gold", "-fuse-ld=gold -Wl,--no-text-reorder", f"-Wl,--section-ordering-file={order}"),
            ("ld", "-fuse-ld=bfd", f"-Wl,-T,{order}"),
        ]:
            with self.subTest(linker):
                data = self.record("apart", [self.build("apart", *choice.split()), "100"])
                before = self.json(
                    "perf", "heatmap", data, "--order-file", order, "--linker", linker
                )["coverage"][2]
                self.assertGreaterEqual(before["pages"], 3)
                self.assertEqual((before["percent"], before["pages_if_ordered"]), (99, 1))

                packed = self.build("packed", *choice.split(), option)
                a, b, c = (functions_of(packed)[name] for name in SHARES)
                self.assertTrue(a.start < b.start < c.start < a.start + 512, (a, b, c))
                after = self.json("perf", "heatmap", self.record("packed", [packed, "100"]))
                touched = pages_touched(range(a.start, c.stop))
                self.assertLessEqual(after["coverage"][2]["pages"], len(touched))
