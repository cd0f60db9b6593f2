"""scripts/check-layers, on a small tree that is right and on each way to spoil it."""

import subprocess
import tempfile
from pathlib import Path

from program import ROOT, ProgramTest


def include(header):
    return f'#include "{header}"\n'


def function(name, body="", kind="void"):
    return f"{kind} {name}(void)\n{{\n\t{body}\n}}\n"


RIGHT = {
    "Kconfig": "config ZSTD\n",
    "src/console/a.c": include("heaptally/model/run.h") + function("ht_a", "ht_b();"),
    "src/console/b.c": include("console/b.h") + function("ht_b", "ht_c(); // not ht_a()"),
    "src/console/c.c": function("ht_c", 'puts("ht_a() is embedded");'),
    "src/crash/cause.c": include("heaptally/inspect/graph.h") + "/* As NuttX has it. */\n",
    "src/rtos/nuttx/row.c": include("rtos/libc/heap.h") + 'char *a = "CONFIG_MM_BACKTRACE";\n',
    "src/cli/heap.c": '#ifdef CONFIG_ZSTD\n.help = "a "\n\t"memdump",\n'
    '.examples = {\n\t{ "b", "-e nuttx" },\n},\n',
}

# What is added to which file, and what the check must say.
WRONG = [
    ("src/console/c.c", include("heaptally/report/format.h"), "c.c:5: console may not include"),
    ("src/memory/a.c", "#include <heaptally/program/elf.h>\n", "memory may not include"),
    ("include/heaptally/analyze/a.h", include("heaptally/view/cut.h"), "analyze may not include"),
    ("src/watch/a.c", include("heaptally/rtos/table.h"), "watch may not include"),
    ("src/cli/a.c", include("console/b.h"), "console/b.h is private"),
    ("include/heaptally/console/a.h", include("console/b.h"), "console/b.h is private"),
    ("src/base/a.c", include("../console/b.h"), "must be named from src/"),
    ("src/misc/a.c", "", "misc is not a known folder"),
    ("src/rtos/libc/heap.c", include("rtos/nuttx/row.h"), "a circle of includes"),
    ("src/console/b.c", function("ht_d", "ht_a();"), "a circle of calls"),
    ("src/console/c.c", function("ht_d", "ht_a();"), "console/c (ht_a)"),
    ("src/console/c.h", function("ht_d", "ht_a();", "static inline void"), "console/c (ht_a)"),
    ("src/view/a.c", 'char *a = "run memdump";\n', "a.c:1: 'memdump' belongs in rtos/"),
    ("src/view/a.c", 'char *a = "set CONFIG_DEBUG_MM";\n', "'CONFIG_DEBUG_MM' belongs"),
    ("src/console/c.c", "struct ht_mbed_trace trace;\n", "'mbed' belongs"),
    ("src/cli/heap.c", '.name = "NuttX",\n', "heap.c:7: 'NuttX' belongs"),
]


class LayersTest(ProgramTest):
    def check(self, files):
        tree = Path(tempfile.mkdtemp(dir=self.scratch))
        for name, text in files.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_text(text)
        done = subprocess.run([ROOT / "scripts/check-layers", tree], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr), (1 if done.stdout else 0, ""))
        return done.stdout

    def test_a_right_tree_passes(self):
        self.assertEqual(self.check(RIGHT), "")

    def test_each_violation_fails_alone(self):
        for name, added, words in WRONG:
            with self.subTest(words, file=name):
                (fault,) = self.check(RIGHT | {name: RIGHT.get(name, "") + added}).splitlines()
                self.assertIn(words, fault)

    def test_a_tree_without_source_fails(self):
        self.assertIn("no C source", self.check({}))
