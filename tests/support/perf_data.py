"""Writes perf.data files, and the small ELFs that they map, field by field."""

import struct
from dataclasses import dataclass, field

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCHES = (
    1 << bit for bit in range(12)
)
REGISTERS, STACK, WEIGHT, IDENTIFIER = 1 << 12, 1 << 13, 1 << 14, 1 << 16
USUAL = IP | TID | TIME | PERIOD | CALLCHAIN
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
BUILD_IDS, RELEASE, ARCH, COMMAND_LINE, EVENT_NAMES = 2, 4, 6, 11, 12
X86_64_REGISTERS, AARCH64_REGISTERS = 0xFF0FFF, 0x1FFFFFFFF
MILLISECOND = 1_000_000


def words(*values):
    return struct.pack(f"={len(values)}Q", *values)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def string(text):
    return struct.pack("=I", len(padded(text))) + padded(text)


def record(kind, body=b"", misc=0):
    return struct.pack("=IHH", kind, misc, 8 + len(body)) + body


@dataclass
class Event:
    name: str = "cpu-clock"
    type: int = 1
    config: int = 0
    fields: int = USUAL
    id: int = 1
    period: int = MILLISECOND
    read_format: int = 0
    branch_kinds: int = 0
    registers: int = 0

    def attr(self):
        sample_id_all = 1 << 18
        start = struct.pack("=II", self.type, 128) + words(
            self.config, self.period, self.fields, self.read_format, sample_id_all
        )
        return (start + words(0, 0, 0, self.branch_kinds, self.registers)).ljust(128, b"\0")


@dataclass
class Recording:
    """Each record gets the next time, unless it is given one."""

    events: list = field(default_factory=lambda: [Event()])
    features: dict = field(default_factory=dict)
    records: list = field(default_factory=list)
    now: int = 0

    def tick(self, time):
        self.now += MILLISECOND
        return self.now if time is None else time

    def add(self, kind, body, misc=0, time=None):
        event = self.events[0]
        trailer = {TID: 0, TIME: self.tick(time), ID: event.id, STREAM_ID: 0, CPU: 0}
        trailer[IDENTIFIER] = event.id
        body += words(*(value for bit, value in trailer.items() if event.fields & bit))
        self.records.append(record(kind, body, misc))

    def comm(self, pid, name, tid=None, exec=False, time=None):
        self.add(3, struct.pack("=ii", pid, tid or pid) + padded(name), exec << 13, time)

    def fork(self, parent, pid, tid=None):
        self.add(7, struct.pack("=iiiiQ", pid, parent, tid or pid, parent, 0))

    def exit(self, pid):
        self.add(4, struct.pack("=iiiiQ", pid, 1, pid, 1, 0))

    def map(self, pid, start, size, path, offset=0, build_id=b"", time=None):
        body = struct.pack("=ii", pid, pid) + words(start, size, offset)
        body += struct.pack("=B3x20sII", len(build_id), build_id, 5, 2) + padded(str(path))
        self.add(10, body, USER | bool(build_id) << 14, time)

    def map_kernel(self, start, size, path="[kernel.kallsyms]_text"):
        body = struct.pack("=ii", -1, 0) + words(start, size, start) + padded(path)
        self.add(1, body, KERNEL)

    def sample(self, pid, ip, callers=(), tid=None, mode=USER, time=None, event=0, **given):
        setup = self.events[event]
        chain = given.get("chain", [IN_KERNEL if mode == KERNEL else IN_USER, ip, *callers])
        stack = given.get("stack", b"")
        parts = {
            IDENTIFIER: words(setup.id),
            IP: words(ip),
            TID: struct.pack("=ii", pid, tid or pid),
            TIME: words(self.tick(time)),
            ADDR: words(0xADD),
            ID: words(setup.id),
            STREAM_ID: words(77),
            CPU: words(1),
            PERIOD: words(given.get("period", setup.period)),
            READ: words(*given.get("counters", [0])),
            CALLCHAIN: words(len(chain), *chain),
            RAW: struct.pack("=I12x", 12),
            BRANCHES: words(1, 0, 0, 0),
            REGISTERS: words(given.get("abi", 2), *given.get("registers", [])),
            STACK: words(len(stack) + 64) + stack + b"\xaa" * 64 + words(len(stack)),
            WEIGHT: words(5),
        }
        body = b"".join(part for bit, part in parts.items() if setup.fields & bit)
        self.records.append(record(9, body, mode))

    def end_round(self):
        self.records.append(record(68))

    def build_id(self, path, build_id, mode=USER):
        body = struct.pack("=i20sB3x", -1, build_id, len(build_id)) + padded(str(path))
        entry = record(0, body, mode | 1 << 15)
        self.features[BUILD_IDS] = self.features.get(BUILD_IDS, b"") + entry

    def all_features(self):
        names = struct.pack("=II", len(self.events), 128)
        for event in self.events:
            names += event.attr() + struct.pack("=I", 1) + string(event.name) + words(event.id)
        return sorted({EVENT_NAMES: names, **self.features}.items())

    def file(self, finished=True):
        attrs_at = 104 + 8 * len(self.events)
        ids = words(*(event.id for event in self.events))
        attrs = b"".join(e.attr() + words(104 + 8 * i, 8) for i, e in enumerate(self.events))
        data = b"".join(self.records)
        features = self.all_features()
        data_at = attrs_at + len(attrs)
        header = b"PERFILE2" + words(104, 144, attrs_at, len(attrs), data_at)
        header += words(len(data) if finished else 0, 0, 0)
        header += words(sum(1 << bit for bit, _ in features), 0, 0, 0)
        places, sections = b"", b""
        for _, section in features if finished else []:
            places += words(data_at + len(data) + 16 * len(features) + len(sections), len(section))
            sections += section
        return header + ids + attrs + data + places + sections

    def pipe(self):
        attrs = [record(64, event.attr() + words(event.id)) for event in self.events]
        features = [record(80, words(bit) + section) for bit, section in self.all_features()]
        return b"PERFILE2" + words(16) + b"".join(attrs + features + self.records)


