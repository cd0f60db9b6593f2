"""A GDB stub on loopback that serves an image, with the habits of the real ones."""

import re
import socket
import threading


class Stub:
    """Halts for a new client and stays halted when that leaves, as a probe's server does."""

    packet_bytes = 0x400
    stop_reply = "T02"

    def __init__(self, *images):
        """Each halt shows the next image, and the last one stays."""
        self.images, self.image = list(images), images[0]
        self.running, self.halts, self.requests = True, 0, []
        self.idle = threading.Event()
        self.server = socket.create_server(("127.0.0.1", 0))
        self.name = f"gdb:127.0.0.1:{self.server.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()

    def accept(self):
        while True:
            try:
                self.client, _ = self.server.accept()
            except OSError:
                return
            self.idle.clear()
            self.client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.client, self.client.makefile("rb") as source:
                try:
                    self.serve(source)
                except OSError:
                    pass
            self.idle.set()

    def serve(self, source):
        while byte := source.read(1):
            if byte == b"\3" and self.running:
                self.halt()
            elif byte == b"-":
                self.send(self.last)
            elif byte == b"$":
                request = b"".join(iter(lambda: source.read(1) or b"#", b"#")).decode()
                source.read(2)
                self.requests.append(request)
                self.running |= request == "c"
                self.client.sendall(b"+")
                if request != "c" and (answer := self.answer(request)) is not None:
                    self.send(answer)

    def halt(self):
        self.running, self.halts = False, self.halts + 1
        self.image = self.images.pop(0) if self.images else self.image
        self.send(self.stop_reply)

    def send(self, text, error=0):
        self.last = text
        self.client.sendall(f"${text}#{(sum(text.encode()) + error) % 256:02x}".encode())

    def answer(self, request):
        if match := re.fullmatch(r"m(\w+),(\w+)", request):
            address, size = (int(number, 16) for number in match.groups())
            return self.read(address, size) if 2 * size <= self.packet_bytes else "E22"
        return {
            "qSupported": f"PacketSize={self.packet_bytes:x}",
            "?": self.stop_reply,
            "g": self.image.registers.hex() + "00000001",
        }.get(request, "")

    def read(self, address, size):
        data = self.image.read(address, size)
        return data.hex() if len(data) == size else "E14"
