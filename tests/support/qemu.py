"""A Cortex-M program in QEMU, with its console, its monitor and a GDB stub on loopback."""

import json
import re
import socket
import subprocess


class Qemu:
    def __init__(self, elf, *options):
        self.monitor, theirs = socket.socketpair()
        self.monitor.settimeout(60)
        self.process = subprocess.Popen(
            ["timeout", "120", "qemu-system-arm", "-machine", "mps2-an385", "-kernel", elf]
            + ["-display", "none", "-nic", "user,restrict=on", "-serial", "stdio"]
            + ["-chardev", f"socket,id=qmp,fd={theirs.fileno()}", "-mon", "qmp,mode=control"]
            + ["-gdb", "tcp:127.0.0.1:0", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
        )
        theirs.close()
        self.answers = self.monitor.makefile()
        self.ask("qmp_capabilities")
        devices = {device["label"]: device["filename"] for device in self.ask("query-chardev")}
        self.stub = "gdb:" + re.search(r"127\.0\.0\.1:\d+", devices["gdb"])[0]

    def close(self):
        self.process.terminate()
        self.process.communicate()
        self.answers.close()
        self.monitor.close()

    def ask(self, command, **arguments):
        self.monitor.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        for line in self.answers:
            answer = json.loads(line)
            assert "error" not in answer, answer
            if "return" in answer:
                return answer["return"]
        raise EOFError("QEMU has gone")

    def running(self):
        return self.ask("query-status")["running"]

    def type(self, keys):
        self.process.stdin.write(keys.encode())
        self.process.stdin.flush()

    def until_ready(self):
        """The lines that it prints before the next "ready"."""
        lines = []
        while (line := self.process.stdout.readline().decode()).strip() != "ready":
            assert line, "QEMU has gone"
            lines.append(line.strip())
        return lines

    def core(self, path, address=None, size=None):
        part = {"begin": address, "length": size} if size else {}
        self.ask("dump-guest-memory", paging=False, protocol=f"file:{path}", **part)
        return path

    def ram(self, path, address, size):
        self.ask("pmemsave", val=address, size=size, filename=str(path))
        return f"{path}@{address:#x}"