TEXT_OFFSET, TEXT_ADDRESS, TEXT_BYTES = 0x1000, 0x5000, 0x1000


def elf(functions, build_id=b""):
    """An x86-64 library whose functions are 0x100 bytes apart, and end 0x10 before the next."""
    names, symbols = b"\0", bytes(24)
    for index, function in enumerate(functions):
        address = TEXT_ADDRESS + 0x100 * index
        for name in function if isinstance(function, list) else [function]:
            symbols += struct.pack("<IBBHQQ", len(names), 0x12, 0, 1, address, 0xF0)
            names += name.encode() + b"\0"
    note = struct.pack("<III4s", 4, len(build_id), 3, b"GNU") + build_id if build_id else b""
    # Type, flags, address, link, entry size, contents. All go by the string table's empty name.
    sections = [(1, 6, TEXT_ADDRESS, 0, 0, bytes(TEXT_BYTES)), (7, 0, 0, 0, 0, note)]
    sections.append((3, 0, 0, 0, 0, names.ljust(len(names) // 8 * 8 + 8, b"\0")))
    if functions:
        sections.append((2, 0, 0, 3, 24, symbols))
    body, table = b"", bytes(64)
    for kind, flags, address, link, entry, contents in sections:
        place = (address, TEXT_OFFSET + len(body), len(contents))
        table += struct.pack("<IIQQQQIIQQ", 0, kind, flags, *place, link, 0, 4, entry)
        body += contents + bytes(-len(contents) % 8)
    header = b"\x7fELF\2\1\1" + bytes(9) + struct.pack("<HHIQ", 3, 62, 1, 0)
    header += struct.pack("<QQI", 64, TEXT_OFFSET + len(body), 0)
    header += struct.pack("<6H", 64, 56, 1, 64, len(sections) + 1, 3)
    header += struct.pack("<IIQQQ", 1, 5, TEXT_OFFSET, TEXT_ADDRESS, TEXT_ADDRESS)
    header += struct.pack("<QQQ", TEXT_BYTES, TEXT_BYTES, 0x1000)
    return header.ljust(TEXT_OFFSET, b"\0") + body + table
