"""`crashes`, and what the other commands say of a crash. The reports are the fuzzer's seeds."""

import hashlib
import re
from xml.etree import ElementTree

from program import DEMO, FIXTURES, ROOT, ProgramTest, warning_codes

SEEDS = ROOT / "tests/fuzz/seeds/crashes"
ARM = (SEEDS / "nuttx-arm").read_text()
ASAN = (SEEDS / "asan").read_text()
ASSERT = (SEEDS / "nuttx-assert").read_text()

# The line, cause, task, pid and fault address.
REPORTS = {
    "nuttx-arm": (2, "bad-access", "pump", 7, "0xc0000010"),
    "nuttx-12.0": (1, "bad-access", "valve", 3, "0x14"),
    "nuttx-assert": (2, "assert", "worker 2", 5, None),
    "nuttx-xtensa": (1, "bad-access", "radio", None, "0x8"),
    "nuttx-aarch64": (1, "bad-access", "camera", None, "0x18"),
    "px4": (1, "bad-access", "wq:rate_ctrl", None, "0x30"),
    "esp-idf": (1, "bad-access", None, None, "0xc"),
    "esp-idf-heap": (1, "heap-corruption", None, None, "0x3fca2070"),
    "zephyr": (1, "bad-access", "sensor", None, "0x50000000"),
    "mbed": (1, "divide-by-zero", "main", None, None),
    "asan": (1, "heap-corruption", None, None, "0x602000000010"),
}

DEATHS = {
    "nsh> Segmentation fault (core dumped)": "signal",
    "./run.sh: line 5:  4410 Aborted                 ./sim": "signal",
    "Aborted": "signal",
    "Program received signal SIGSEGV, Segmentation fault.": "signal",
    "terminate called after throwing an instance of 'std::bad_alloc'": "signal",
    "qemu: fatal: Lockup: can't escalate 3 to HardFault (current priority -1)": "lockup",
    "***ERROR*** A stack overflow in task led has been detected.": "stack-overflow",
    "Stack smashing protect failure!": "stack-overflow",
    "Mem alloc fail. size 0x00012000 caps 0x00001800": "out-of-memory",
    "E (5300) task_wdt: Task watchdog got triggered. The following tasks": "watchdog",
    "   32 bytes (@ 0x3fc9Guru Meditation Error: Core  1 panic'ed (Interrupt wdt).": "watchdog",
    "Backtrace: 0x400d1232:0x3ffb1000\n\nELF file SHA256: 0a1b2c3d4": "other",
    "hard fault on thread: meter": "other",
    "".join(f"r{i}=0000000{i}\n" for i in range(8)) + "pc=08000100": "other",
}

HARMLESS = [
    "Assertion failed at tests/fifo/main.c:66: test_drain: (left == 0 is false)\n" * 2,
    "[  ERROR   ] --- Test failed with exception: Segmentation fault(11)",
    "xmodem: Transfer Aborted",
    "i2c: Bus error",
    "R0: 00000001 R1: 00000002",
    "Backtrace: 0x400d1232:0x3ffb1000",
    "I (120) app_init: ELF file SHA256:  0a1b2c3d4...",
]


def facts(crash):
    return tuple(crash[key] for key in ("line", "cause", "task", "pid", "fault_address"))


