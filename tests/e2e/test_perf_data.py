"""Reading perf.data: its forms, its records and their order, damage, and what is refused."""

import gzip
import struct
import subprocess
import unittest

import perf_data as perf
from perf_data import TEXT_BYTES, TEXT_OFFSET, Event, Recording, elf, record, words
from perf_test import BASE, HELPER, MAIN, PID, WORK, PerfDataTest, self_samples, total_samples
from program import built_with, warning_codes


class Forms(PerfDataTest):
    def usual(self, *events):
        recording = self.start(*events)
        for _ in range(3):
            recording.sample(PID, WORK, [MAIN])
        recording.sample(PID, HELPER, [WORK, MAIN])
        return recording

    def assert_usual(self, report):
        self.assertEqual(self_samples(report), {"work": 3, "helper": 1})
        self.assertEqual(total_samples(report), {"work": 4, "helper": 1, "main": 4})
        self.assertEqual(report["warnings"], [])

    def test_report(self):
        recording = self.usual()
        recording.features[perf.COMMAND_LINE] = struct.pack("=I", 2) + b"".join(
            map(perf.string, ["perf", "record"])
        )
        report = self.top(recording)
        self.assert_usual(report)
        summary = ("event", "samples", "lost", "cpu_seconds", "duration_seconds", "command")
        self.assertEqual(
            [report[key] for key in summary], ["cpu-clock", 4, 0, 0.004, 0.003, "perf record"]
        )
        row = ("name", "dso", "self_samples", "self_percent", "self_seconds", "total_percent")
        self.assertEqual(
            [report["functions"][0][k] for k in row], ["work", "app", 3, 75, 0.003, 100]
        )

    def test_file_and_pipe_from_anywhere(self):
        for form in (self.usual().file(), self.usual().pipe()):
            self.assert_usual(self.top(form))
            self.assert_usual(self.top(gzip.compress(form)))
            self.assert_usual(self.json("perf", "top", "-", stdin=form))

    def test_every_optional_field_is_stepped_over(self):
        extras = [perf.IDENTIFIER, perf.ADDR, perf.ID, perf.STREAM_ID, perf.CPU, perf.READ]
        extras += [perf.RAW, perf.BRANCHES, perf.WEIGHT]
        for extra in [*extras, sum(extras)]:
            with self.subTest(extra=extra):
                self.assert_usual(self.top(self.usual(Event(fields=perf.USUAL | extra))))

    def test_without_periods_or_chains(self):
        report = self.top(self.usual(Event(fields=perf.IP | perf.TID, period=250000)), "--callers")
        self.assertEqual(report["cpu_seconds"], 0.001)
        self.assertIsNone(report["duration_seconds"])
        self.assertEqual(total_samples(report), {"work": None, "helper": None})
        self.assertEqual(warning_codes(report), ["no-call-chains"])

    def test_unknown_records_and_trailing_data_are_skipped(self):
        recording = self.usual()
        recording.records[3:3] = [
            record(40, bytes(16)),
            record(200, bytes(24)),
            record(66, struct.pack("=II", 24, 0)) + b"\xff" * 24,
        ]
        self.assert_usual(self.top(recording.pipe()))

    def packed(self, recording, kind):
        inner = b"".join(recording.records)
        packed = subprocess.run(["zstd", "-c"], input=inner, capture_output=True).stdout
        pieces = [packed[at : at + 37] for at in range(0, len(packed), 37)]
        if kind == 83:
            pieces = [words(len(piece)) + piece.ljust(40, b"\0") for piece in pieces]
        recording.records = [record(kind, piece) for piece in pieces]
        return recording

    def test_zstd_records_straddle(self):
        for kind in (81, 83):
            recording = self.packed(self.usual(), kind)
            if built_with("ZSTD"):
                self.assert_usual(self.top(recording))
            else:
                self.assert_fails(3, ["CONFIG_ZSTD"], *self.arguments(recording))

    @unittest.skipUnless(built_with("ZSTD"), "built without zstd")
    def test_damaged_zstd_keeps_what_came_before(self):
        recording = self.packed(self.usual(), 81)
        recording.records += [record(81, b"not zstd at all!")] * 2
        report = self.top(recording)
        self.assertEqual(report["samples"], 4)
        self.assertEqual(warning_codes(report), ["damaged-recording"])


