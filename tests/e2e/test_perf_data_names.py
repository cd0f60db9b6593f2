"""Which files name the samples of a perf.data, and which must not."""

import os

import perf_data as perf
from perf_data import KERNEL, Recording, elf
from perf_test import BASE, BUILD_ID, MAIN, PID, WORK, PerfDataTest, self_samples, total_samples
from program import warning_codes

OTHER_ID = bytes(range(2, 22))
TEXT = 0xFFFFFFFF81000000
MODULE = 0xFFFFFFFFC0000000


class NamesTest(PerfDataTest):
    def put(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def put_in_cache(self, name, content):
        return self.put(self.cache / ".build-id/01" / BUILD_ID[1:].hex() / name, content)

    def assert_names(self, recording, options, names, codes=()):
        report = self.top(recording, *options)
        self.assertEqual(list(self_samples(report)), names)
        self.assertEqual(warning_codes(report), list(codes))


class Programs(NamesTest):
    def one_sample(self, path=None, build_id=BUILD_ID):
        recording = self.start(path=path)
        recording.sample(PID, WORK)
        if build_id:
            recording.build_id(path or self.program, build_id)
        return recording

    def test_a_gap_has_no_name(self):
        recording = self.start()
        recording.sample(PID, BASE + 0xF8)
        recording.sample(PID, BASE + 0x800)
        functions = self.top(recording)["functions"]
        self.assertEqual(
            [(f["name"], f["dso"], f["self_samples"]) for f in functions], [(None, "app", 2)]
        )

    def test_names_are_spelt_as_perf_does(self):
        self.write("app", elf(["main", "_ZN3geo4areaEii", "hash.isra.0"]))
        recording = self.start()
        recording.sample(PID, WORK)
        recording.sample(PID, WORK + 0x100)
        self.assert_names(recording, [], ["geo::area", "hash.isra.0"])

    def test_of_several_names_the_one_perf_shows(self):
        for names, shown in (
            (["__libc_malloc", "malloc"], "malloc"),
            (["free", "mi_free", "_ZdaPv"], "operator delete[]"),
            (["open@V_2.2", "open@@V_34"], "open@V_2.2"),
        ):
            self.write("app", elf(["main", names], BUILD_ID))
            self.assert_names(self.one_sample(), [], [shown])

    def test_another_build_is_never_used(self):
        self.assert_names(self.one_sample(), [], ["work"])
        self.assert_names(self.one_sample(build_id=OTHER_ID), [], [None], ["elf-mismatch"])

    def test_build_id_in_the_map_record(self):
        for build_id, names, codes in (
            (BUILD_ID, ["work"], []),
            (OTHER_ID, [None], ["elf-mismatch"]),
        ):
            recording = Recording()
            recording.map(PID, BASE, 0x1000, self.program, perf.TEXT_OFFSET, build_id)
            recording.sample(PID, WORK)
            self.assert_names(recording, [], names, codes)

    def test_short_build_id_padded_or_not(self):
        self.write("app", elf(["main", "work"], BUILD_ID[:8]))
        for recorded in (BUILD_ID[:8], BUILD_ID[:8] + bytes(12)):
            self.assert_names(self.one_sample(build_id=recorded), [], ["work"])

    def test_cache_has_the_build_that_was_replaced_stripped_or_removed(self):
        self.put_in_cache("elf", self.program.read_bytes())
        for now in (elf(["main", "rebuilt"], OTHER_ID), elf([], BUILD_ID), b"text"):
            self.write("app", now)
            self.assert_names(self.one_sample(), [], ["work"])
        self.assert_names(self.one_sample("/no/such/app"), [], ["work"])

    def test_missing_program(self):
        self.assert_names(self.one_sample("/no/such/app"), [], [None], ["missing-binary"])

    def test_a_pipe_is_not_opened(self):
        os.mkfifo(self.scratch / "pipe")
        self.assert_names(self.one_sample(self.scratch / "pipe"), [], [None], ["missing-binary"])

    def test_symfs_by_path_or_by_file_name(self):
        for root, place in (("a", "opt/board/app"), ("b", "app")):
            self.put(self.scratch / root / place, self.program.read_bytes())
            for build_id in (BUILD_ID, None):
                recording = self.one_sample("/opt/board/app", build_id)
                self.assert_names(recording, ["--symfs", self.scratch / root], ["work"])

    def test_symfs_hides_this_machines_file_unless_its_build_id_vouches(self):
        self.cache.mkdir()
        options = ["--symfs", self.cache]
        self.assert_names(self.one_sample(), options, ["work"])
        self.assert_names(self.one_sample(build_id=None), options, [None], ["missing-binary"])
        self.assert_fails(3, ["nowhere"], *self.arguments(self.one_sample(), "--symfs", "nowhere"))

    def test_given_elf(self):
        options = ["-e", self.program]
        self.assert_names(self.one_sample("/opt/renamed"), options, ["work"])
        self.assert_names(self.one_sample("/opt/app", None), options, ["work"])
        codes = ["elf-mismatch", "missing-binary"]
        self.assert_names(self.one_sample("/opt/app", OTHER_ID), options, [None], codes)

    def test_without_build_id_a_newer_file_is_doubted(self):
        later = self.program.stat().st_mtime + 3600
        os.utime(self.program, (later, later))
        self.assert_names(self.one_sample(), [], ["work"])
        self.assert_names(self.one_sample(build_id=None), [], ["work"], ["elf-mismatch"])

    def test_generated_code(self):
        lines = "5000 100 stale\n5000 40 LazyCompile:*add a.js:1\nnoise\n0x5200 0x10 py::run"
        self.put(self.scratch / f"root/tmp/perf-{PID}.map", lines.encode())
        recording = Recording()
        recording.map(PID, 0x4000, 0x2000, "//anon", 0x4000)
        for ip in (0x5010, 0x5010, 0x5010, 0x5208, 0x5208, 0x5210):
            recording.sample(PID, ip)
        report = self.top(recording, "--symfs", self.scratch / "root")
        self.assertEqual(
            self_samples(report), {"LazyCompile:*add a.js:1": 3, "py::run": 2, None: 1}
        )


class Kernel(NamesTest):
    def kallsyms(self, text):
        symbols = [(0, "T _text"), (0x100, "t alias"), (0x100, "T clear_page")]
        symbols += [(0x200, "T page_fault"), (0x300, "T _etext")]
        lines = [f"{text + offset:016x} {rest}\n" for offset, rest in symbols]
        return f"{''.join(lines)}{MODULE:016x} t snd_write\t[snd_pcm]\n".encode()

    def recording(self, ip=TEXT + 0x110, text=TEXT):
        recording = self.start()
        recording.features[perf.RELEASE] = perf.string("0.1-board")
        recording.build_id("[kernel.kallsyms]", BUILD_ID, KERNEL)
        recording.map_kernel(text, 0x300)
        recording.map_kernel(MODULE, 0x1000, "/lib/modules/0.1-board/snd-pcm.ko.xz")
        chain = [perf.IN_KERNEL, ip, TEXT + 0x300, perf.IN_USER, BASE + 0x100, MAIN]
        recording.sample(PID, ip, mode=KERNEL, chain=chain)
        return recording

    def test_cached_list_of_another_boot_is_shifted(self):
        self.put_in_cache("kallsyms", self.kallsyms(TEXT + 0x600000))
        self.assertEqual(self.folded(self.recording()), {"main;work;page_fault;clear_page": 1})

    def test_modules_are_named_only_within_one_boot(self):
        for text, name in ((TEXT, "snd_write"), (TEXT + 0x600000, None)):
            options = ["--kallsyms", self.write("kallsyms", self.kallsyms(text))]
            self.assert_names(self.recording(MODULE + 8), options, [name])

    def test_bpf_program(self):
        self.put_in_cache("kallsyms", self.kallsyms(TEXT))
        recording = self.recording(MODULE + 0x2010)
        body = perf.words(MODULE + 0x2000, 0x100 | 1 << 32) + perf.padded("bpf_prog_filter")
        recording.add(17, body, time=1)
        self.assert_names(recording, [], ["bpf_prog_filter"])

    def test_past_the_end_of_the_text(self):
        self.put_in_cache("kallsyms", self.kallsyms(TEXT))
        self.assert_names(self.recording(TEXT + 0x310), [], [None])

    def test_this_machines_list_is_not_used_for_another_kernel(self):
        recording = self.recording()
        for absent in (None, perf.BUILD_IDS, perf.RELEASE):
            recording.features.pop(absent, None)
            report = self.top(recording)
            self.assertEqual(total_samples(report), {None: 1, "work": 1, "main": 1})
            self.assertEqual(warning_codes(report), ["no-kernel-names"])

    def test_hidden_addresses(self):
        self.put_in_cache("kallsyms", self.kallsyms(TEXT))
        self.assert_names(self.recording(text=0), [], [None], ["no-kernel-names"])
        zeros = self.write("zeros", "0000000000000000 T _text\n")
        self.assert_fails(
            3, ["zeros", "root"], *self.arguments(self.recording(), "--kallsyms", zeros)
        )
