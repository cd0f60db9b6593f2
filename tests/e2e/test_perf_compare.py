"""perf buckets, perf diff, and what perf run does before it needs a real perf."""

import gzip
import json

from program import ProgramTest, warning_codes

KERNEL = "[kernel.kallsyms]"
LIBC = "/lib/libc.so.6"


def script(samples, event="cpu-clock"):
    """Samples of 10 ms from {"leaf;caller": count}; a frame may end in " in OBJECT"."""
    text = ""
    for chain, count in samples.items():
        lines = f"app  4410  8200.110100:   10000000 {event}: \n"
        for depth, frame in enumerate(chain.split(";")):
            name, _, dso = frame.partition(" in ")
            lines += f"\t{0x1000 + depth:16x} {name} ({dso or '/bin/app'})\n"
        text += (lines + "\n") * count
    return text


class Buckets(ProgramTest):
    def split(self, samples, rules=None, **options):
        path = self.write("a.txt", script(samples, **options))
        extra = ["--rules", self.write("rules.ini", rules)] if rules else []
        return self.json("perf", "buckets", f"a={path}", *extra)

    def buckets_of(self, chains, rules=None):
        buckets = self.split(dict.fromkeys(chains, 1), rules)["arms"][0]["buckets"]
        return {f["name"]: name for name, bucket in buckets.items() for f in bucket["functions"]}

    def test_built_in_rules(self):
        table = {
            "alloc": [
                f"cfree@GLIBC_2.2.5 in {LIBC}",
                f"unlink_chunk.constprop.0 in {LIBC}",
                "anything in /lib/libmimalloc.so.2.0",
                *"__libc_malloc_impl get_meta _mi_malloc_generic mi_page_queue_push".split(),
                *"je_tcache_bin_flush_small tcmalloc::ThreadCache::Scavenge mm_malloc".split(),
                *"__rust_dealloc c.malloc.malloc".split(),
                "operator delete[]",
            ],
            "memops": [f"__memmove_avx_unaligned_erms in {LIBC}", "compiler_rt.memset"],
            "other": "freelist_walk mi_scheduler_tick malloc_report_row malloc@plt __lock".split(),
            "kfault": [
                f"_raw_spin_lock in {KERNEL};asm_exc_page_fault in {KERNEL};main",
                f"mas_walk in {KERNEL};__x64_sys_munmap in {KERNEL};main",
                f"clear_page_erms in {KERNEL}",
            ],
            "kother": [
                f"post_alloc_hook in {KERNEL};__x64_sys_write in {KERNEL};main",
                f"swiotlb_map in {KERNEL}",
                f"memset in {KERNEL}",
            ],
        }
        expected = {c.split(" in ")[0]: name for name, chains in table.items() for c in chains}
        self.assertEqual(self.buckets_of(sum(table.values(), [])), expected)

    def test_common_names_count_only_beside_their_allocator(self):
        found = self.buckets_of(["get_meta", "mi_page_render", f"malloc in {LIBC}"])
        self.assertEqual(found, {"get_meta": "other", "mi_page_render": "other", "malloc": "alloc"})

    def test_only_libcs_unnamed_code_is_libc(self):
        report = self.split({f"[unknown] in {LIBC}": 3, f"qsort in {LIBC}": 2, "[unknown]": 5})
        buckets = report["arms"][0]["buckets"]
        self.assertEqual((buckets["libc"]["percent"], buckets["other"]["percent"]), (30, 70))
        self.assertEqual(warning_codes(report), ["unnamed-code"])

    def test_a_kernel_that_was_not_sampled_is_unknown(self):
        report = self.split({"malloc": 1}, event="cpu-clock:u")
        self.assertIsNone(report["arms"][0]["buckets"]["kfault"]["seconds"])
        self.assertEqual(warning_codes(report), ["user-only"])

    def test_an_estimate_of_kfault_is_not_held_against_a_count(self):
        chains = {f"_raw_spin_lock in {KERNEL};asm_exc_page_fault in {KERNEL}": 50, "f": 50}
        line = "app 1 1.000000: 10000000 cpu-clock: {:16x} {}\n"
        flat = line.format(0xFFFFFFFFC0000000, f"_raw_spin_lock ({KERNEL})")
        flat += line.format(9, "f (/a)")
        arms = f"a={self.write('a', script(chains))}", f"b={self.write('b', flat * 50)}"
        kfault = self.json("perf", "buckets", *arms)["arms"][1]["buckets"]["kfault"]
        self.assertEqual((kfault["change_seconds"], kfault["significant"]), (-0.5, None))

    def test_a_filter_is_noted(self):
        path = self.write("a.txt", script({"f": 1, f"malloc in {LIBC}": 1}))
        done = self.heaptally("perf", "buckets", f"a={path}", "--dso", "app")
        self.assertIn("what the filter keeps", done.stdout)

    def test_own_rules(self):
        rules = (
            "[engine]\nfunction = Map<int, *>::get,\u00a0crc*\n[io]\nunder = flush\nspace = user\n"
            "[zip]\nlibrary = libz.so*\n[rest]\nlibrary = app\nOrder = 'last'\n"
        )
        expected = {
            "Map<int, char>::get": "engine",
            "crc32.part.0": "engine",
            "memcpy;flush": "io",
            f"schedule in {KERNEL};flush": "kother",
            "inflate in /lib/libz.so.1": "zip",
            "Set<int>::get": "rest",
            "malloc": "alloc",
        }
        leaves = {c.split(";")[0].split(" in ")[0]: name for c, name in expected.items()}
        self.assertEqual(self.buckets_of(expected, rules), leaves)
        self.assertEqual(warning_codes(self.split({"f": 1}, "[a]\nfunction=g")), ["unused-rule"])

    def test_a_rule_by_source_needs_sources(self):
        report = self.split({"f": 1}, "[a]\nfunction = f\nsource = codec/*.c")
        self.assertEqual(warning_codes(report), ["no-sources"])

    def test_no_measured_time_is_not_zero_time(self):
        self.layout("cpu-clock")
        path = self.write("R.jsonl", '{"cell": "s", "arm": "old", "cpu": 0}')
        arm = self.json("perf", "buckets", path)["arms"][0]
        self.assertEqual((arm["cpu_seconds"], arm["buckets"]["alloc"]["seconds"]), (3, 1.5))

    def test_faulty_rules(self):
        for rules, words in [
            ("[a]\nfunctoin = f\n", ":2: unknown key"),
            ("function = f\n", ":1: 'function' must follow"),
            ("[a]\nin = app\n", ":1: this section selects nothing"),
            ("[a]\nfunction = f\nspace = outer\n", ":3: unknown value"),
        ]:
            path = self.write("rules.ini", rules)
            self.assert_fails(2, [f"{path}{words}"], "perf", "buckets", "a=x", "--rules", path)

    def layout(self, event="cycles"):
        (self.scratch / "perf").mkdir(exist_ok=True)
        self.write("perf/s-old.perf.data.txt", script({"malloc": 150, "work": 150}, event))
        self.write("perf/s-new one.perf.data.txt", script({"malloc": 50, "work": 150}, event))
        return [
            {"cell": "s", "arm": "old", "cpu": 99},
            {"cell": "big", "arm": "old", "cpu": 1},
            {"cell": "s", "arm": "new one", "utime": 3, "stime": "1", "minflt": 7, "wall": 9},
            {"cell": "s", "arm": "old", "cpu": 6, "utime": 5, "stime": 1, "minflt": 1200},
        ]

    def test_each_arm_is_weighted_by_its_own_last_run(self):
        runs = self.layout()
        lines = "\n".join(map(json.dumps, runs))
        for saved in (
            lines,
            lines.replace("\n", "\r\n\r\n").encode("utf-16"),
            json.dumps(runs, indent=1),
        ):
            old, new = self.json("perf", "buckets", self.write("R.jsonl", saved), "s")["arms"]
            self.assertEqual([arm["buckets"]["alloc"]["seconds"] for arm in (old, new)], [3, 1])
            self.assertEqual(new["buckets"]["alloc"]["change_seconds"], -2)
            self.assertEqual((old["wall_seconds"], new["minor_faults"]), (None, 7))
        text = self.heaptally("perf", "buckets", self.write("R.jsonl", lines), "s").stdout
        self.assert_golden("perf-buckets.txt", text)

    def test_profiles_that_do_not_fit_their_runs(self):
        runs = self.layout("cpu-clock") + [
            {"cell": "s", "arm": "absent"},
            {"cell": "S ", "arm": "x"},
        ]
        path = self.write("R.jsonl", json.dumps(runs))
        codes = warning_codes(self.json("perf", "buckets", path, "s"))
        self.assertEqual(codes, ["missing-profile", "similar-cell", "cpu-mismatch", "cpu-mismatch"])
        self.layout("cache-misses")
        old = self.json("perf", "buckets", path, "s")["arms"][0]
        self.assertIsNone(old["buckets"]["alloc"]["seconds"])

    def test_faulty_run_files(self):
        good = "".join(json.dumps(run) + "\n" for run in self.layout())
        for text, cell, status, words in [
            (good + '{"cell": "s", "ar', ["s"], 3, "R.jsonl:5:"),
            (good + '{"cell": "s", "arm": "x", "cpu": "1,5"}', ["s"], 3, ':5: "cpu" must be'),
            (good, ["tiny"], 3, "only s, big"),
            (good, ["big"], 3, "perf/big-ARM.perf.data.txt"),
            (good, [], 2, "s, big"),
            ("", [], 3, "no runs"),
            (script({"f": 1}), [], 2, "give it a name"),
        ]:
            self.assert_fails(
                status, [words], "perf", "buckets", self.write("R.jsonl", text), *cell
            )


