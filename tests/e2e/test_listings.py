"""The listings of ESP-IDF, Mbed OS, TizenRT and PX4, rows that are cut, and refusals."""

from program import ProgramTest, warning_codes


def record(size, address, ram="Internal", tail=" caller 0x42001110:0x42002220"):
    return f"{size:6} bytes (@ {address:#x}, {ram:>8}) allocated CPU 0 ccount 0x00001000{tail}\n"


def trace(records, stated):
    alive = [int(line.split()[0]) for line in records if not line.endswith("freed\n")]
    return (
        f"====== Heap Trace: {stated} records (99 capacity) ======\n{''.join(records)}"
        f"====== Heap Trace Summary ======\n{sum(alive)} bytes 'leaked' in trace "
        f"({len(alive)} allocations)\n================================\n"
    )


def by_kind(internal, external):
    """What heap_trace_dump_caps() prints for each of the two kinds."""
    inside = [record(32, 0x3FC80000 + 64 * i) for i in range(internal)]
    outside = [record(500, 0x3C000000 + 512 * i, "PSRAM") for i in range(external)]
    return trace(inside, internal + external), trace(outside, internal + external)


def task_tree(*tasks):
    text = ""
    for index, (name, sizes) in enumerate(tasks):
        branch, trunk = "└ " if index == len(tasks) - 1 else "├│"
        text += (
            f"{branch} ALIVE: {name}, CURRENT MEMORY USAGE {sum(sizes)}, PEAK MEMORY USAGE 9000, "
            f"TOTAL HEAP USED 1:\n{trunk}    └ HEAP: RAM, CAPS: 0x0000180e, SIZE: 90000, USAGE: "
            f"CURRENT {sum(sizes)} (0%), PEAK 9000 (10%), ALLOC COUNT: {len(sizes)}\n"
        )
        for block, size in enumerate(sizes):
            text += f"{trunk}         ├ ALLOC 0x3fc9{index}{block}00, SIZE {size}\n"
    return text


def heapinfo(blocks, start=0x2002_0000):
    """Each block is (size, pid, caller), with no pid if it is free."""
    size = sum(block[0] for block in blocks)
    text = f"REGION #0 Start=0x{start:#x}, End=0x{start + size:#x}, Size={size + 16}\n"
    for size, pid, caller in blocks:
        owner = f"A    | 0x{caller:8x} | {pid:>6}|" if pid else "F    |            |       |"
        text += f"{start:#x} | {size:8} |   {owner}\n"
        start += size
    return text + "     Summary of Heap Usages (Size in Bytes)\n"


TIZEN_BLOCKS = [(16, "0   ", 0xDEAD), (2064, "5(S)", 0x4001), (96, None, 0), (80, "6   ", 0x4103)]
MEM_LEAK = """Type   |    Addr    | Size(byte) |    Owner   | PID
LEAK   | 0x20021000 |        24  |     0x4103 | 6
[DATA] 00 00 00 00
LEAK   | 0x20022000 |       100  |     0x4207 | 8
*** 2 LEAKS, 0 BROKENS.
"""
HOOK = "heap_caps_malloc was called but failed to allocate 5000 bytes with 0x1800 capabilities. \n"
MBED_ERROR = """++ MbedOS Error Info ++
Error Status: 0x8001011F Code: 287 Module: 1
Error Message: Operator new out of memory

Location: 0x8001235
Error Value: 0x400
-- MbedOS Error Info --
"""


def memdump(frames, width=None):
    rows = [f"{3:6}{64:12}{i + 1:12} {0x20000100 + 64 * i:#x} {frames}" for i in range(3)]
    lines = ["   PID        Size    Sequence    Address Backtrace", *rows]
    lines += ["  Total Blks  Total Size", f"{3:12}{192:12}"]
    return "".join(line[:width] + "\n" for line in lines)


class ListingTest(ProgramTest):
    def read(self, command, log, *options, **settings):
        return self.json(command, "-", *options, stdin=log, **settings)

    def dumps(self, log, *keys):
        return [tuple(dump[key] for key in keys) for dump in self.read("dumps", log)["dumps"]]

    def bytes_by(self, key, log):
        return {task[key]: task["bytes"] for task in self.read("heap", log)["pids"]}