class ReadingTest(ProgramTest):
    def crashes(self, log):
        return self.json("crashes", "-", stdin=log)["crashes"]

    def test_each_format_clean_and_with_stamps_and_colours(self):
        for name, expected in REPORTS.items():
            clean = (SEEDS / name).read_text()
            dressed = "".join(
                f"[16:20:11.097] \x1b[31m{line}\x1b[0m\r\n" for line in clean.splitlines()
            )
            with self.subTest(name):
                report = self.json("crashes", "-", stdin=clean)
                self.assertEqual([facts(crash) for crash in report["crashes"]], [expected])
                self.assertEqual(report["crashes"][0]["follow_ups"], 0)
                self.assertNotIn("damaged-crash", warning_codes(report))
                self.assertEqual(self.crashes(dressed), report["crashes"])

    def test_deaths_without_a_report(self):
        for log, cause in DEATHS.items():
            with self.subTest(log):
                self.assertEqual([crash["cause"] for crash in self.crashes(log + "\n")], [cause])

    def test_what_is_no_crash(self):
        for log in ["", *HARMLESS]:
            with self.subTest(log):
                report = self.json("crashes", "-", stdin=log + "\n")
                self.assertEqual((report["crashes"], report["groups"]), ([], []))

    def test_follow_ups_end_at_a_prompt_or_boot(self):
        log = ASSERT * 4 + "nsh> ls\n" + ASSERT + "NuttShell (NSH)\n" + ASSERT * 2
        self.assertEqual([crash["follow_ups"] for crash in self.crashes(log)], [3, 0, 1])

    def test_a_panic_after_a_survived_watchdog_is_a_crash_of_its_own(self):
        log = "Task watchdog got triggered.\n" * 3 + (SEEDS / "esp-idf").read_text()
        self.assertEqual(
            [(crash["cause"], crash["follow_ups"]) for crash in self.crashes(log)],
            [("watchdog", 2), ("bad-access", 0)],
        )

    def test_a_torn_register_is_rejoined_and_a_cut_one_left_out(self):
        torn = self.json("crashes", "-", stdin=ARM.replace("PC: 0800", "PC: 0800link up\n"))
        self.assertEqual(torn["crashes"], self.crashes(ARM))
        self.assertNotIn("damaged-crash", warning_codes(torn))
        cut = self.json("crashes", "-", stdin=ARM.replace("BFAR: c0000010", "BFAR: c000010"))
        self.assertIsNone(cut["crashes"][0]["fault_address"])
        self.assertIn("damaged-crash", warning_codes(cut))

    def test_a_wrapped_stack_row_is_rejoined_and_one_that_lost_a_word_left_out(self):
        wrapped = ARM.replace("00000002 00000003", "00000002 0000\n0003")
        self.assertNotIn("damaged-crash", warning_codes(self.json("crashes", "-", stdin=wrapped)))
        short = self.json("crashes", "-", stdin=ARM.replace("00000002 00000003", "00000003"))
        self.assertIn(":17: ", short["warnings"][0]["message"])

    def test_a_wrapped_headline_and_version(self):
        def gist(log):
            return [(c["task"], c["pid"], c["signature"]) for c in self.crashes(log)]

        for width in (40, 44, 47, 50, 55, 58, 61):
            wrapped = "".join(
                f"{line[:width].rstrip()}\n{line[width:]}\n" for line in ASSERT.splitlines()
            )
            self.assertEqual(gist(wrapped), gist(ASSERT), width)

    def test_only_the_sanitizers_first_stack_counts(self):
        (crash,) = self.crashes(ASAN)
        self.assertEqual(
            [(frame["function"], frame["line"]) for frame in crash["frames"]],
            [("queue_push", 18), ("link_send", 40), (None, None)],
        )


class GroupingTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.logs = self.scratch / "logs"
        (self.logs / "night").mkdir(parents=True)
        rebuilt = ASAN.replace("0x55d0c", "0x56aaa").replace(":18", ":25")
        self.write("logs/a.log", ASAN)
        self.write("logs/night/b.log", rebuilt.replace("link_send", "link_send.part.0"))
        self.write("logs/c.log", ASAN.replace("link_send", "log_write"))
        self.write("logs/.hidden", ARM)
        self.write("logs/firmware", (DEMO / "rv32.elf").read_bytes())

    def test_a_bug_is_one_row_across_builds_and_two_bugs_in_a_helper_are_two(self):
        groups = self.json("crashes", self.logs, self.logs / "a.log")["groups"]
        self.assertEqual(
            [(group["signature"], group["count"]) for group in groups],
            [
                ("heap-corruption in queue_push < link_send", 2),
                ("heap-corruption in queue_push < log_write", 1),
            ],
        )
        self.assertEqual(groups[0]["files"], [f"{self.logs}/a.log", f"{self.logs}/night/b.log"])

    def test_without_an_elf_only_within_a_build(self):
        logs = [ARM, ARM, ARM.replace("11:08:19", "12:00:00"), ARM.replace("08001310", "08001400")]
        paths = [self.write(f"{i}.log", log) for i, log in enumerate(logs)]
        report = self.json("crashes", *paths)
        self.assertEqual([group["count"] for group in report["groups"]], [2, 1, 1])
        self.assertIn("unnamed-crashes", warning_codes(report))

    def test_known_crashes(self):
        known, junit = self.scratch / "known", self.scratch / "junit.xml"
        self.heaptally("crashes", self.logs, "--write-known", known)
        self.assertEqual(
            known.read_text().splitlines()[1:],
            [
                "format = heaptally known-crashes 1",
                "",
                "heap-corruption in queue_push < link_send",
                "heap-corruption in queue_push < log_write",
            ],
        )
        known.write_text(
            known.read_text().replace("link_send", "link_send  # later"), newline="\r\n"
        )
        self.heaptally("crashes", self.logs, "--known", known)
        self.write("logs/d.log", ARM)
        self.heaptally("crashes", self.logs, "--known", known, "--junit", junit, status=1)
        cases = ElementTree.parse(junit).iter("testcase")
        self.assertEqual(sorted(case[0].tag for case in cases), ["failure", "skipped", "skipped"])

    def test_an_unread_file_is_no_pass(self):
        known = self.scratch / "known"
        self.heaptally("crashes", self.logs, "--write-known", known)
        archive = self.write("logs/old.zip", "PK\3\4")
        report = self.json("crashes", self.logs, "--known", known, status=4)
        self.assertEqual(warning_codes(report), ["unread-file"])
        self.assert_fails(3, [archive, "zip"], "crashes", archive)

    def test_a_folder_without_logs_neither_passes_nor_empties_the_known_crashes(self):
        known, junit, empty = (self.scratch / name for name in ("known", "junit.xml", "empty"))
        empty.mkdir()
        self.heaptally("crashes", self.logs, "--write-known", known)
        self.heaptally("crashes", empty, "--known", known, "--junit", junit, status=4)
        self.assertNotIn("no new crash", junit.read_text())
        self.assert_fails(3, [empty, known], "crashes", empty, "--write-known", known)
        self.assertIn("queue_push", known.read_text())

    def test_other_files_are_neither_read_nor_replaced_as_known_crashes(self):
        notes = self.write("notes", "precious\n")
        newer = self.write("newer", "format = heaptally known-crashes 2\n")
        self.assert_fails(2, [notes], "crashes", self.logs, "--write-known", notes)
        self.assert_fails(2, [notes, "no file of known"], "crashes", self.logs, "--known", notes)
        self.assert_fails(2, [newer, "newer"], "crashes", self.logs, "--known", newer)
        self.assertEqual(notes.read_text(), "precious\n")

    def test_every_format_names_the_bug(self):
        for name in ("text", "csv", "markdown", "html"):
            printed = self.heaptally("crashes", self.logs, "--format", name).stdout
            self.assertIn("log_write", printed.replace("\\", ""), name)


class OtherCommandsTest(ProgramTest):
    def test_check_without_a_dump(self):
        junit = self.scratch / "junit.xml"
        report = self.json("check", "-", "--junit", junit, stdin=ARM, status=4)
        self.assertIn("0xc0000010", report["reasons"][0]["message"])
        self.assertIn("task pump", junit.read_text())
        self.assertNotIn("corrupt-heap", warning_codes(report))

    def test_a_task_table_is_no_heap(self):
        report = self.json("dumps", "-", stdin=ARM)
        self.assertEqual(report["tables"], [])
        self.assertEqual([event["kind"] for event in report["events"]], ["crash"])

    def test_report_says_what_the_crash_was(self):
        report = self.json("report", "-", stdin=ARM)
        self.assertIn("task pump", report["check"]["reasons"][0]["message"])

    def test_heap_names_the_crash_in_its_error(self):
        self.assertIn("heaptally crashes", self.heaptally("heap", "-", stdin=ARM, status=3).stderr)

    def test_decode_explains_under_the_report(self):
        printed = self.heaptally("decode", stdin=ARM + "nsh> ls\n").stdout
        self.assertRegex(
            printed.removeprefix(ARM),
            r"^    \| Crash at line 2: .*0xc0000010.*\n(    \| .*\n)+nsh> ls\n$",
        )


