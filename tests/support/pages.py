"""Inputs for the tests of the HTML page, and a way to take a page apart."""

import json
import random
from html.parser import HTMLParser

HOSTILE_NAMES = [
    "<script>alert(1)</script>",
    "</script><img/src=x/onerror=alert(2)>",
    "<!--<script>",
    "{{data}}&amp;\"'",
]


class Page(HTMLParser):
    """The page's elements as (tag, attributes), the text of each, and its data."""

    def __init__(self, text):
        super().__init__()
        self.elements, self.texts, self.open = [], {}, None
        self.feed(text)
        self.data = json.loads(self.texts["data"])

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self.open = dict(attributes).get("id", tag)

    def handle_endtag(self, tag):
        self.open = None

    def handle_data(self, text):
        self.texts[self.open] = self.texts.get(self.open, "") + text

    def tags(self):
        return [tag for tag, _ in self.elements]


def listing(names):
    """What `ps` prints, with pids from 1."""
    lines = ["nsh> ps", "  PID PRI POLICY   TYPE    NPX STATE    EVENT     SIGMASK   STACK COMMAND"]
    for pid, name in enumerate(names, 1):
        lines.append(f"{pid:5} 100 FIFO     Task    --- Ready              00000000 002048 {name}")
    return "\n".join(lines) + "\n"


def table(blocks):
    """A whole dump of (pid, size, address, frames)."""
    lines = ["nsh> memdump", "Memdump task ALL"]
    lines.append("   PID        Size Overhead    Sequence    Address Backtrace")
    for sequence, (pid, size, address, frames) in enumerate(blocks, 2):
        backtrace = "".join(f"0x{frame:08x} " for frame in frames)
        lines.append(f"{pid:6}{size:12}{48:9}{sequence:12}{address:#11x} {backtrace}")
    lines += ["  Total Blks  Total Size", f"{len(blocks):12}{sum(b[1] for b in blocks):12}"]
    return "\n".join(lines) + "\n"


def hostile_log():
    blocks = [
        (pid, 64 * pid, 0x20000000 + 1024 * pid, [0x1000 + 2 * pid, 0x2000])
        for pid in range(1, len(HOSTILE_NAMES) + 1)
    ]
    return listing(HOSTILE_NAMES) + table(blocks)


def two_heaps_log():
    """Six dumps of two heaps. All tasks share a stack, two leak, and `setup` frees all it had."""
    text = listing(["shell", "radio", "camera", "setup"])
    for dump in range(6):
        dma = [(pid, 64 * pid, [0x1010, 0x2000]) for pid in (1, 2, 3)]
        dma += [(3, 256, [0x1020, 0x2000])] * (dump + 1)
        main = [(pid, 72 + 8 * n, [0x1100 + 2 * n, 0x2000]) for pid in (1, 2, 3) for n in range(5)]
        main += [(4, 512, [0x1030, 0x2000])] * (dump == 0)
        main += [(2, 96, [0x1040, 0x2000])] * (dump + 1)
        text += "nsh> free\n"
        text += "      total       used       free    maxused    maxfree  nused  nfree name\n"
        tables = []
        for name, base, blocks in ("dma", 0x20000000, dma), ("Umem", 0x30000000, main):
            used = sum(size for _, size, _ in blocks)
            figures = 65536, used, 65536 - used, used, 65536 - used
            text += "".join(f"{n:11}" for n in figures) + f"{len(blocks):7}{1:7} {name}\n"
            rows = [(pid, size, base + 1024 * n, at) for n, (pid, size, at) in enumerate(blocks)]
            tables.append(table(rows).removeprefix("nsh> memdump\n"))
        text += "nsh> memdump\n" + "".join(tables)
    return text


def large_heap(count=100_000, stack_count=5000):
    """Blocks of 16 tasks that share their stacks, with a gap after one in ten."""
    rng = random.Random(1)
    calls = range(0x08000100, 0x08040000, 26)
    stacks = [
        [rng.choice(calls[: 4 ** (8 - depth)]) for depth in range(8)] for _ in range(stack_count)
    ]
    blocks, address = [], 0x20000000
    for _ in range(count):
        size = rng.choice((64, 72, 88, 120, 176, 304, 560))
        blocks.append((rng.randint(1, 16), size, address, rng.choice(stacks)))
        address += size + (rng.choice((96, 400)) if rng.random() < 0.1 else 0)
    return blocks


def perf_script(samples):
    """The text of `perf script` for {(thread, function, caller...): count}; each is 1 ms."""
    lines = []
    threads = list(dict.fromkeys(chain[0] for chain in samples))
    for (thread, *functions), count in samples.items():
        for _ in range(count):
            time = 100 + len(lines) / 1000
            lines.append(f"{thread} {10 + threads.index(thread)} {time:.6f}: 1000000 cpu-clock: ")
            lines += [f"\t{0x1000:16x} {name}+0x8 (/usr/bin/app)" for name in functions]
            lines.append("")
    return "\n".join(lines) + "\n"