class Diff(ProgramTest):
    def files(self, old, new, **options):
        return self.write("old", script(old, **options)), self.write("new", script(new, **options))

    def seconds(self, old, new, *options):
        report = self.json("perf", "diff", *self.files(old, new), *options)
        return {f["name"]: (f["old_seconds"], f["new_seconds"]) for f in report["functions"]}

    def test_clones_add_up_and_generated_suffixes_on_request(self):
        old = {"f.isra.0": 1, "f.cold": 2, "stage_1": 3, "stage_2": 4, "g$4": 5}
        new = {"f in /bin/other": 6, "g_17": 7}
        self.assertEqual(
            self.seconds(old, new),
            {
                "f": (0.03, 0.06),
                "stage_1": (0.03, 0),
                "stage_2": (0.04, 0),
                "g$4": (0.05, 0),
                "g_17": (0, 0.07),
            },
        )
        merged = {"f": (0.03, 0.06), "stage": (0.07, 0), "g": (0.05, 0.07)}
        self.assertEqual(self.seconds(old, new, "--strip-suffixes"), merged)
        self.assertEqual(self.seconds(old, new, "--keep-clones")["f"], (0, 0.06))

    def test_rename(self):
        for rule, name in [
            ("_fstar=", "a_b_12"),
            (r"_\d+$=", "a_fstar_b_fstar"),
            (r"^(a)_.*_([\d]+)=\2\1", "12a"),
            ("x*=", "a_fstar_b_fstar_12"),
        ]:
            samples = {"a_fstar_b_fstar_12": 1}
            self.assertEqual(list(self.seconds(samples, samples, "--rename", rule)), [name])
        for rule in "plain", "(=x", r"a=\1":
            self.assert_fails(2, [rule], "perf", "diff", "old", "new", "--rename", rule)

    def test_exports_follow_the_names_and_the_rate(self):
        old = self.write("old", script({"f_v1;main": 3}))
        new = self.write("new", script({"f.cold;main": 6}).replace("10000000", " 5000000"))
        arguments = "perf", "diff", old, new, "--rename", "_v1="
        self.assertEqual(self.heaptally(*arguments, "--format", "folded").stdout, "main;f 6 6\n")
        self.heaptally(*arguments, "--format", "pprof", "-o", self.scratch / "out")
        self.assertNotIn(b"f_v1", gzip.decompress((self.scratch / "out").read_bytes()))

    def test_children_count_a_sample_once(self):
        old, new = {"f.part.0;f;main": 4, "g;f;g;main": 1}, {"g;main": 2}
        expected = {"f": (0.05, 0), "g": (0.01, 0.02), "main": (0.05, 0.02)}
        self.assertEqual(self.seconds(old, new, "--children"), expected)

    def test_noise_is_marked(self):
        old = {"steady": 100, "slower": 100, "dropped": 30, "[unknown]": 2}
        files = self.files(old, {"steady": 110, "slower": 200, "added": 20})
        marks = {
            f["name"]: f["significant"] for f in self.json("perf", "diff", *files)["functions"]
        }
        self.assertEqual([name for name in marks if not marks[name]], ["steady", None])
        self.assert_golden("perf-diff.txt", self.heaptally("perf", "diff", *files).stdout)

    def test_cycles_need_measured_seconds(self):
        files = self.files({"f": 1, "g": 3}, {"f": 1, "g": 1}, event="cycles")
        report = self.json("perf", "diff", *files)
        first = report["functions"][0]
        self.assertEqual((first["old_seconds"], first["old_percent"]), (None, 25))
        self.assertEqual(warning_codes(report), ["no-seconds"])
        report = self.json("perf", "diff", *files, "--old-seconds", 8, "--new-seconds", 4)
        self.assertEqual([f["change_seconds"] for f in report["functions"]], [-4, 0])
        self.assert_fails(2, ["above 0"], "perf", "diff", *files, "--old-seconds", 0)

    def test_unlike_events_are_flagged(self):
        for old, new, flagged in [
            ("cycles", "page-faults", True),
            ("cycles", "cpu-clock", False),
            ("page-faults:p", "page-faults", False),
        ]:
            a, b = self.write("a", script({"f": 1}, old)), self.write("b", script({"f": 1}, new))
            for arguments in ("diff", a, b), ("buckets", f"a={a}", f"b={b}"):
                codes = warning_codes(self.json("perf", *arguments))
                self.assertEqual("different-events" in codes, flagged)


