"""The reader of perf report -D, seen through perf top."""

from perf_data import TEXT_BYTES, TEXT_OFFSET
from perf_dump import Dump
from perf_test import BASE, BUILD_ID, HELPER, MAIN, PID, WORK, PerfDataTest
from perf_test import self_samples, total_samples
from program import warning_codes


class RawDump(PerfDataTest):
    def dump(self, identity="fe:00 11 0", **options):
        dump = Dump(**options)
        dump.comm(PID, "app", exec=True)
        dump.map(PID, BASE, TEXT_BYTES, self.program, TEXT_OFFSET, identity)
        return dump

    def read(self, text, *options):
        return self.top((text if isinstance(text, str) else text.text()).encode(), *options)

    def test_records_may_have_a_cpu_a_time_or_neither(self):
        for position, seconds in [
            ("{time} 0x108", 0.001),
            ("3 {time} 0x108", 0.001),
            ("0x108", None),
            ("-1 -1 0", None),
        ]:
            with self.subTest(position):
                dump = self.dump(position=position)
                dump.sample(PID, WORK)
                dump.sample(PID, MAIN)
                report = self.read(dump)
                self.assertEqual(self_samples(report), {"work": 1, "main": 1})
                self.assertEqual(report["duration_seconds"], seconds)
                self.assertEqual((report["cpu_seconds"], report["warnings"]), (0.002, []))

    def test_maps_follow_fork_and_exec_and_outlast_exit(self):
        dump = self.dump()
        dump.fork(PID, 200)
        dump.fork(PID, PID, tid=101)
        dump.comm(PID, "a: b/c 1:2/3", tid=101)
        dump.sample(PID, WORK, tid=101)
        dump.sample(200, HELPER)
        dump.comm(200, "other", exec=True)
        dump.sample(200, HELPER)
        dump.exit(PID)
        dump.sample(PID, MAIN)
        report = self.read(dump)
        self.assertEqual(self_samples(report), {"work": 1, "helper": 1, "main": 1, None: 1})
        threads = {thread["name"]: thread["samples"] for thread in report["threads"]}
        self.assertEqual(threads, {"app": 2, "a: b/c 1:2/3": 1, "other": 1})

    def test_chains_give_callers_and_branch_stacks_do_not(self):
        dump = self.dump()
        dump.sample(PID, HELPER, [WORK])
        dump.lines += ["... branch stack: nr:1", f".....  0: {MAIN:016x} -> {WORK:016x} 0 cycles"]
        self.assertEqual(total_samples(self.read(dump)), {"helper": 1, "work": 1})

    def test_events_are_never_added(self):
        dump = self.dump(events=("cpu-clock", "dummy", "page-faults"))
        for ip, event in [(MAIN, 2), (WORK, 0), (MAIN, 2)]:
            dump.sample(PID, ip, event=event)
        first = self.read(dump)
        self.assertEqual((first["event"], self_samples(first)), ("cpu-clock", {"work": 1}))
        self.assertEqual(warning_codes(first), ["other-events"])
        self.assertEqual(self_samples(self.read(dump, "--event", "page-faults")), {"main": 2})
        self.assertEqual(self_samples(self.read(dump.text(whole=False))), {"work": 1})

    def test_kinds_of_core_are_one_event(self):
        dump = self.dump(events=("cpu_atom/cycles/", "cpu_core/cycles/"))
        dump.sample(PID, WORK)
        dump.sample(PID, MAIN, event=1)
        self.assertEqual(self_samples(self.read(dump)), {"work": 1, "main": 1})

    def test_deferred_chains_are_joined_to_their_samples(self):
        dump = self.dump()
        dump.sample(PID, WORK, [2**64 - 640, 0xB06])
        dump.record(f"CALLCHAIN_DEFERRED(IP, 0x2): {PID}/{PID}: 0xb06")
        dump.lines += ["... FP chain: nr:2", f".....  0: {WORK:016x}", f".....  1: {MAIN:016x}"]
        self.assertEqual(total_samples(self.read(dump)), {"work": 1, "main": 1})

    def test_events_that_cannot_be_told_apart_are_refused(self):
        dump = self.dump(events=("cycles", "instructions"), index=False)
        dump.sample(PID, WORK)
        dump.sample(PID, WORK, event=1)
        self.assert_fails(3, ["several events"], *self.arguments(dump.text().encode()))

    def test_two_records_of_one_loss_count_once(self):
        dump = self.dump()
        dump.sample(PID, WORK)
        for text in ("LOST: id:40: lost:3", "LOST: id:40: lost:4"):
            dump.record(text)
        dump.record("LOST_SAMPLES: id:40: lost samples :7")
        report = self.read(dump)
        self.assertEqual((report["lost"], warning_codes(report)), (7, ["lost-samples"]))

    def test_a_build_id_in_a_map_is_checked(self):
        for build_id, name in [(BUILD_ID, "work"), (bytes(reversed(BUILD_ID)), None)]:
            dump = self.dump(identity=f"<{build_id.hex()}>")
            dump.sample(PID, WORK)
            self.assertEqual(self_samples(self.read(dump)), {name: 1})

    def test_damage_is_told_with_its_line(self):
        dump = self.dump()
        dump.sample(PID, WORK)
        dump.sample(PID, MAIN)
        line = len(dump.lines) - 2
        whole = dump.text()
        for name, text, words in [
            ("garbled", whole.replace(f"{MAIN:#x} period", "0x7f@ period"), f"line {line}"),
            ("cut", whole[: whole.rindex("period: 10") + 10], f"line {line}"),
            ("dropped", whole.replace(dump.lines[line - 1], ""), "1 of the 2 samples"),
            ("short", "\n".join(dump.lines[: line - 1]) + "\n", "closing counts"),
        ]:
            with self.subTest(name):
                report = self.read(text)
                self.assertEqual(self_samples(report), {"work": 1})
                self.assertEqual(report["warnings"][0]["code"], "incomplete-dump")
                self.assertIn(words, report["warnings"][0]["message"])
