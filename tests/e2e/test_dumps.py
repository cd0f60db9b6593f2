"""Which tables make a dump, which dumps are whole, and what happened between them."""

import gzip
import re
from collections import Counter
from dataclasses import replace

from memdump import BANNER, OLD_TITLE, Block, free, heap, row, stamped, table, text
from program import DEMO, ProgramTest, warning_codes

ONE = heap()
OTHER = heap(5, base=0x30000000, first_sequence=40)
BARE = heap(30, guards=False)
LATE = heap(12, first_sequence=5000)
MEMDUMP = "nsh> memdump"
TASK = [block for block in ONE if block.pid == 3]
WINDOW = [block for block in ONE if 14 <= block.sequence <= 19]


def wrapped(lines, width, trim=False):
    parts = [line[at : at + width] for line in lines for at in range(0, len(line), width)]
    return [part.rstrip() if trim else part for part in parts]


def old(blocks):
    return table(blocks, OLD_TITLE, "D")


# Each dump is "kind", or "kind!" if it is whole, with "xN" before that for N tables.
DUMPS = {
    "no guards, no echo, many times": ([table(BARE)] * 3, "used! used! used!"),
    "unsorted": ([table(BARE[::-1]), table(BARE[7:] + BARE[:7])], "used! used!"),
    "no title": ([table(ONE, None), table(ONE, None)], "used! used!"),
    "no title or header": ([table(ONE)[2:]], "used!"),
    "no footer title": ([table(ONE)[:-2], table(ONE)[-1]], "used!"),
    "rows alone": ([table(ONE)[2:-2]] * 2, "used used"),
    "late start": ([table(ONE)[7:], table(ONE)], "used used!"),
    "footer, title and header lost": ([table(ONE)[:-2], table(ONE)[2:]], "used used!"),
    "two heaps, no echo": ([table(OTHER), table(ONE)] * 2, "usedx2! usedx2!"),
    "two heaps with no guards": ([table(BARE), table(OTHER[1:-1])] * 2, "usedx2! usedx2!"),
    "a heap inside another": (
        [table(ONE), table([replace(b, address=0x20080000 + 64 * i) for i, b in enumerate(OTHER)])],
        "usedx2!",
    ),
    "a first heap lost, no echo": (
        [table(OTHER), table(ONE), table(ONE), table(OTHER), table(ONE)],
        "usedx2! used usedx2!",
    ),
    "no addresses, no echo": (
        [[re.sub(" 0x.*", "*p ", line) for line in table(ONE, layout="F")]] * 2,
        "used! used!",
    ),
    "a heap short of an earlier dump": (
        [MEMDUMP, table(OTHER), table(ONE), MEMDUMP, table(ONE)],
        "usedx2! used",
    ),
    "a heap short of free": ([free(("dma", 7), ("Umem", 14)), MEMDUMP, table(OTHER)], "used"),
    "a heap that went away": (
        [MEMDUMP, table(OTHER), table(ONE), free(("Umem", 14)), MEMDUMP, table(ONE)],
        "usedx2! used!",
    ),
    "a minute between two heaps": (
        [stamped(5, table(OTHER)), stamped(65, table(ONE))],
        "used! used!",
    ),
    "a prompt between two heaps": (
        [table(OTHER), table(ONE), table(OTHER), "nsh> " + table(ONE)[0], table(ONE)[1:]],
        "usedx2! usedx2!",
    ),
    "a loop": (["nsh> watch -n 1 memdump", table(ONE), table(ONE)], "used! used!"),
    "window": (["nsh> memdump used 14 19", table(WINDOW)], "seq"),
    "window from 0": (["nsh> memdump used 0 12", table(ONE[:4] + ONE[-1:])], "seq"),
    "window used again": (
        ["nsh> memdump used 14 19", table(WINDOW), MEMDUMP, table(WINDOW), MEMDUMP, table(ONE)],
        "seq seq used!",
    ),
    "window with no echo": ([table(ONE), table(WINDOW)], "used! seq"),
    "window with no echo, by free": ([free(("Umem", 14)), table(WINDOW)], "seq"),
    "window with no echo or guards": ([table(BARE), table(BARE[20:])], "used! seq"),
    "window of most blocks, with no echo or guards": (
        [table(BARE), table(BARE), table(BARE[5:]), table(BARE)],
        "used! used! seq used!",
    ),
    "the oldest blocks freed, by free": (
        [table(BARE), table(BARE), free(("Umem", 25)), table(BARE[5:])],
        "used! used! used!",
    ),
    "a queue with no echo or guards": (
        [table(BARE[at : at + 15]) for at in (0, 5, 10, 15)],
        "used! used! used! used!",
    ),
    "one task, late start": ([table(TASK, None), table(ONE)], "pid used!"),
    "one task, a title torn": (
        [
            "nsh> memdump 3",
            table([b for b in OTHER if b.pid == 3], "Memdump task stack_alloc_ptr: 0x2imu: 4"),
            table(TASK, "Memdump task stack_alloc_ptr: 0x20, adj_stack_size: 64, name: rx"),
        ],
        "pidx2",
    ),
    "a wrapped title": (
        [
            wrapped(
                [
                    "<6>1 2026-05-02T11:08:19.000900Z node7 nsh_main 3 - - " + line
                    for line in table(TASK, "Memdump task stack_alloc_ptr: 0x20, name: rx")
                    + table(ONE, OLD_TITLE.replace("used", "free"), "A")
                ],
                70,
            )
        ],
        "pid free",
    ),
    "window, pasted without ESC": (["nsh> [Kmemdump used 14 19", table(WINDOW)], "seq"),
    "old title, one task": ([old(TASK), old(ONE)], "pid used!"),
    "old title, leaks with no echo": ([old(ONE), old(ONE[1:5])], "used! unknown"),
    "old title, by echo": (["ap> memdump leak", old(ONE[1:5]), "ap> ls", old(ONE)], "leak used!"),
    "shown by dmesg": (["nsh> memdump leak", "nsh> dmesg", old(ONE[1:5])], "leak"),
    "title lost, by echo": (["nsh> memdump biggest", table(ONE[1:5], None)], "biggest"),
    "free rows with the title lost": ([table(ONE)[1], table(ONE[1:3], None, "B")[1:]], "free"),
}