class EspIdfTest(ListingTest):
    def test_freed_records_do_not_count(self):
        tails = [" freed", "", " caller 0x42001110: freed"]
        log = trace([record(10 << i, 0x3FC80000, tail=tail) for i, tail in enumerate(tails)], 3)
        self.assertEqual(self.dumps(log, "bytes", "whole", "lost_backtraces"), [(20, True, 0)])

    def test_one_kind_of_ram_is_a_heap(self):
        for kind, name in enumerate(("Internal", "PSRAM")):
            log = "".join(by_kind(rounds, rounds)[kind] for rounds in range(1, 7))
            self.assertEqual(self.dumps(log, "tables", "whole"), [(1, True)] * 6)
            self.assertEqual([row["heap"] for row in self.read("leaks", log)["suspects"]], [name])

    def test_two_kinds_in_turn_are_one_dump(self):
        for order in (1, -1):
            parts = [part for rounds in range(6) for part in by_kind(2, rounds)[::order]]
            log = "".join(parts)
            self.assertEqual(self.dumps(log, "tables", "whole"), [(2, True)] * 6)
            (suspect,) = self.read("leaks", log)["suspects"]
            self.assertEqual((suspect["heap"], suspect["bytes_per_dump"]), ("PSRAM", 500))
            self.assertEqual(self.dumps("".join(parts[:-1]), "whole")[-1], (False,))

    def test_task_tracking(self):
        log = task_tree(("job", [10]), ("job", [20, 30]), ("Pre-scheduler", [400]))
        self.assertEqual(self.bytes_by("name", log), {"job": 60, "Pre-scheduler": 400})
        self.assertEqual(self.dumps(log * 2, "bytes", "whole"), [(460, True)] * 2)
        self.assertEqual(self.dumps(task_tree(("job", [10])), "kind", "whole"), [("pid", False)])

    def test_task_tracking_that_lost_a_line_is_not_whole(self):
        lines = task_tree(("a", [1]), ("b", [20, 30]), ("c", [400])).splitlines(keepends=True)
        for lost in range(3, len(lines)):
            log = "".join(lines[:lost] + lines[lost + 1 :] + lines)
            self.assertEqual(self.dumps(log, "whole")[0], (False,), lost)

    def test_a_task_that_leaks(self):
        def log(sizes):
            return "".join(task_tree(("net", sizes(n)), ("main", [99])) for n in range(1, 7))

        (suspect,) = self.read("leaks", log(lambda n: [48] * n))["suspects"]
        self.assertEqual((suspect["name"], suspect["bytes_per_dump"]), ("net", 48))
        self.read("check", log(lambda n: [48]), status=0)


class FailureTest(ListingTest):
    def failures(self, log):
        return [(row["request_bytes"], row["cause"]) for row in self.read("frag", log)["failures"]]

    def test_the_hook_is_explained_by_the_summary_after_it(self):
        summary = (
            "Heap summary for capabilities 0x00001800:\n  Totals:\n"
            "    free {} allocated 70000 min_free 90 largest_free_block 800\n"
        )
        self.assertEqual(self.failures(HOOK + summary.format(9000)), [(5000, "fragmented")])
        self.assertEqual(self.failures(HOOK + summary.format(900)), [(5000, "exhausted")])
        self.assertEqual(self.failures(summary.format(900) + HOOK), [(5000, None)])

    def test_an_abort_after_the_hook_is_the_same_failure(self):
        abort = "Mem alloc fail. size 0x00001388 caps 0x00001800\n"
        for log in (abort, HOOK + abort):
            self.assertEqual(self.failures(log), [(5000, None)])

    def test_mbed(self):
        for log in (MBED_ERROR, "#m:0x0;0x8001235-1024\n" + MBED_ERROR):
            self.assertEqual(self.failures(log), [(1024, None)])
        self.read("frag", MBED_ERROR)
        other = MBED_ERROR.replace("Operator new out of memory", "Mutex lock failed")
        self.assert_fails(3, ["crash"], "frag", "-", stdin=other)


class TizenRtTest(ListingTest):
    def test_heapinfo(self):
        ps = "  PID | PRIO | FLAG | NAME\n------|------|------|---\n    5 |  100 | RR   | web app\n"
        log = ps + heapinfo(TIZEN_BLOCKS)
        self.assertEqual(self.bytes_by("pid", log), {0: 16, 5: 2064, 6: 80})
        self.assertEqual(self.bytes_by("name", log)["web app"], 2064)
        stacks = self.read("heap", log)["stacks"]
        callers = [[frame["address"] for frame in stack["frames"]] for stack in stacks]
        self.assertEqual(callers, [["0x4001"], ["0x4103"], []])

    def test_free_space_at_the_end_counts(self):
        (heap,) = self.read("frag", heapinfo([*TIZEN_BLOCKS, (7000, None, 0)]))["heaps"]
        self.assertEqual((heap["free_bytes"], heap["largest_free"]), (7096, 7000))

    def test_a_lost_row_leaves_a_gap(self):
        lines = heapinfo(TIZEN_BLOCKS).splitlines(keepends=True)
        self.assertEqual(self.dumps("".join(lines), "whole"), [(True,)])
        for lost in range(1, 5):
            self.assertEqual(
                self.dumps("".join(lines[:lost] + lines[lost + 1 :]), "whole"), [(False,)]
            )
        self.assertEqual(self.dumps(lines[0] + lines[4], "kind"), [("pid",)])

    def test_two_heaps_and_a_leak(self):
        log = "".join(
            heapinfo(TIZEN_BLOCKS) + heapinfo([(48, "7   ", 0x4301)] * rounds, 0x6000_0000)
            for rounds in range(1, 7)
        )
        self.assertEqual(self.dumps(log, "tables", "whole"), [(2, True)] * 6)
        (suspect,) = self.read("leaks", log)["suspects"]
        self.assertEqual((suspect["pid"], suspect["bytes_per_dump"]), (7, 48))

    def test_mem_leak(self):
        self.assertEqual(self.bytes_by("pid", MEM_LEAK), {6: 24, 8: 100})
        self.assertEqual(self.dumps(MEM_LEAK, "kind", "whole"), [("lost", False)])
        cut = self.read("dumps", MEM_LEAK.replace("2 LEAKS", "3 LEAKS"))
        self.assertIn("incomplete-dump", warning_codes(cut))

    def test_what_mem_leak_finds_fails_the_gate(self):
        steady = heapinfo(TIZEN_BLOCKS) * 4
        self.read("check", steady + "*** NO MEMORY LEAK.\n", status=0)
        (finding,) = self.read("check", steady + MEM_LEAK, status=1)["findings"]
        self.assertIn("124 bytes in 2 blocks", finding["message"])
        self.assertIn("lost-blocks", warning_codes(self.read("leaks", steady + MEM_LEAK)))


