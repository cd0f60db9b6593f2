"""The production build's cores, and the other forms that its memory can take."""

import base64
import struct

from program import DEMO

ELF = DEMO / "production.elf"
CORE = DEMO / "production.core"
EARLY = DEMO / "production-early.core"
DAMAGED = DEMO / "production-damaged.core"
PT_LOAD, PT_NOTE, FRAME_BYTES = 1, 4, 1023


class Image:
    """The RAM and the registers in a core that QEMU wrote of a 32-bit Arm."""

    def __init__(self, path=CORE):
        data = path.read_bytes()
        (table,), (count,) = struct.unpack_from("<I", data, 28), struct.unpack_from("<H", data, 44)
        for i in range(count):
            kind, offset, _, address, size = struct.unpack_from("<5I", data, table + 32 * i)
            if kind == PT_NOTE:
                self.notes = data[offset : offset + size]
            else:
                self.start, self.ram = address, bytearray(data[offset : offset + size])
        self.header = data[:28]
        self.registers = self.notes[20 + 72 :][:64]

    def read(self, address, size):
        """As many of the bytes as there are."""
        return bytes(self.ram[address - self.start :][:size]) if address >= self.start else b""

    def patch(self, address, data):
        self.ram[address - self.start : address - self.start + len(data)] = data

    def core(self, *segments):
        """An ELF core with these (address, bytes), or else with all of the RAM."""
        parts = [(PT_NOTE, 0, self.notes)]
        parts += [(PT_LOAD, *segment) for segment in segments or [(self.start, self.ram)]]
        head = self.header + struct.pack("<3I6H", 52, 0, 0, 52, 32, len(parts), 0, 0, 0)
        offset = len(head) + 32 * len(parts)
        for kind, address, data in parts:
            head += struct.pack("<8I", kind, offset, address, address, len(data), len(data), 6, 1)
            offset += len(data)
        return head + b"".join(data for _, _, data in parts)


def lzf(data):
    """Frames of literals, and of copies for runs of one byte."""
    stream = b""
    for start in range(0, len(data), FRAME_BYTES):
        plain, packed, i = data[start : start + FRAME_BYTES], b"", 0
        while i < len(plain):
            ahead = plain[i : i + 264]
            run = len(ahead) - len(ahead.lstrip(plain[i - 1 : i])) if i else 0
            literals = ahead[:8]
            packed += bytes([0xE0, run - 9, 0] if run >= 9 else [len(literals) - 1, *literals])
            i += run if run >= 9 else len(literals)
        stream += b"ZV\1" + struct.pack(">HH", len(packed), len(plain)) + packed
    return stream


def printed(core, encoding="hex", packed=True, prefix=""):
    """The lines in which NuttX prints a core."""
    data = lzf(core) if packed else core
    text = data.hex().upper() if encoding == "hex" else base64.b64encode(data).decode()
    rows = [text[i : i + 128] for i in range(0, len(text), 128)]
    lines = ["Start coredump:", *rows, "Finish coredump (Compression Enabled)."]
    return [f"{prefix}{line}\r\n" for line in lines]
