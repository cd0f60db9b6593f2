"""`doctor` on configuration files and ELFs, and the advice for tasks without names."""

import re
import subprocess

from program import DEMO, ROOT, ProgramTest, warning_codes

STOCK = """\
CONFIG_ARCH_BOARD="demo"
# CONFIG_DEBUG_FEATURES is not set
CONFIG_DEBUG_SYMBOLS=y
CONFIG_FS_PROCFS=y
CONFIG_INIT_ENTRYPOINT="nsh_main"
CONFIG_INIT_STACKSIZE=2048
CONFIG_MM_BACKTRACE=-1
CONFIG_SYSTEM_NSH=y
"""
# In an order in which each follows those that it depends on.
STOCK_LACKS = (
    "DEBUG_FEATURES=y DEBUG_MM=y MM_BACKTRACE=12 MM_BACKTRACE_DEFAULT=y SCHED_BACKTRACE=y "
    "INIT_STACKSIZE=4096 DEBUG_MM_WARN=y MM_DUMP_ON_FAILURE=y"
)
FIRMWARE = """
struct tcb_s { int pid; NAME } task;
struct mm_allocnode_s { unsigned size; OWNER } node;
unsigned char g_syslog_mask = 0xff;
int g_procfs_operations;
void nx_start(void) {}
void nsh_command(void) {}
void nx_vsyslog(void) {}
int g_default_channel;
MORE
int main(void) { return 0; }
"""


def lines(settings):
    return "".join(f"CONFIG_{setting}\n" for setting in settings.split())


def advice(report, key="advice"):
    return [f"{row['option'].removeprefix('CONFIG_')}={row['value']}" for row in report[key]]


def abilities(report):
    return {row["name"]: row["available"] for row in report["abilities"]}


READY = STOCK + lines(STOCK_LACKS)


class ConfigTest(ProgramTest):
    def doctor(self, text):
        return self.json("doctor", self.write(".config", text))

    def test_stock(self):
        report = self.doctor(STOCK)
        self.assertEqual(advice(report), STOCK_LACKS.split())
        self.assertEqual([name for name, has in abilities(report).items() if has], ["source-lines"])
        self.assertEqual(set(abilities(self.doctor(READY)).values()), {True})

    def test_each_lack_and_that_its_lines_mend_it(self):
        small = "FS_PROCFS_EXCLUDE_MEMINFO FS_PROCFS_EXCLUDE_MEMDUMP FS_PROCFS_EXCLUDE_PROCESS"
        for change, wanted in {
            "ARCH_RISCV=y": "FRAME_POINTER=y",
            "ARCH_ARM=y UNWINDER_STACK_POINTER=y": "UNWINDER_STACK_POINTER=n UNWINDER_ARM=y",
            "ARCH_SIM=y INIT_STACKSIZE=2048": "",
            "INIT_STACKSIZE=8192 MM_BACKTRACE=16 TASK_NAME_SIZE=12": "",
            'INIT_ENTRYPOINT="app_main"': "SYSTEM_NSH_STACKSIZE=4096",
            "TASK_NAME_SIZE=0": "TASK_NAME_SIZE=31",
            "MM_BACKTRACE=0": "MM_BACKTRACE=12",
            "MM_BACKTRACE_SKIP=5": "MM_BACKTRACE_SKIP=3",
            "SYSLOG_DEFAULT_MASK=0x3f": "SYSLOG_DEFAULT_MASK=0xff",
            "SYSLOG_NONE=y": "SYSLOG_NONE=n SYSLOG=y",
            "SYSLOG=y SYSLOG_MAX_CHANNELS=1 DEV_CONSOLE=y": "SYSLOG_CONSOLE=y",
            "SYSLOG=y SYSLOG_MAX_CHANNELS=1": "SYSLOG_DEFAULT=y",
            "SYSLOG=y SYSLOG_MAX_CHANNELS=1 SYSLOG_RTT=y": "",
            "SYSLOG_MAX_CHANNELS=2": "",
            "DEBUG_ERROR=n": "DEBUG_ERROR=y",
            "DISABLE_MOUNTPOINT=y": "DISABLE_MOUNTPOINT=n",
            "BUILD_PROTECTED=y": "MM_BACKTRACE=-1",
            "BUILD_KERNEL=y": "MM_BACKTRACE=0",
            "DEFAULT_SMALL=y": f"{small} NSH_DISABLE_PS NSH_DISABLE_FREE ".replace(" ", "=n "),
        }.items():
            with self.subTest(change):
                text = READY + lines(change)
                self.assertEqual(advice(self.doctor(text)), wanted.split())
                more = self.heaptally("doctor", self.scratch / ".config", "--lines").stdout
                self.assertEqual(advice(self.doctor(text.rstrip() + more)), [])

    def test_a_comment_switches_off_what_is_on_by_default(self):
        report = self.doctor(READY + "# CONFIG_MM_BACKTRACE_SEQNO is not set\n")
        self.assertEqual(advice(report), ["MM_BACKTRACE_SEQNO=y"])

    def test_builds_that_are_not_flat(self):
        for build, depth, words in (
            ("PROTECTED", "", "does not link"),
            ("KERNEL", "MM_BACKTRACE=0", "processes' heaps"),
        ):
            report = self.doctor(STOCK + lines(f"BUILD_{build}=y"))
            wanted = f"DEBUG_FEATURES=y DEBUG_MM=y {depth} DEBUG_MM_WARN=y"
            self.assertEqual(advice(report), wanted.split())
            self.assertIn(words, " ".join(report["notes"]))

    def test_files_as_people_save_them(self):
        for text in (
            STOCK.replace("\n", "\r\n").encode("utf-8-sig"),
            STOCK.encode("utf-16"),
            STOCK.replace("=", " = ").replace("\n", "  # why\n\n\xa0\t").encode(),
        ):
            self.assertEqual(advice(self.doctor(text)), STOCK_LACKS.split())

    def test_esp_idf(self):
        report = self.doctor(lines('IDF_TARGET="esp32c3" IDF_TARGET_ARCH_RISCV=y'))
        wanted = "HEAP_TRACING_STANDALONE=y ESP_INT_WDT=n ESP_SYSTEM_USE_FRAME_POINTER=y"
        self.assertEqual(advice(report), [*wanted.split(), "HEAP_TRACING_STACK_DEPTH=8"])

    def test_the_manual_names_every_stock_line(self):
        manual = (ROOT / "docs/capturing.md").read_text()
        for line in advice(self.doctor(STOCK + lines("ARCH_RISCV=y TASK_NAME_SIZE=0"))):
            self.assertIn(f"`{line}`", manual)

    def test_faults(self):
        self.assert_fails(2, [".config", "-e"], "doctor")
        self.assert_fails(3, ["give it with -e"], "doctor", DEMO / "cortex-m.elf")
        self.assert_fails(3, ["stripped, or not NuttX"], "doctor", "-e", DEMO / "cortex-m.elf")
        for text, words in (
            ("", "not the configuration"),
            ('CONFIG_ARCH="arm"\nCONFIG_BOARD="nrf52dk"\n', "not the configuration"),
            (STOCK + "<<<<<<< HEAD\n", "bad:9"),
            ('#include "../nsh/defconfig"\n' + STOCK, "includes another file"),
        ):
            self.assert_fails(3, [words], "doctor", self.write("bad", text))