class Events(PerfDataTest):
    def two_events(self, id_field, names=("cpu-clock:u", "cycles")):
        fields = perf.USUAL | id_field
        recording = self.start(
            Event("dummy", config=9, fields=fields, id=5),
            Event(names[0], fields=fields, id=6),
            Event(names[1], type=0, fields=fields, id=7),
        )
        recording.sample(PID, HELPER, event=2, period=300)
        recording.sample(PID, WORK, event=1)
        recording.sample(PID, MAIN, event=2, period=100)
        return recording

    def test_events_are_never_added(self):
        for id_field in (perf.ID, perf.IDENTIFIER):
            recording = self.two_events(id_field)
            for form in (recording.file(), recording.pipe()):
                first = self.top(form)
                self.assertEqual(self_samples(first), {"work": 1})
                self.assertEqual(warning_codes(first), ["other-events"])
                self.assertEqual(self.top(form, "--event", "cpu-clock")["warnings"], [])
                cycles = self.top(form, "--event", "cycles")["functions"]
                self.assertEqual(
                    [(f["name"], f["self_percent"], f["self_seconds"]) for f in cycles],
                    [("helper", 75, None), ("main", 25, None)],
                )

    def test_events_of_one_name_stay_apart(self):
        recording = self.two_events(perf.ID, ("same", "same"))
        self.assertEqual(self.top(recording)["samples"], 1)
        self.assertEqual(self.top(recording, "--event", "same#2")["samples"], 2)

    def test_exact_name_beats_an_earlier_one_with_modifiers(self):
        recording = self.two_events(perf.ID, ("cycles:u", "cycles"))
        self.assertEqual(self.top(recording, "--event", "cycles")["samples"], 2)

    def test_absent_event_lists_those_there_are(self):
        arguments = self.arguments(self.two_events(perf.ID), "--event", "cycle")
        self.assert_fails(3, ["no event 'cycle'", "cpu-clock:u, cycles"], *arguments)

    def test_leader_sampling_weighs_by_the_rise_of_each_counter(self):
        fields, group_with_ids = perf.USUAL | perf.ID | perf.READ, 12
        recording = self.start(
            Event(fields=fields, read_format=group_with_ids),
            Event("page-faults", config=2, id=2, fields=fields, read_format=group_with_ids),
        )
        for ip, clock, faults in ((WORK, 1000, 3), (HELPER, 2000, 3), (MAIN, 4000, 4)):
            recording.sample(PID, ip, counters=[2, clock, 1, faults, 2])
        for event, shares in (
            ("cpu-clock", {"main": 50, "work": 25, "helper": 25}),
            ("page-faults", {"work": 75, "main": 25}),
        ):
            functions = self.top(recording, "--event", event)["functions"]
            self.assertEqual({f["name"]: f["self_percent"] for f in functions}, shares)

    def test_two_accounts_of_a_loss_are_not_added(self):
        for buffer, event, lost in ((7, 7, 7), (7, 0, 7), (0, 5, 5)):
            recording = self.start()
            recording.sample(PID, WORK)
            recording.add(2, words(1, buffer))
            recording.add(13, words(event))
            recording.add(13, words(1000), misc=1 << 15)
            report = self.top(recording)
            self.assertEqual((report["lost"], warning_codes(report)), (lost, ["lost-samples"]))

    def test_throttling_is_told(self):
        recording = self.start()
        recording.sample(PID, WORK)
        recording.add(5, words(0, 1, 1))
        self.assertEqual(warning_codes(self.top(recording)), ["throttled"])