BOOTS = {
    "banner": ([table(ONE), BANNER, table(ONE)], [1, 2]),
    "first banner": ([BANNER, table(ONE)], [1]),
    "second shell, typed": ([table(ONE), "nsh> nsh", BANNER, table(ONE)], [1, 1]),
    "second shell, by uptime": ([stamped(90, table(ONE)), BANNER, stamped(95, table(ONE))], [1, 1]),
    "banner and uptime": ([stamped(90, table(ONE)), BANNER, stamped(9, table(ONE))], [1, 2]),
    "uptime": ([stamped(90, table(ONE)), stamped(9, table(ONE))], [1, 2]),
    "start-up lines": (
        [stamped(90, table(ONE)), stamped(0.1, ["nx_start: Entry"]), stamped(99, table(ONE))],
        [1, 2],
    ),
    "uptime steps back": ([stamped(90, table(ONE)), stamped(89.6, table(ONE))], [1, 1]),
    "dmesg": ([stamped(90, table(ONE)), "nsh> dmesg", stamped(0.1, ["up"]), table(ONE)], [1, 1]),
    "sequences": ([table(LATE), table(ONE)], [1, 2]),
    "sequence counter": ([table(LATE), "The current sequence number 40", table(LATE)], [1, 2]),
    "newest blocks freed": ([table([*ONE, Block(2, 64, 9000, 0x20090000)]), table(ONE)], [1, 1]),
    "sequences wrap": ([table(heap(12, first_sequence=2**32 - 20)), table(ONE)], [1, 1]),
}


