"""Writes the text of perf report -D, record by record."""

import struct
from collections import Counter


class Dump:
    """Each event has the id of its place in the list, plus 40."""

    def __init__(self, events=("cpu-clock",), position="{time} 0x108", index=True):
        self.events = events
        self.position = position
        self.counts = Counter()
        self.lines = ["# To display the perf.data header info, please use --header.", "#"]
        self.time = 0
        if index:
            self.record(f"ID_INDEX nr: {len(events)}")
            self.lines += [f" ... id: {40 + i}  idx: 0  cpu: 0  tid: 7" for i in range(len(events))]

    def record(self, text, raw=bytes(8)):
        self.lines += ["", f"0x108@perf.data [{len(raw):#x}]: event: {raw[0]}", "."]
        self.lines.append(f". ... raw event: size {len(raw)} bytes")
        for at in range(0, len(raw), 16):
            self.lines.append(f".  {at:04x}:  {raw[at:at + 16].hex(' '):47}  abcdef0123456789")
        position = self.position.format(time=self.time)
        self.lines += ["", f"{position} [{len(raw):#x}]: PERF_RECORD_{text}"]
        self.time += 1_000_000

    def comm(self, pid, name, tid=None, exec=False):
        self.record(f"COMM{' exec' * exec}: {name}:{pid}/{tid or pid}")

    def fork(self, parent, pid, tid=None):
        self.record(f"FORK({pid}:{tid or pid}):({parent}:{parent})")

    def exit(self, pid):
        self.record(f"EXIT({pid}:{pid}):(1:1)")

    def map(self, pid, start, size, path, offset=0, identity="fe:00 11 0"):
        place = f"{start:#x}({size:#x}) @ {hex(offset) if offset else 0} {identity}"
        self.record(f"MMAP2 {pid}/{pid}: [{place}]: r-xp {path}")

    def sample(self, pid, ip, callers=None, tid=None, event=0, mode=2):
        fields = (9, mode, 48, ip, pid, tid or pid, 2**40 + self.time, 40 + event, 1_000_000)
        text = f"SAMPLE(IP, {mode:#x}): {pid}/{tid or pid}: {ip:#x} period: 1000000 addr: 0"
        self.record(text, struct.pack("<IHHQiiQQQ", *fields))
        if callers is not None:
            chain = [2**64 - 512, ip, *callers]
            self.lines.append(f"... FP chain: nr:{len(chain)}")
            self.lines += [f"..... {i:2}: {entry:016x}" for i, entry in enumerate(chain)]
        self.lines += [f" ... thread: some name:{tid or pid}", " ...... dso: <not found>"]
        self.counts[event] += 1

    def text(self, whole=True):
        ending = ["", "Aggregated stats:", f"  SAMPLE events: {self.counts.total():10}  (92.4%)"]
        for event, name in enumerate(self.events):
            if self.counts[event]:
                ending += [f"{name} stats:", f"          SAMPLE events: {self.counts[event]:10}"]
        return "\n".join(self.lines + ending * whole) + "\n"