class WithElfTest(ProgramTest):
    """The recorded crashes of fixtures/crashes. tests/crashes has many more builds."""

    builds = FIXTURES / "crashes"
    elf = builds / "cortex-m4f/firmware.elf"
    log = (builds / "cortex-m4f/ota.log").read_text()
    chain = ["blob_copy", "ota_write_chunk", "ota_apply", "task_main"]

    def crash(self, log, *codes):
        report = self.json("crashes", "-", "-e", self.elf, stdin=log)
        self.assertEqual(warning_codes(report), list(codes))
        return report["crashes"][0]

    def test_the_first_three_lines(self):
        printed = self.heaptally("crashes", "-", "-e", self.elf, stdin=self.log).stdout
        self.assertRegex(
            printed,
            r"^write to 0xd0000010 \(precise bus error\)\nin task updater\n"
            r"at blob_copy \(firmware/bugs.c:\d+\)\n",
        )

    def test_logs_and_cores_of_two_cpus_are_one_list_of_bugs(self):
        inputs = self.builds / "cortex-m4f", self.builds / "rv32"
        report = self.json("crashes", *inputs, "--elf-dir", self.builds)
        self.assertEqual(warning_codes(report), [])
        self.assertEqual([group["count"] for group in report["groups"]], [4] + [2] * 10)
        signatures = [group["signature"] for group in report["groups"]]
        self.assertEqual(signatures[0], "bad-access in blob_copy < ota_write_chunk < ota_apply")
        self.assertIn("assert in ring_put < can_enqueue < can_receive", signatures)
        self.assertIn("bad-call in timer_fire < timer_expire < task_main", signatures)
        self.assertIn("stack-overflow in task parser", signatures)

    def test_a_stack_that_was_not_printed_is_unknown(self):
        lines = self.log.splitlines(keepends=True)
        crash = self.crash("".join(line for line in lines if "stack_dump" not in line))
        self.assertEqual([frame["function"] for frame in crash["frames"]], self.chain[:2])

    def names(self, log):
        return [frame["function"] for frame in self.crash(log)["frames"]]

    def test_a_fault_in_a_handler_has_no_fpu_frame_whatever_its_sp_says(self):
        log = (self.builds / "cortex-m4f/cfg.log").read_text()
        nested = log.replace("EXC_RETURN: fffffffd", "EXC_RETURN: fffffff1")
        self.assertEqual(self.names(nested), self.names(log))
        # The printed sp is 72 bytes too high where the kernel was built for an FPU.
        nested = self.log.replace("EXC_RETURN: fffffffd", "EXC_RETURN: fffffff1")
        nested = nested.replace("SP: 20001058", "SP: 200010a0").replace("00002048", "00002200")
        for row in "20001078", "20001098":
            nested += f"stack_dump: 0x{row}:{' 00000000' * 8}\n"
        self.assertEqual(self.names(nested), self.chain)

    def test_px4_leaves_out_the_padding_as_nuttx_does(self):
        log = (self.builds / "cortex-m4f/crc.log").read_text()
        sp, lr, pc = re.search(r"SP: (\w+) LR: (\w+) PC: (\w+)", log).groups()
        words = re.search(f"stack_dump: 0x{sp}: (.*)", log)[1].split()
        rows = [f"0x{int(sp, 16) + 4 * i:08x} 0x{word}\n" for i, word in enumerate(words)]
        px4 = (
            "Begin Fault Log\n Type:Hard Fault in file:a.c at line: 1 running task: canrx\n"
            f" r12:0x00000000  sp:0x{sp} lr:0x{lr} pc:0x{pc}\n xpsr:0x21000200\n"
            "User sp memory region\n" + "".join(reversed(rows))
        )
        self.assertEqual(self.crash(px4)["frames"], self.crash(log)["frames"])

    def test_a_return_to_an_overwritten_address(self):
        log = (self.builds / "rv32/event.log").read_text()
        log = re.sub(r"RA: \w+", "RA: d0000010", log)
        printed = self.heaptally("crashes", "-", "--elf-dir", self.builds, stdin=log)
        self.assertIn("a return address was probably overwritten", printed.stdout)
        self.assertIn("bad-call by a return in task eventd", printed.stdout)
        self.assertEqual(printed.stderr, "")

    def test_a_printed_backtrace_gets_the_caller_that_it_lacks(self):
        log = (self.builds / "cortex-m4f/event.log").read_text()
        whole = self.crash(log)["frames"]
        callers = " ".join(f"0x{int(frame['address'], 16):08x}" for frame in whole[1:])
        log = re.sub("stack_dump.*\n", "", log)
        log += f"sched_dumpstack: backtrace| 4: 0xd0000010 {callers}\n"
        self.assertEqual(
            [(frame["function"], frame["found_by"]) for frame in self.crash(log)["frames"]],
            [("event_dispatch", "register"), ("event_loop", "printed"), ("task_main", "printed")],
        )

    def test_frames_that_a_printed_backtrace_repeats_are_listed_once(self):
        frames = [f"0x{int(f['address'], 16):08x}" for f in self.crash(self.log)["frames"]]
        log = re.sub("stack_dump.*\n", "", self.log)
        log += f"sched_dumpstack: backtrace| 4: {' '.join(frames[:3] + frames[1:])}\n"
        self.assertEqual(self.names(log), self.chain)

    def test_an_assertion_outside_the_code_that_reports_one_refutes_the_elf(self):
        log = re.sub(".*Current Version.*\n", "", self.log)
        log = re.sub("arm_hardfault: .*\n", "", log).replace("armv7-m/arm_hardfault.c", "a.c")
        log = re.sub(r"LR: (\w+) PC: \w+", r"LR: \1 PC: \1", log)
        self.assertEqual(self.crash(log, "elf-mismatch")["elf_match"], "refuted")

    def test_another_build_time_refutes_the_elf_in_every_command(self):
        self.assertEqual(self.crash(self.log)["elf_match"], "confirmed")
        other = re.sub(r" \d{4} (\d\d:)", r" 1999 \1", self.log)
        crash = self.crash(other, "elf-mismatch", "unnamed-crashes")
        self.assertEqual([frame["function"] for frame in crash["frames"]], [None])
        self.assertIn("the ELF is not the build", crash["summary"])
        uname = re.search("Version: (.*) arm", other)[1].replace("NuttX  ", "NuttX ")
        done = self.heaptally("decode", "-e", self.elf, stdin=f"{uname} arm board\n{other}")
        self.assertEqual(done.stderr.count("elf-mismatch"), 1)
        dump = "nsh> uname -a\nNuttX 1.0.0 0 May  2 1999 11:08:19 arm board\n" + self.dump()
        for command in "heap", "dumps", "decode", "report":
            with self.subTest(command):
                done = self.heaptally(command, "-", "-e", self.elf, stdin=dump)
                self.assertIn("May  2 1999 11:08:19", done.stderr)

    def test_a_report_without_a_version_goes_by_the_last_one_of_its_boot(self):
        version = re.search("Current Version: (.*)\n", self.log)
        report = re.sub(".*Current Version.*\n", "", self.log).partition("(NSH)")[2]
        own = f"nsh> uname -a\n{version[1]}\n"
        other = re.sub(r" \d{4} ", " 1999 ", own)
        log = own + report + other + report + "NuttShell (NSH)\n" + report
        crashes = self.json("crashes", "-", "-e", self.elf, stdin=log)["crashes"]
        self.assertEqual([c["elf_match"] for c in crashes], ["confirmed", "refuted", "unconfirmed"])
        self.assertNotIn(
            "blob_copy", self.heaptally("decode", "-e", self.elf, stdin=other + report).stdout
        )

        log = "ELF file SHA256:  123456789...\nTask watchdog got triggered.\n"
        crashes = self.json("crashes", "-", "-e", self.elf, stdin=log)["crashes"]
        self.assertEqual(crashes[0]["elf_match"], "refuted")

    def test_a_digest_confirms_or_refutes_the_elf(self):
        digest = hashlib.sha256(self.elf.read_bytes()).hexdigest()[:9]
        for printed, match in (digest, "confirmed"), ("123456789", "refuted"):
            log = f"abort() was called at PC 0x00000783 on core 0\nELF file SHA256: {printed}\n"
            report = self.json("crashes", "-", "-e", self.elf, stdin=log)
            self.assertEqual(report["crashes"][0]["elf_match"], match)

    @staticmethod
    def dump():
        return (
            "nsh> memdump\n   PID        Size    Sequence    Address Backtrace\n"
            "     4          64           7 0xd0000000\n"
            "  Total Blks  Total Size\n           1          64\n"
        )

    def test_the_block_of_the_fault_address(self):
        log = self.dump() + self.log.partition("(NSH)")[2]
        printed = self.heaptally("crashes", "-", "-e", self.elf, stdin=log).stdout
        self.assertIn("lies 16 bytes into the 64-byte block at 0xd0000000", printed)

    def test_decode_and_check_name_the_line(self):
        printed = self.heaptally("decode", "-e", self.elf, stdin=self.log).stdout
        self.assertEqual(re.findall(r"\| #\d +0x\w+ (\w+)", printed), self.chain)
        report = self.json("check", "-", "-e", self.elf, stdin=self.log, status=4)
        self.assertIn("in task updater, at blob_copy", report["reasons"][0]["message"])