class Processes(PerfDataTest):
    def setUp(self):
        super().setUp()
        self.other = self.write("other", elf(["zero", "one", "two"]))

    def test_fork_copies_maps_and_exec_drops_them(self):
        recording = self.start()
        recording.fork(PID, 200)
        recording.sample(200, WORK)
        recording.comm(200, "other", exec=True)
        recording.sample(200, WORK)
        recording.map(200, BASE, TEXT_BYTES, self.other, TEXT_OFFSET)
        recording.exit(200)
        recording.sample(200, WORK)
        recording.sample(PID, HELPER)
        report = self.top(recording)
        self.assertEqual(self_samples(report), {"work": 1, None: 1, "one": 1, "helper": 1})
        self.assertEqual(
            {t["name"]: t["samples"] for t in report["threads"]}, {"app": 2, "other": 2}
        )

    def test_a_parents_later_map_is_not_the_childs(self):
        recording = self.start()
        recording.fork(PID, 200)
        recording.fork(PID, PID, tid=101)
        recording.map(PID, BASE, TEXT_BYTES, self.other, TEXT_OFFSET)
        recording.sample(200, WORK)
        recording.sample(PID, HELPER, tid=101)
        self.assertEqual(self_samples(self.top(recording)), {"work": 1, "two": 1})

    def test_a_map_replaces_only_what_it_overlaps(self):
        recording = self.start()
        recording.map(PID, BASE + 0x100, 0x100, self.other, TEXT_OFFSET)
        for ip in (MAIN, WORK, HELPER):
            recording.sample(PID, ip)
        self.assertEqual(self_samples(self.top(recording)), {"main": 1, "zero": 1, "helper": 1})

    def test_filters(self):
        recording = self.start()
        recording.map(PID, 0x1000, TEXT_BYTES, self.other, TEXT_OFFSET)
        recording.fork(PID, PID, tid=101)
        recording.sample(PID, MAIN, tid=101)
        recording.comm(PID, "pool worker 1", tid=101)
        recording.sample(PID, WORK, tid=101)
        recording.sample(PID, 0x1020, [HELPER])
        for options, expected in (
            (["--comm", "app"], {"main": 1, "zero": 1}),
            (["--comm", "pool*"], {"work": 1}),
            (["--dso", "other"], {"zero": 1}),
            (["--dso", self.program, "--comm", "x,app"], {"main": 1}),
        ):
            self.assertEqual(self_samples(self.top(recording, *options)), expected)
        self.assert_fails(3, ["--comm"], *self.arguments(recording, "--comm", "nobody"))

    def test_records_count_in_time_order_across_a_round(self):
        recording = Recording()
        recording.sample(PID, WORK, time=20)
        recording.sample(PID, WORK, time=40)
        recording.end_round()
        recording.map(PID, BASE, TEXT_BYTES, self.other, TEXT_OFFSET, time=30)
        recording.map(PID, BASE, TEXT_BYTES, self.program, TEXT_OFFSET, time=10)
        recording.end_round()
        self.assertEqual(self_samples(self.top(recording)), {"work": 1, "one": 1})


class Chains(PerfDataTest):
    def test_return_address_at_the_end_of_a_function(self):
        recording = self.start()
        recording.sample(PID, BASE + 0x200, [BASE + 0x1F0])
        self.assertEqual(self.folded(recording), {"work;helper": 1})

    def test_chain_ends_where_it_leaves_the_code(self):
        recording = self.start()
        recording.sample(PID, HELPER, [WORK, 0x41414141, MAIN])
        self.assertEqual(self.folded(recording), {"work;helper": 1})

    def test_recursion_counts_once_and_depth_is_bounded(self):
        recording = self.start()
        recording.sample(PID, WORK, [HELPER, WORK] * 4000)
        self.assertEqual(total_samples(self.top(recording)), {"work": 1, "helper": 1})

    def test_stack_copy_without_unwind_tables_goes_by_frame_pointers(self):
        fields = perf.USUAL | perf.REGISTERS | perf.STACK
        recording = self.start(Event(fields=fields, registers=perf.X86_64_REGISTERS))
        top = 0x7FFF0000
        registers = [0] * 6 + [top + 8, top, HELPER] + [0] * 11
        stack = words(0, top + 24, WORK, top + 8, MAIN)
        recording.sample(PID, HELPER, chain=[], registers=registers, stack=stack)
        self.assertEqual(self.folded(recording), {"main;work;helper": 1})