class Run(ProgramTest):
    def refused(self, status, words, *arms, cell="c", **options):
        pairs = [word for arm in arms for word in ("--arm", arm)]
        arguments = ["perf", "run", "-d", self.scratch / "out", "--cell", cell, *pairs]
        self.assert_fails(status, [words], *arguments, **options)
        self.assertEqual([p for p in (self.scratch / "out").rglob("*") if p.is_file()], [])

    def test_wrong_usage(self):
        self.refused(2, "--arm")
        self.refused(2, "NAME=COMMAND", "true")
        self.refused(2, "two arms", "a=true", "a=true")
        self.refused(2, "cannot name", "../a=true")
        self.refused(2, "cannot name", "a=true", cell="x/y")
        self.refused(2, "needs a shell", "a=true", "b=true | cat")
        self.refused(2, "not closed", "a=true 'x")
        self.refused(2, "no program", "a=V=1")
        self.assert_fails(2, ["give --cell"], "perf", "run", "--freq", 99)

    def test_advice_when_perf_is_missing_or_forbidden(self):
        env, arm = {"PATH": str(self.scratch)}, f"a=/bin/sh -c ': >{self.scratch}/out/ran'"
        self.refused(3, "apt install linux-perf", arm, env=env)
        complaint = "perf_event_paranoid setting is 2: ignore the limit after perf_event_mlock_kb"
        self.write("perf", f"#!/bin/sh\necho {complaint} >&2\nexit 255\n").chmod(0o755)
        self.refused(3, "sysctl kernel.perf_event_paranoid=1", arm, env=env)
