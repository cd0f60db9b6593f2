"""Random heaps in random layouts, captured with random faults.

Faults that lose nothing must give the clean result. Faults that lose bytes must be reported, and
must never make up a backtrace. CASES=N tries more seeds.
"""

import os
import random
import re
from collections import Counter

from memdump import LAYOUTS, OLD_TITLE, OVERHEAD, TITLE, Block, table
from program import ProgramTest, warning_codes

CASES = int(os.environ.get("CASES", 120))
TARGET_PREFIXES = [
    lambda n: "",
    lambda n: "",
    lambda n: f"[{998.9 + n * 0.0317:12.6f}] ",
    lambda n: f"\x1b[0m\0[{12 + n / 1000:12.6f}] [CPU1] [ 4] [  INFO] worker 2: ",
    lambda n: f"<6>1 2026-05-02T11:08:19.{n:06}Z node7 nsh_main 3 - - ",
]
HOST_PREFIXES = [
    lambda n: "",
    lambda n: "",
    lambda n: f"[16:20:11.{n % 1000:03}] ",
    lambda n: f"2026-06-18T08:41:07.{n * 37:07}Z ",
    lambda n: "> ",
    lambda n: "board-1  | ",
]
FOREIGN = [
    "imu:      6     18    981",
    "wlan0: rssi -47 retry 7 buf 0x8002a930",
    "accel: 3 128 16 907 drained",
    "[  205.318655] [CPU1] [ 9] radio: link up",
    "dhcp: lease 0x20001000 0x20002000",
]


class Case:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.layout = rng.choice("ABCDDEEEEF")
        self.digits = rng.choice([8, 8, 16])
        self.owned = "PID" in LAYOUTS[self.layout]
        self.blocks = self.make_heap()
        title = TITLE if "Overhead" in LAYOUTS[self.layout] else OLD_TITLE
        lines = table(self.blocks, title, self.layout, self.digits, rng.random() < 0.7)
        prefix = rng.choice(TARGET_PREFIXES)
        self.lines = [prefix(n) + line for n, line in enumerate(lines)]

    def make_heap(self):
        rng = self.rng
        code = rng.choice([0x1000, 0x08000000, 0x80000000])
        stacks = [
            tuple(code + rng.randrange(2, 1 << 18) for _ in range(rng.randint(0, 12) * self.owned))
            for _ in range(8)
        ]
        address = rng.choice(
            [0x1000000, 0x20000000, 0x7F12 << 32 if self.digits > 8 else 0xFFFF000]
        )
        blocks = [Block(0, OVERHEAD, 0, address)]
        for _ in range(rng.choice([3, 20, 60, 400])):
            address += blocks[-1].size
            size = OVERHEAD + 8 * rng.choice([1, 2, 9, 120, 15000])
            sequence = rng.randrange(2, 10 ** rng.randint(2, 9))
            blocks.append(
                Block(rng.choice([1, 7, 23, 4711]), size, sequence, address, rng.choice(stacks))
            )
        return [*blocks, Block(0, OVERHEAD, 1, address + blocks[-1].size)]

    def stacks(self):
        sums = Counter()
        for block in self.blocks:
            sums[block.frames] += block.size
        return sums

    def pids(self):
        sums = Counter()
        for block in self.blocks:
            sums[block.pid if self.owned else None] += block.size
        return sums

    def save(self, lines):
        prefix = self.rng.choice(HOST_PREFIXES)
        end = self.rng.choice(["\n", "\r\n", "\r\n", "\r\r\n", "\r"])
        lines = ["nsh> \x1b[Kmemdump", *lines, "nsh> "]
        return "".join(prefix(n) + line + end for n, line in enumerate(lines))


def shown(line):
    return re.sub("\x1b\\[0m|\0", "", line)


def tear(rng, lines):
    """A second tear comes only among the frames, and not in the same one: that is ambiguous."""
    for line in map(shown, lines):
        first = 0
        while rng.random() < 0.2 and first <= len(line):
            at = rng.randint(first, len(line))
            yield line[:at] + rng.choice(FOREIGN)
            first = 20 if " 0x" in line[:at] else len(line) + 1
            line = line[at:]
        yield line