class Dumps(ProgramTest):
    def dumps(self, *parts):
        return self.json("dumps", "-", stdin=text(*parts))

    def test_demo(self):
        self.assert_golden(
            "dumps.txt", self.heaptally("dumps", "fixtures/demo/cortex-m-oom.log").stdout
        )

    def test_kinds_and_wholeness(self):
        for name, (parts, expected) in DUMPS.items():
            with self.subTest(name):
                found = [
                    d["kind"] + f"x{d['tables']}" * (d["tables"] > 1) + "!" * d["whole"]
                    for d in self.dumps(*parts)["dumps"]
                ]
                self.assertEqual(" ".join(found), expected)

    def test_boots(self):
        for name, (parts, expected) in BOOTS.items():
            with self.subTest(name):
                report = self.dumps(*parts)
                self.assertEqual([dump["boot"] for dump in report["dumps"]], expected)
                self.assertEqual(warning_codes(report), ["reboot"] * (expected[-1] - 1))

    def test_lost_rows_are_told(self):
        lines = table(ONE)
        lines[4] = lines[4][:9] + lines[4][60:]
        report = self.dumps(lines)
        self.assertEqual(warning_codes(report), ["incomplete-dump"])
        self.assertIn(
            "1 block and 72 bytes are missing (line 5 is damaged)", report["warnings"][0]["message"]
        )

    def test_cut_frames_make_no_stack(self):
        lines = table(ONE)
        lines[4] = lines[4][:-4]
        lines[6] = lines[6][:-15] + lines.pop(7)
        report = self.json("heap", "-", stdin=text(lines))
        self.assertEqual(report["total"]["blocks"], len(ONE))
        self.assertEqual({len(stack["frames"]) for stack in report["stacks"]}, {0, 3})
        self.assertIn("standard input:5: dump 1 has 2 blocks", report["warnings"][0]["message"])

    def test_crash_is_told_once(self):
        report = self.dumps(
            table(ONE), "arm_hardfault: PANIC!!! Hard Fault!:", "Assertion failed panic", BANNER
        )
        self.assertEqual(
            [(e["kind"], e["line"]) for e in report["events"]], [("crash", 19), ("reboot", 21)]
        )

    def test_impossible_values(self):
        for change in {"pid": -77}, {"pid": 1 << 30}, {"size": 0}, {"size": 8}, {"size": 10**10}:
            with self.subTest(change):
                report = self.dumps(table([*ONE[:3], replace(ONE[3], **change), *ONE[4:]]))
                self.assertEqual(warning_codes(report), ["corrupt-heap"])
                self.assertIn("standard input:6:", report["warnings"][0]["message"])

    def test_pool_backing_counts_once(self):
        pooled = [Block(3, 64, 50 + i, 0x20090100 + 64 * i, (0x08000100,)) for i in range(3)]
        backing = Block(-1, 4096, 5, 0x20090000, (0x08000200,))
        for lines in (
            table([*pooled, *ONE[:-1], backing, ONE[-1]]),
            table([*pooled, *ONE[:-1], replace(backing, pid=0), ONE[-1]], OLD_TITLE, "C"),
        ):
            report = self.dumps(lines)
            self.assertEqual(report["dumps"][0]["bytes"], sum(b.size for b in pooled + ONE))
            self.assertEqual(report["tables"][0]["bytes"], report["dumps"][0]["bytes"] + 4096)

    def test_task_names(self):
        ps = [
            "  TID   PID  PPID PRI POLICY   TYPE    NPX STATE    EVENT     SIGMASK "
            "            STACK    USED FILLED COMMAND",
            "    0     0     0   0 FIFO     Kthread   - Ready              00000000"
            "00000000  0004072 0000776  19.0%  CPU0 IDLE",
            "    2     2     0 100 RR       Task      - Waiting  MQ empty  00000000"
            "00000000  0004048 0003664  91.1%! logd -v",
            "    3     2     0 100 RR       pthread   - Waiting  Semaphore 00000000"
            "00000000  0004072 0000328   8.0%  rx 0x18009 0",
        ]
        for name, lines in {
            "as printed": ps,
            "stamped": stamped(7, ps),
            "squeezed": [" ".join(line.split()) for line in ps],
            "wrapped": [part for line in ps for part in (line[:80], line[80:])],
            "wrapped and trimmed": [
                part for line in ps for part in (line[:80].rstrip(), line[80:])
            ],
            "wrapped in the header's blanks": wrapped(ps, 101, trim=True),
            "wrapped, then squeezed": [re.sub(" +", " ", line) for line in wrapped(ps, 75)],
            "wrapped in a name": wrapped(["-" * 12 + " " + line for line in ps], 120),
        }.items():
            with self.subTest(name):
                report = self.json("heap", "-", stdin=text(lines, table(ONE)))
                names = {task["pid"]: task["name"] for task in report["pids"]}
                self.assertEqual(names, {0: "CPU0 IDLE", 2: "logd", 3: "rx", 4: None})

    def test_wrapped_free(self):
        for prefix in "[16:20:11] ", "[1.5000] ", "[16:20:11.097] ":
            for trim in False, True:
                with self.subTest(prefix=prefix, trim=trim):
                    lines = [prefix + line for line in free(("dma", 7), ("Umem", 14))]
                    report = self.dumps(wrapped(lines, 80, trim), table(OTHER), table(ONE))
                    self.assertEqual([t["heap"] for t in report["tables"]], ["dma", "Umem"])

    def test_first_heap_not_captured(self):
        report = self.dumps(table(ONE), MEMDUMP, table(OTHER), table(ONE))
        self.assertEqual(warning_codes(report), ["incomplete-dump"])
        self.assertIn("only 1 of the 2 heaps", report["warnings"][0]["message"])

    def test_events_with_tabs(self):
        lines = ["WARNING: Allocation failed, size 4112", "Assertion failed : at file: a.c:1"]
        report = self.dumps(table(ONE), [line.replace(" ", "\t") for line in lines])
        self.assertEqual([e["kind"] for e in report["events"]], ["allocation-failed", "crash"])

    def test_quoted_row_torn_twice(self):
        lines = table(ONE)
        lines[5:6] = [" imu: 4", lines[5][1:] + "imu: 5", ""]
        report = self.dumps(["> " + line for line in lines])
        self.assertEqual((report["dumps"][0]["whole"], report["warnings"]), (True, []))

    def test_wrapped_foreign_text_makes_no_stack(self):
        frames = tuple(0x08000100 + 4 * i for i in range(6))
        lines = table([replace(block, frames=frames) for block in ONE])
        head, tail = lines[6][:105], lines[6][105:]
        lines[6:7] = [head + "wlan0: rssi -51 retry 11".ljust(51) + "buf 0x8002a930", tail]
        report = self.json("heap", "-", stdin=text(wrapped(lines, 80)))
        self.assertEqual(report["total"]["blocks"], len(ONE))
        self.assertNotIn("0x8002a930", str(report["stacks"]))

    def test_times(self):
        for stamps, apart in (
            (["[23:59:50.500] ", "[00:00:20.500] "], 30),
            (["2026-06-18T08:41:07.12Z ", "2026-06-20T08:41:07.12Z "], 2 * 86400),
            (["[16:20:11.097] [   12.500000] ", "[16:20:11.197] [  112.500000] "], 100),
        ):
            first, second = self.dumps(*([s + line for line in table(ONE)] for s in stamps))[
                "dumps"
            ]
            self.assertAlmostEqual(second["seconds"] - first["seconds"], apart, places=2)

    def test_saved_forms(self):
        log = (DEMO / "cortex-m.log").read_bytes()
        expected = self.json("dumps", "-", stdin=log)["tables"]
        for name, form in {
            "gzip": gzip.compress(log),
            "UTF-16": log.decode().encode("utf-16"),
            "UTF-16, big-endian": ("\ufeff" + log.decode()).encode("utf-16-be"),
            "UTF-16, no mark": log.decode().encode("utf-16-le"),
            "UTF-16, big-endian, no mark": log.decode().encode("utf-16-be"),
            "noise like a UTF-16 mark": b"\xff\xfe" + log,
            "UTF-16, cut": log.decode().encode("utf-16")[:-1],
            "byte order mark": b"\xef\xbb\xbf" + log,
            "CR": log.replace(b"\r\n", b"\r"),
            "cat -v": log.replace(b"\r\n", b"^M\n^[[0m^@"),
            "noise": b"\xff\x00\xfe\x80" * 9 + log.replace(b"\n ", b"\n\x00\xf8 "),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.json("dumps", "-", stdin=form)["tables"], expected)

    def test_logs_parted_in_a_row(self):
        log = text(table(ONE))
        report = self.json("dumps", self.write("a.log", log[:333]), self.write("b.log", log[333:]))
        self.assertEqual([(d["whole"], d["blocks"]) for d in report["dumps"]], [(True, len(ONE))])

    def test_any_number_of_jobs(self):
        lines = table(heap(30000))
        lines[20000] = lines[20000][:-3]
        log = self.write("large.log", text(lines, lines))
        reports = [self.json("heap", log, "-j", jobs) for jobs in (1, 2, 7)]
        self.assertEqual(reports[0]["total"]["blocks"], 30002)
        self.assertIn(":50007: ", reports[0]["warnings"][0]["message"])
        self.assertEqual(reports, [reports[0]] * 3)

    def test_sums_by_task_and_stack_while_new_stacks_and_other_lines_keep_coming(self):
        # Pids 64 apart share a column of the grid of sums, and 40 tasks times 7,500 stacks fill it.
        pids = [*range(1, 41), 65, 129]
        blocks = [
            Block(pids[n % 42], 64 + n % 7 * 8, n, 0x20000000 + 256 * n, (0x8000 + 4 * stack,))
            for n in range(60000)
            for stack in [n // 6 if n % 11 == 0 or n > 30000 else n % 50]
        ]
        lines = table(blocks)
        for at in range(59000, 0, -9973):
            lines.insert(at, "wlan0: link is up")
        log = self.write("large.log", text(MEMDUMP, lines, MEMDUMP, table(blocks[::2])))
        for jobs, dump, part in (1, 1, blocks), (2, 1, blocks), (5, 1, blocks), (2, 2, blocks[::2]):
            expected = Counter()
            for block in part:
                expected[block.pid, block.frames[0]] += block.size
            report = self.json("heap", log, "-j", jobs, "--dump", dump, "--top", 0)
            found = {
                (task["pid"], int(stack["frames"][0]["address"], 16)): task["bytes"]
                for stack in report["stacks"]
                for task in stack["pids"]
            }
            self.assertTrue(found == expected, (jobs, dump))

    def test_a_dump_has_at_most_256_heaps(self):
        tables = [table(heap(3, 0x20000000 + (n << 21), 10 + 3 * n)) for n in range(257)]
        report = self.json("dumps", self.write("heaps.log", text(MEMDUMP, *tables)))
        self.assertEqual([dump["blocks"] for dump in report["dumps"]], [256 * 5, 5])


class OtherFirmware(ProgramTest):
    RECORD = (
        "{:6} bytes (@ 0x3fca{:04x}, Internal) allocated CPU 0 ccount 0x05100000 "
        "caller 0x403766d9:0x42013810:"
    )
    TRACE = [
        "====== Heap Trace: 3 records (64 capacity) ======",
        RECORD.format(92, 0x2068),
        "--- 0x403766d9: pool_take at src/pool.c:41",
        RECORD.format(20, 0x2158),
        "freed by 0x40376f27:0x42002b68",
        RECORD.format(1300, 0x2704),
        "====== Heap Trace Summary ======",
        "Mode: Heap Trace All",
        "1392 bytes alive in trace (2/3 allocations)",
    ]

    def heap(self, *parts):
        report = self.json("heap", "-", stdin=text(*parts))
        stacks = [([f["address"] for f in s["frames"]], s["bytes"]) for s in report["stacks"]]
        return stacks, warning_codes(report)

    def test_esp_idf(self):
        stacks = [(["0x403766d9", "0x42013810"], 1392)]
        self.assertEqual(self.heap(self.TRACE, self.TRACE), (stacks, []))
        for width in range(60, 101):
            self.assertEqual(self.heap(wrapped(self.TRACE, width)), (stacks, []))
        overflow = "(NB: Internal Buffer has overflowed, so trace data is incomplete.)"
        self.assertEqual(self.heap(self.TRACE, overflow), (stacks, ["incomplete-dump"]))
        self.assertEqual(self.heap(self.TRACE[:-1]), (stacks, ["incomplete-dump"]))

    def test_torn_esp_idf_records(self):
        record = self.TRACE[5]
        for at in range(record.index("bytes") + 1, len(record)):
            with self.subTest(at=at):
                torn = [record[:at] + "I (8812) wifi: rssi -61", record[at:]]
                self.assertEqual(
                    self.heap(self.TRACE[:5], torn, self.TRACE[6:]),
                    ([(["0x403766d9", "0x42013810"], 1392)], []),
                )

    def test_mbed_leaks_between_marks(self):
        rounds = [
            [
                "#m:0x20001000;0x8005121-500",
                f"#m:{0x20003000 + 64 * i:#x};0x8004a1d-36",
                "#f:0x0;0x8004b03-0x20001000",
                "#dump",
            ]
            for i in range(6)
        ]
        log = text(*rounds, "#m:0x20001000;0x8005121-500")
        (suspect,) = self.json("leaks", "-", stdin=log)["suspects"]
        self.assertEqual(suspect["series"]["bytes"], [36, 72, 108, 144, 180, 216])

    def test_mbed(self):
        calls = [
            "#m:0x20003a10;0x8004a1d-36",
            "ready#c:0x20003a40;0x8005121-6;20",
            "#r:0x20003b00;0x80061f7-0x20003a10;300",
            "#r:0x0;0x80061f7-0x20003b00;80000",
            "#m:0x20003d00;0x8004a1d-8",
            "#f:0x0;0x8004b03-0x20003d00",
        ]
        stacks = [(["0x80061f7"], 300), (["0x8005121"], 120)]
        self.assertEqual(self.heap(calls), (stacks, []))
        self.assertEqual(self.heap(calls, "#f:0x0;0x80"), (stacks, ["incomplete-dump"]))
        torn = ["#imu: 4", "m:0x20003e00;0x8004a1d-8"]
        self.assertEqual(self.heap(calls, torn), (stacks, ["incomplete-dump"]))

    def test_advice_is_for_the_firmware_that_printed_the_log(self):
        esp_idf = [line.partition(" caller")[0] for line in self.TRACE if line[:3] != "---"]
        mbed = ["#m:0x20003a10;0x8004a1d-36", "#m:0x0;0x8004a1d-90000"]
        for lines, owners in ((esp_idf, "ESP-IDF's heap trace"), (mbed, "Mbed OS's memory trace")):
            log = self.write("other.log", text(lines))
            said = [self.heaptally(command, log) for command in ("heap", "dumps")]
            said.append(self.heaptally("frag", log, status=0 if lines is mbed else 3))
            said.append(self.heaptally("diff", log, log))
            said.append(self.heaptally("heap", log, "--pid", 3, status=3))
            self.assertIn(owners, said[-1].stderr)
            for done in said:
                with self.subTest(owners, command=done.args[1]):
                    self.assertNotRegex(
                        done.stdout + done.stderr, "NuttX|CONFIG_(MM|SCHED)|memdump|'ps'|'free'"
                    )
        advice = self.json("heap", "-", stdin=text(esp_idf))["advice"]
        self.assertIn("CONFIG_HEAP_TRACING_STACK_DEPTH", advice)


class Refusals(ProgramTest):
    def test_what_is_no_log(self):
        for content, words in (
            (b"", "is empty"),
            (b"nsh> uname\nNuttX\n", "no heap dump"),
            (b"sensor     12  0x20001000\n", "no heap dump"),
            (bytes(range(256)) * 20, "binary file"),
            ((DEMO / "rv32.elf").read_bytes(), "an ELF file"),
        ):
            self.assert_fails(3, ["input.log", words], "dumps", self.write("input.log", content))

    def test_limits(self):
        deep = replace(ONE[1], frames=(0x08000100,) * 9000)
        huge = [f"3 {2**62} 48 9 0x20000000"] * 2
        for lines, words in (
            (["ok", "x" * (65 << 20)], [":2:", "line is over the limit"]),
            ([*table(ONE)[:4], row(deep), *table(ONE)[4:]], [":5:", "over the limit", "frames"]),
            (["PID Size Overhead Sequence Address Backtrace", *huge], ["overflows"]),
        ):
            self.assert_fails(3, words, "dumps", "-", stdin=text(lines))