class Damage(PerfDataTest):
    def many(self):
        recording = self.start()
        for _ in range(20):
            recording.sample(PID, WORK, [MAIN])
        return recording

    def test_cut_anywhere(self):
        recording = self.many()
        size = len(recording.records[-1])
        for form in (recording.file(), recording.pipe()):
            first = form.index(recording.records[2])
            for length in range(1, len(form), 53):
                whole = min(max(length - first, 0) // size, 20)
                if whole == 0:
                    self.assert_fails(3, ["perf.data"], *self.arguments(form[:length]))
                elif (length - first) % size:
                    report = self.top(form[:length])
                    self.assertEqual(self_samples(report), {"work": whole})
                    self.assertEqual(warning_codes(report), ["truncated-recording"])

    def test_wild_counter(self):
        with_id = 4
        recording = self.start(Event(fields=perf.USUAL | perf.READ, read_format=with_id))
        for value in (1_000_000, 2**63, 3_000_000):
            recording.sample(PID, WORK, counters=[value, 1])
        report = self.top(recording)
        self.assertEqual((report["samples"], report["cpu_seconds"]), (2, 0.003))
        self.assertEqual(warning_codes(report), ["damaged-recording"])

    def test_unfinished_recording(self):
        report = self.top(self.many().file(finished=False))
        self.assertEqual((report["event"], report["samples"]), ("cpu-clock", 20))
        self.assertEqual(warning_codes(report), ["truncated-recording"])

    def test_one_bad_record_costs_one_sample(self):
        faults = {
            "zeroed": lambda good: bytes(len(good)),
            "size under 8": lambda good: good[:6] + b"\4\0" + good[8:],
            "odd size": lambda good: good[:6] + b"\x21\1" + good[8:],
            "wild type": lambda good: b"\xff" * 4 + good[4:],
            "endless chain": lambda good: good[:40] + words(2**61) + good[48:],
            "short chain": lambda good: good[:40] + words(1) + good[48:],
            "wild period": lambda good: good[:32] + words(2**63) + good[40:],
            "bytes missing": lambda good: good[5:],
        }
        for name, spoil in faults.items():
            with self.subTest(name):
                recording = self.many()
                place = recording.file().index(recording.records[9])
                recording.records[9] = spoil(recording.records[9])
                report = self.top(recording)
                self.assertEqual(self_samples(report), {"work": 19})
                self.assertEqual(warning_codes(report), ["damaged-recording"])
                self.assertIn(f"byte {place} ", report["warnings"][0]["message"])


class Refusals(PerfDataTest):
    def test_by_name(self):
        whole = self.start().file()
        cases = {
            "byte order": b"2ELIFREP" + whole[8:],
            "version 1": b"PERFFILE" + whole[8:],
            "holds no samples": whole,
            "not finished": self.start().file(finished=False),
            "list of events": whole[:16] + words(0) + whole[24:],
            "neither perf.data nor": b"\x7fELF" + bytes(200),
            "is empty": b"",
        }
        for feature, name in ((18, "AUXTRACE"), (19, "perf stat"), (24, "--threads")):
            cases[name] = Recording(features={feature: words(0)}).file()
        for name, content in cases.items():
            with self.subTest(name):
                self.assert_fails(3, ["perf.data", name], *self.arguments(content))

    def test_directory_form(self):
        self.write("data", self.start().file())
        self.assert_fails(3, ["--threads"], "perf", "top", self.scratch)

    def test_callers_that_are_not_read(self):
        stacks = perf.USUAL | perf.REGISTERS | perf.STACK
        cases = {
            "lbr": (Event(fields=perf.USUAL | perf.BRANCHES, branch_kinds=1 << 11), {}),
            "other than x86-64": (Event(fields=stacks, registers=3), {"registers": [1, 2]}),
        }
        for name, (event, given) in cases.items():
            recording = self.start(event)
            recording.sample(PID, WORK, **given)
            report = self.top(recording)
            self.assertEqual(self_samples(report), {"work": 1})
            self.assertEqual(warning_codes(report), ["unread-feature"])
            self.assertIn(name, report["warnings"][0]["message"])


class ChoiceOfEvents(PerfDataTest):
    def recording(self, *names):
        fields = perf.USUAL | perf.IDENTIFIER
        events = (Event(name, type=0, fields=fields, id=i + 1) for i, name in enumerate(names))
        return self.start(*events)

    def test_kinds_of_core_are_added(self):
        for small, big in (("cpu_atom", "cpu_core"), ("armv8_cortex_a55", "armv8_cortex_a76")):
            recording = self.recording(f"{small}/cycles/P", f"{big}/cycles/P")
            recording.sample(PID, HELPER)
            for _ in range(3):
                recording.sample(PID, WORK, event=1)
            for options in ([], ["--event", "cycles"]):
                report = self.top(recording, *options)
                self.assertEqual(self_samples(report), {"work": 3, "helper": 1})
                self.assertEqual((report["event"], report["warnings"]), ("cycles:P", []))
            report = self.top(recording, "--event", f"{big}/cycles/P")
            self.assertEqual(self_samples(report), {"work": 3})

    def test_the_first_event_that_has_samples_is_shown(self):
        recording = self.recording("silent", "rare", "frequent")
        for _ in range(3):
            recording.sample(PID, HELPER, event=2)
            recording.end_round()
        recording.sample(PID, WORK, event=1)
        recording.sample(PID, HELPER, event=2)
        for form in (recording.file(), recording.pipe()):
            report = self.top(form)
            self.assertEqual((report["event"], self_samples(report)), ("rare", {"work": 1}))
        path = self.write("perf.data", recording.file())
        self.assert_fails(3, ["no samples of silent"], "perf", "top", path, "--event", "silent")

    def test_deferred_call_chains_are_joined(self):
        recording = self.start()
        recording.sample(PID, WORK, chain=[2**64 - 640, 7])
        recording.sample(PID, HELPER, chain=[2**64 - 640, 8])
        trailer = struct.pack("=ii", PID, PID) + words(recording.tick(None))
        recording.records.append(record(22, words(7, 2, WORK, MAIN) + trailer, perf.USER))
        report = self.top(recording)
        self.assertEqual(total_samples(report), {"work": 1, "main": 1, "helper": 1})
        self.assertEqual(warning_codes(report), ["short-stacks"])