class ElfTest(ProgramTest):
    def build(self, name="", owner="", more=""):
        source = FIRMWARE.replace("NAME", name).replace("OWNER", owner).replace("MORE", more)
        elf = self.scratch / "nuttx"
        subprocess.run(["cc", "-g", "-o", elf, self.write("nuttx.c", source)], check=True)
        return elf

    def test_a_stock_build(self):
        report = self.json("doctor", "-e", self.build())
        wanted = {"DEBUG_FEATURES=y", "DEBUG_MM=y", "MM_BACKTRACE=12", "TASK_NAME_SIZE=31"}
        self.assertLessEqual(wanted, set(advice(report)))
        # The stack may be larger already.
        self.assertNotIn("INIT_STACKSIZE=4096", advice(report))
        self.assertIn("INIT_STACKSIZE=4096", advice(report, "unchecked"))

    def test_a_ready_build_and_its_configuration(self):
        functions = "cmd_memdump", "cmd_ps", "cmd_free", "sched_backtrace"
        elf = self.build(
            "char name[32];",
            "int pid; unsigned long seqno; void *backtrace[12];",
            "".join(f"void {name}(void) {{}}" for name in functions),
        )
        report = self.json("doctor", "-e", elf)
        self.assertEqual(advice(report), [])
        has = abilities(report)
        self.assertEqual([has["dumps"], has["task-names"], has["backtraces"]], [True, True, None])
        self.assertEqual(warning_codes(self.json("doctor", self.write("a", READY), "-e", elf)), [])
        report = self.json("doctor", self.write("b", STOCK), "-e", elf)
        self.assertEqual(warning_codes(report), ["config-mismatch"])
        self.assertIn("is -1 in the configuration, but 12", report["warnings"][0]["message"])


class NamelessTasksTest(ProgramTest):
    def test_reports_and_baselines_name_the_option(self):
        named = DEMO / "cortex-m.log"
        log = self.write("log", re.sub(rb"(%!? +)\w[^\r\n]*", rb"\1<noname>", named.read_bytes()))
        baseline = self.scratch / "baseline"
        self.assertIn("TASK_NAME_SIZE", self.heaptally("heap", log).stdout)
        self.assertNotIn("TASK_NAME_SIZE", self.heaptally("heap", named).stdout)
        for option in "--write-baseline", "--baseline":
            report = self.json("check", log, "--no-leaks", option, baseline)
            self.assertIn("tasks-merged", warning_codes(report))
