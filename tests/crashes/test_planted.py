"""Each bug of fixtures/crashes/firmware, in many builds, run in QEMU."""

import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from program import ROOT, ProgramTest, warning_codes

UNMAPPED = "0xd0000010"
# The cause, the task, the words that start the explanation, and the marked lines up to task_main.
BUGS = {
    "adc": ("assert", "sensord", "failed assertion (index < 8)", "ring_put adc_store adc_sample"),
    "can": ("assert", "canrx", "failed assertion", "ring_put can_enqueue can_receive"),
    "ota": ("bad-access", "updater", f"write to {UNMAPPED}", "blob_copy ota_write_chunk ota_apply"),
    "cfg": (
        "bad-access",
        "updater",
        f"read from {UNMAPPED}",
        "blob_copy cfg_read_key cfg_parse cfg_load",
    ),
    "event": ("bad-call", "eventd", f"jump to {UNMAPPED}", "event_dispatch event_loop"),
    "timer": ("bad-call", "eventd", f"jump to {UNMAPPED}", "timer_fire timer_expire"),
    "filter": ("bad-access", "sensord", f"write to {UNMAPPED}", "filter_step filter_run"),
    "crc": ("bad-access", "canrx", f"read from {UNMAPPED}", "crc_update crc_check"),
    "codec": ("illegal-instruction", "audio", "illegal instruction", "codec_start"),
    "json": (
        "stack-overflow",
        "parser",
        "stack overflow",
        "json_value " + "json_value:again " * 11 + "json_parse",
    ),
    "uart": ("assert", "console", "failed assertion", "ring_put uart_isr irq_dispatch"),
}
TARGETS = "cortex-m3", "cortex-m4f", "rv32", "rv64"
LEVELS = "-O0", "-O2", "-Os"
MATRIX = [f"{target} {level}" for target in TARGETS for level in LEVELS] + [
    "cortex-m4f -O2 -DNO_FAULT_STATUS",
    "rv32 -Os -msave-restore -Wl,-lgcc",
]
# Builds that lose their call frame information, and what must find their frames instead.
WITHOUT_CFI = {
    "cortex-m4f -O2 -funwind-tables": "table",
    "rv64 -O2 -fno-omit-frame-pointer": "frame-pointer",
    "cortex-m3 -O1": "scan",
}
# A commit and the next, which print no version.
UNSTAMPED = "cortex-m3 -O2 -DREVISION=0", "cortex-m3 -O2 -DREVISION=2"


def marked_lines():
    marks = {}
    for source in (ROOT / "fixtures/crashes/firmware").glob("*.c"):
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if mark := re.search(r"; // ([a-z_]+( again)?)$", line):
                marks.setdefault(mark[1].replace(" ", ":"), set()).add(number)
    return marks


MARKS = marked_lines()


def record(folder, build):
    target, *flags = build.split()
    if build in MATRIX:
        flags.append(f'-DVERSION="1.0.0 Jan  1 2000 00:00:{MATRIX.index(build):02}"')
    subprocess.run([ROOT / "scripts/record-crashes", folder, target, *flags], check=True)
    if build in WITHOUT_CFI:
        tools = "arm-none-eabi" if "cortex" in target else "riscv64-unknown-elf"
        strip = [f"{tools}-objcopy", "-R", ".debug_frame", "-R", ".eh_frame", "firmware.elf"]
        subprocess.run(strip, cwd=folder, check=True)


class PlantedTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        cls.root = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.root)
        cls.folders = {build: cls.root / "matrix" / build for build in MATRIX}
        cls.folders |= {build: cls.root / build for build in WITHOUT_CFI}
        cls.folders |= {build: cls.root / "unstamped" / build for build in UNSTAMPED}
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(record, cls.folders.values(), cls.folders))

    def crashes(self, build, suffix):
        folder = self.folders[build]
        inputs = [folder / f"{bug}.{suffix}" for bug in BUGS]
        report = self.json("crashes", *inputs, "-e", folder / "firmware.elf")
        # A signature has no guessed frames.
        guesses = WITHOUT_CFI.get(build) == "scan"
        self.assertEqual(warning_codes(report), ["unnamed-crashes"] * guesses, build)
        self.assertEqual(len(report["crashes"]), len(BUGS), build)
        return zip(BUGS, report["crashes"])

    def assert_chain(self, bug, frames):
        marks = BUGS[bug][3].split()
        if bug == "uart":  # The interrupted task follows the interrupt's own frames.
            frames = frames[: len(marks)]
        else:
            marks.append("task_main")
        self.assertEqual([f["function"] for f in frames], [m.split(":")[0] for m in marks])
        for mark, frame in zip(marks, frames):
            self.assertIn(frame["line"], MARKS[mark], mark)

    def test_every_log_gives_the_chain_of_the_source(self):
        for build in MATRIX:
            for bug, crash in self.crashes(build, "log"):
                with self.subTest(build, bug=bug):
                    self.assert_chain(bug, crash["frames"])
                    self.assertEqual((crash["cause"], crash["task"]), BUGS[bug][:2])
                    self.assertRegex(crash["summary"], "^" + re.escape(BUGS[bug][2]))
                    # The innermost part of an overflowed stack is not printed.
                    if bug not in ("json", "uart"):
                        self.assertNotIn("scan", [f["found_by"] for f in crash["frames"]])

    def test_an_interrupt_leads_on_to_the_task(self):
        for build in MATRIX:
            frames = dict(self.crashes(build, "log"))["uart"]["frames"][4:]
            sure = [frame["function"] for frame in frames if frame["found_by"] != "scan"]
            # RISC-V's report lacks the task's link register, which a leaf's caller is in.
            count = 3 if "cortex" in build else max(len(sure), 1)
            self.assertEqual(sure, ["raise_interrupt", "uart_wait", "task_main"][:count], build)

    def test_every_core_gives_it_too(self):
        for build in MATRIX:
            for bug, crash in self.crashes(build, "core"):
                # Without a list of tasks, a core shows neither a stack's bounds nor the process sp.
                if bug != "uart":
                    with self.subTest(build, bug=bug):
                        self.assert_chain(bug, crash["frames"])
                        cause = "bad-access" if bug == "json" else BUGS[bug][0]
                        self.assertEqual(crash["cause"], cause)

    def test_without_call_frame_information(self):
        for build, way in WITHOUT_CFI.items():
            for bug, crash in self.crashes(build, "log"):
                # Only call frame information tells how many frames an unprinted part holds.
                if bug != "json":
                    with self.subTest(build, bug=bug):
                        self.assert_chain(bug, crash["frames"])
                        if bug != "uart":
                            self.assertEqual(crash["frames"][-1]["found_by"], way)

    def test_the_builds_have_every_kind_of_exception_frame(self):
        logs = {
            path.stem: path.read_text() for path in self.folders["cortex-m4f -O2"].glob("*.log")
        }
        self.assertIn("EXC_RETURN: ffffffed", logs["filter"])
        self.assertIn("EXC_RETURN: fffffffd", logs["ota"])
        self.assertRegex(logs["crc"], "xPSR: .....2")

    def test_each_bug_is_one_group_over_all_builds(self):
        logs = sorted((self.root / "matrix").glob("*/*.log"))
        report = self.json("crashes", *logs, "--elf-dir", self.root / "matrix")
        self.assertEqual(warning_codes(report), [])
        for crash in report["crashes"]:
            self.assertEqual(Path(crash["elf"]).parent, Path(crash["file"]).parent)
        self.assertEqual(
            sorted(group["files"] for group in report["groups"]),
            sorted([str(log) for log in logs if log.stem == bug] for bug in BUGS),
        )

    def test_a_core_adds_the_damage_in_its_heap(self):
        record(self.scratch, "cortex-m3 -O2 damaged_heap.c")
        arguments = self.scratch / "ota.core", "-e", self.scratch / "firmware.elf"
        culprit = self.json("verify", *arguments, status=1)["problems"][0]["culprit"]["address"]
        printed = " ".join(self.heaptally("crashes", *arguments).stdout.split())
        self.assertIn(f"a write past the end of the block at {culprit}", printed)

    def test_a_recursion_is_bridged_without_its_frame_pointer(self):
        record(self.scratch, "cortex-m3 -O0 -fno-omit-frame-pointer")
        log = re.sub(r" (FP|LR): \w+", "", (self.scratch / "json.log").read_text())
        report = self.json("crashes", "-", "-e", self.scratch / "firmware.elf", stdin=log)
        self.assert_chain("json", report["crashes"][0]["frames"])

    def test_each_core_gets_its_own_build(self):
        cores = sorted((self.root / "matrix").glob("*/adc.core"))
        report = self.json("crashes", *cores, "--elf-dir", self.root / "matrix")
        self.assertEqual([group["count"] for group in report["groups"]], [len(MATRIX)])

    def test_without_a_build_time_the_calls_refute_the_next_commit(self):
        for ran, given in UNSTAMPED, reversed(UNSTAMPED):
            logs = sorted(self.folders[ran].glob("*.log"))
            report = self.json("crashes", *logs, "-e", self.folders[given] / "firmware.elf")
            self.assertIn("elf-mismatch", warning_codes(report))
            for crash in report["crashes"]:
                with self.subTest(crash["file"]):
                    bug = Path(crash["file"]).stem
                    if crash["elf_match"] == "refuted":
                        self.assertFalse([f for f in crash["frames"] if f["function"]])
                    elif bug == "json":  # Its callers are not printed, so they show nothing.
                        self.assertEqual(crash["frames"][0]["function"], "json_value")
                    else:  # The commit did not move the code of this one.
                        self.assert_chain(bug, crash["frames"])

    def test_without_a_build_time_the_calls_choose_the_build(self):
        logs = sorted((self.root / "unstamped").glob("*/*.log"))
        report = self.json("crashes", *logs, "--elf-dir", self.root / "unstamped")
        self.assertEqual([group["count"] for group in report["groups"]], [2] * len(BUGS))
        for crash in report["crashes"]:
            self.assert_chain(Path(crash["file"]).stem, crash["frames"])