def wrap(rng, lines):
    width = rng.choice([80, 100, 132])
    trim = rng.random() < 0.5
    for line in map(shown, lines):
        for at in range(0, len(line), width):
            yield line[at : at + width].rstrip() if trim else line[at : at + width]


def interleave(rng, lines):
    for line in lines:
        yield from rng.choices(["", *FOREIGN], k=rng.choice([0, 0, 1, 3]))
        yield line


def add_noise(rng, lines):
    for line in map(shown, lines):
        at = rng.randint(0, len(line))
        yield line[:at] + rng.choice(["", "", "\0", "\x07", "\ufffd", "\x1b[K", "q\b"]) + line[at:]


HARMLESS = [
    lambda rng, lines: lines,
    lambda rng, lines: [re.sub(" +", " ", line) for line in lines],
    lambda rng, lines: [re.sub(" +", "\t", line.strip()) for line in lines],
    lambda rng, lines: [line.strip() for line in lines],
    lambda rng, lines: [line.replace(" ", "\xa0") for line in lines],
    lambda rng, lines: [part for line in lines for part in (line, "")],
    tear,
    tear,
    wrap,
    wrap,
    interleave,
    add_noise,
]


def lose_lines(rng, lines):
    at = rng.randrange(len(lines))
    return lines[:at] + lines[at + rng.randint(1, 3) :]


def lose_bytes(rng, lines):
    """Not a multiple of a frame's width: that could turn one sound backtrace into another."""
    log = "\n".join(lines)
    at = rng.randrange(len(log))
    lost = log[at : at + rng.choice([1, 2, 3, 5, 7])]
    return (log[:at] + log[at + len(lost) :]).split("\n")


def end_early(rng, lines):
    log = "\n".join(lines)
    return [*log[: rng.randrange(len(log))].split("\n"), "NuttShell (NSH)"]


def start_late(rng, lines):
    log = "\n".join(lines)
    return log[rng.randrange(len(log)) :].split("\n")


class CaptureDamage(ProgramTest):
    def read(self, case, faults):
        fault = case.rng.choice(faults)
        log = case.save(list(fault(case.rng, case.lines)))
        path = self.write("console.log", log)
        try:
            return self.json("heap", path), log
        except AssertionError as error:
            self.assertRegex(str(error), "no heap dump|no row that can be read")
            return None, log

    @staticmethod
    def sums(report):
        stacks = {
            tuple(int(frame["address"], 16) for frame in stack["frames"]): stack["bytes"]
            for stack in report["stacks"]
        }
        return stacks, {task["pid"]: task["bytes"] for task in report["pids"]}

    def test_faults_that_lose_nothing(self):
        for seed in range(CASES):
            with self.subTest(seed=seed):
                case = Case(seed)
                report, log = self.read(case, HARMLESS)
                self.assertIsNotNone(report, log[:2000])
                self.assertFalse(
                    {"incomplete-dump", "damaged-backtraces", "reboot", "corrupt-heap"}
                    & set(warning_codes(report)),
                    report["warnings"],
                )
                stacks, pids = self.sums(report)
                self.assertEqual(stacks, case.stacks())
                if case.owned:
                    self.assertEqual(pids, case.pids())

    def test_losses_are_reported(self):
        for seed in range(CASES):
            with self.subTest(seed=seed):
                case = Case(seed)
                report, _ = self.read(
                    case, [lose_lines, lose_bytes, lose_bytes, end_early, start_late]
                )
                if report is None:
                    continue
                stacks, _ = self.sums(report)
                self.assertLessEqual(set(stacks), set(case.stacks()))
                self.assertLessEqual(report["total"]["bytes"], sum(case.stacks().values()))
                if report["total"]["blocks"] != len(case.blocks):
                    self.assertIn("incomplete-dump", warning_codes(report))
                elif stacks != case.stacks():
                    self.assertTrue(
                        {"incomplete-dump", "damaged-backtraces"} & set(warning_codes(report))
                    )
