"""`heap --task`, `--since` and `--heap`."""

import memdump
from memdump import Block
from program import ProgramTest

PS = [
    "nsh> ps",
    "  PID GROUP PRI POLICY   TYPE    NPX STATE    EVENT     SIGMASK           STACK COMMAND",
    *(
        f"{pid:5} {pid:5} 100 RR       Task      - Waiting  Semaphore 0000000000000000 02000 {name}"
        for pid, name in ((0, "Idle_Task"), (2, "net_rx"), (3, "net_tx"), (4, "logger"))
    ),
]
KERNEL = [Block(2, 64, 10, 0x20000100), Block(4, 128, 13, 0x20000200)]
USER = [
    Block(2, 256, 11, 0x30000100),
    Block(3, 512, 12, 0x30000200),
    Block(4, 1024, 14, 0x30000400),
]


def log(layout="E", ps=PS):
    tables = [memdump.table(blocks, layout=layout) for blocks in (KERNEL, USER)]
    return memdump.text(ps, memdump.free(("Kmem", 2), ("Umem", 3)), "nsh> memdump", *tables)


class FilterTest(ProgramTest):
    def test_each_option_and_all_together(self):
        for options, expected in (
            ("--task net_*", 64 + 256 + 512),
            ("--task Idle_Task", 0),
            ("--since 12", 512 + 128 + 1024),
            ("--since 15", 0),
            ("--heap Kmem", 64 + 128),
            ("--heap 2", 256 + 512 + 1024),
            ("--heap umem --since 12 --task net_?x", 512),
            ("--pid 4 --since 14", 1024),
        ):
            for by in ("stack", "size"):
                report = self.json("heap", "-", *options.split(), "--by", by, stdin=log())
                self.assertEqual(report["total"]["bytes"], expected, options)
                self.assertEqual(sum(row["bytes"] for row in report["stacks"]), expected, options)

    def test_a_task_that_has_exited_goes_by_its_command_without_arguments(self):
        before = memdump.table(KERNEL)
        after = memdump.table([*KERNEL, Block(5, 96, 20, 0x20000400)])
        text = memdump.text(
            PS, "nsh> memdump", before, "nsh> upload -n 3", PS, "nsh> memdump", after
        )
        for pattern in ("upload", "upload -n *"):
            report = self.json("heap", "-", "--task", pattern, stdin=text)
            self.assertEqual(report["total"]["bytes"], 96)

    def test_what_the_dump_cannot_tell_is_an_error(self):
        for options, text, words in (
            ("--task net", log(), ["no task matches 'net'", "net_rx, net_tx, logger"]),
            ("--task net*", log(ps=[]), ["no task has a name", "'ps'"]),
            ("--task net*", log("B"), ["no owners", "--task"]),
            ("--since 1", log("F"), ["sequence number"]),
            ("--heap dma", log(), ["no heap 'dma'", "Kmem, Umem"]),
            ("--heap Umem", memdump.text(memdump.table(USER)), ["a number (1)", "'free'"]),
        ):
            self.assert_fails(3, words, "heap", "-", *options.split(), stdin=text)