class NamesTest(ListingTest):
    TOP = (
        " PID COMMAND                   CPU(ms) CPU(%)  USED/STACK PRIO(BASE) STATE FD\n"
        "   0 Idle Task                    7000 80.125   272/  768   0 (  0)  READY  3\n"
        "   3 wq:uart 2                      12  0.010  1500/ 2000 200 (200)  w:sem  4\n"
    )

    def test_px4_top(self):
        for prefix in ("", "[12:00:01.250] "):
            top = "".join(prefix + line for line in self.TOP.splitlines(keepends=True))
            self.assertEqual(self.bytes_by("name", top + memdump("")), {"wq:uart 2": 192})

    def test_px4_top_has_the_use_of_stacks(self):
        for percent, status in ((80, 0), (70, 1)):
            budget = self.write("b.ini", f"[task wq*]\nstack = {percent}%\n")
            log = self.TOP + "nsh> memdump\n" + memdump("")
            self.read("check", log, "--no-leaks", "--budget", budget, status=status)

    def test_ps_with_fewer_columns(self):
        for header, row in {
            "TYPE    NPX STATE    EVENT       STACK": "Task    --- Waiting  Signal     002000",
            "TYPE    NPX STATE    EVENT     ": "Task    --- Waiting  Signal    ",
            "TYPE    NPX STATE    EVENT     SIGMASK ": "Task    --- Waiting  Signal    00000000",
        }.items():
            with self.subTest(header):
                ps = f"  PID PRI POLICY   {header} COMMAND\n    3 100 RR       {row} pump\n"
                self.assertEqual(self.bytes_by("name", ps + memdump("")), {"pump": 192})

    def test_a_line_after_a_row_as_wide_as_a_window_is_no_part_of_its_name(self):
        header = "  PID PRI POLICY   TYPE    NPX STATE    EVENT       STACK COMMAND"
        row = "    3 100 RR       Task    --- Waiting  Signal     002000 "
        name = "p" * (80 - len(row))
        log = f"{header}\n{row}{name}\nwifi: beacon lost\n" + memdump("")
        self.assertEqual(self.bytes_by("name", log), {name: 192})


class CutRowTest(ListingTest):
    FRAMES = " ".join(f"0x0800{i}a00" for i in range(1, 9))

    def test_whole_frames_are_kept(self):
        for width, depth in ((80, 3), (100, 5), (120, 7)):
            log = memdump(self.FRAMES, width)
            report = self.read("heap", log)
            (stack,) = report["stacks"]
            addresses = [int(frame["address"], 16) for frame in stack["frames"]]
            self.assertEqual(addresses, [int(word, 16) for word in self.FRAMES.split()[:depth]])
            self.assertIn("cut-backtraces", warning_codes(report))
            self.assertEqual(self.dumps(log, "cut_backtraces", "lost_backtraces"), [(3, 0)])

    def test_a_row_that_lost_its_end_is_still_damage(self):
        log = memdump(self.FRAMES).replace("0x08008a00\n  Total", "0x080\n  Total")
        self.assertEqual(self.dumps(log, "cut_backtraces", "lost_backtraces"), [(0, 1)])


class RefusalTest(ListingTest):
    def test_advice_is_for_the_rtos_that_wrote_the_log(self):
        cases = {
            "nsh> ls": "memdump",
            "I (31) boot: ESP-IDF v5.3 2nd stage bootloader": "heap_trace_dump()",
            "rst:0x1 (POWERON),boot:0x8": "heap_trace_dump()",
            "Mbed OS version 6.17": "mbed_mem_trace",
            "TASH>>ls": "heapinfo -a",
            "*** Booting Zephyr OS build v4.0 ***": "sys_heap_runtime_stats_get",
            "msh />ls": "RT-Thread",
        }
        for line, advice in cases.items():
            with self.subTest(line):
                error = self.heaptally("leaks", "-", stdin=line + "\n", status=3).stderr
                self.assertIn(advice, error)
                self.assertEqual("memdump" in error, advice == "memdump")
