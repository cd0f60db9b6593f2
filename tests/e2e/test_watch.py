"""`watch` over a pseudo-terminal, a loopback socket and a child process."""

import fcntl
import os
import signal
import socket
import struct
import sys
import termios
import tty
from pathlib import Path

from program import DEMO, HEAPTALLY, warning_codes
from watching import PROMPT, Board, WatchTest, in_background, recorded_answers

EIGHT_DUMPS = "--every", 0, "--count", 8
TCGETS2, TIOCGEXCL = 0x802C542A, 0x80045440


class Port:
    """A pseudo-terminal under a name that lasts, as udev gives a USB adapter."""

    def __init__(self, path):
        self.path = path
        self.plug()

    def plug(self):
        self.board_end, self.host_end = os.openpty()
        tty.setraw(self.host_end)
        self.path.symlink_to(os.ttyname(self.host_end))

    def unplug(self):
        self.path.unlink()
        os.close(self.host_end)
        os.close(self.board_end)


class LostBoard(Board):
    """Stops answering before its fourth dump."""

    def answer(self, command):
        return None if len(self.commands) == 7 else super().answer(command)


class SerialTest(WatchTest):
    def port(self, board=None):
        port = Port(self.scratch / "ttyBOARD")
        self.addCleanup(port.unplug)
        self.serving = board and in_background(board.serve, port.board_end)
        return port

    def test_finds_the_leaks(self):
        board = Board()
        self.start(self.port(board).path, *EIGHT_DUMPS)
        self.assert_planted(self.finish(), "bus_probe")
        self.assertEqual(board.commands, [b"ps\n", b"memdump\n"] * 8)
        self.assert_logged(board)
        lines = self.progress.decode().splitlines()
        self.assertEqual(len(lines), 8, lines)
        self.assertRegex(lines[7], r"dump 8: 20,168 bytes in 68 blocks \(\+\d+ bytes\); 6 suspects")

    def test_settings_are_made_and_put_back(self):
        port = self.port(Board())
        before = termios.tcgetattr(port.host_end)
        self.start(port.path, "--baud", 921600)
        self.wait_for("dump 1:")
        self.assertEqual(termios.tcgetattr(port.host_end)[5], termios.B921600)
        self.finish(interrupt=True)
        self.assertEqual(termios.tcgetattr(port.host_end), before)

    def test_any_rate_and_exclusive_use(self):
        def ask(request, layout):
            room = bytes(struct.calcsize(layout))
            return struct.unpack(layout, fcntl.ioctl(port.host_end, request, room))[-1]

        port = self.port(Board())
        for baud in 74880, 250000:
            self.start(port.path, "--baud", baud)
            self.wait_for("dump 1:")
            self.assertEqual((ask(TCGETS2, "11I"), ask(TIOCGEXCL, "i")), (baud, 1))
            self.finish(interrupt=True)
            self.assertEqual(ask(TIOCGEXCL, "i"), 0)

    def test_closing_the_port_does_not_hang_up(self):
        port = self.port(Board())
        settings = termios.tcgetattr(port.host_end)
        settings[2] |= termios.HUPCL
        termios.tcsetattr(port.host_end, termios.TCSANOW, settings)
        self.start(port.path, "--count", 1)
        self.finish()
        self.assertFalse(termios.tcgetattr(port.host_end)[2] & termios.HUPCL)

    def test_own_commands(self):
        board = Board()
        own = "--setup", "start", "--send", "work\nmemdump", "--line-end", "cr"
        self.start(self.port(board).path, *own, "--every", 0, "--count", 2)
        self.finish()
        self.assertEqual(board.commands, [b"start\r"] + [b"work\r", b"memdump\r"] * 2)

    def test_listening_sends_nothing(self):
        port, board = self.port(), Board()
        self.start(port.path, "--listen", "--count", 8)
        # No prompt follows the last dump, so only the quiet ends it.
        board.write(port.board_end, b"".join(recorded_answers(b"memdump")))
        self.assertIn("sample_new", [suspect["site"] for suspect in self.finish()["suspects"]])
        os.set_blocking(port.board_end, False)
        self.assertRaises(BlockingIOError, os.read, port.board_end, 1)

    def test_the_log_survives_a_kill(self):
        board = Board()
        self.start(self.port(board).path)
        self.wait_for("dump 1:")
        self.process.kill()
        self.process.wait()
        self.assert_logged(board)

    def test_unplugged(self):
        board = LostBoard()
        port = self.port(board)
        self.start(port.path, *EIGHT_DUMPS)
        self.serving.join()
        port.unplug()
        self.wait_for("was unplugged")
        port.plug()
        in_background(board.serve, port.board_end)
        self.wait_for("connected again")
        self.assert_planted(self.finish(), "bus_probe")

    def test_reboot_in_a_dump(self):
        class RebootingBoard(Board):
            def answer(self, command):
                answer = super().answer(command)
                if len(self.commands) != 5:
                    return answer
                self.reset()
                return answer[:1000] + b"\r\nNuttShell (NSH)\r\n"

        board = RebootingBoard()
        self.start(self.port(board).path, "--setup", "start", "--every", 0, "--count", 10)
        self.wait_for("not a whole dump")
        self.wait_for("rebooted")
        report = self.finish()
        self.assertIn("reboot", warning_codes(report))
        self.assert_planted(report, "bus_probe")
        self.assertEqual(board.commands.count(b"start\n"), 2)

    def test_silent(self):
        board = Board()
        board.mute = True
        self.start(self.port(board).path, "--every", 0, "--count", 1)
        self.wait_for("silent")
        board.mute = False
        self.wait_for("printing again")
        self.finish()

    def test_no_memdump_command(self):
        board = Board()
        board.answers.clear()
        self.start(self.port(board).path, "--every", 0)
        self.wait_for("CONFIG_DEBUG_MM")
        self.process.send_signal(signal.SIGINT)
        self.wait_for("error: .* gave no heap dump")
        self.assertEqual(self.process.wait(), 3)

    def test_timeout_still_reports(self):
        board = Board()
        del board.answers[b"memdump"][1:]
        self.start(self.port(board).path, "--timeout", 3, "--every", 0)
        self.finish(status=3)
        self.assertIn(b"for 3 seconds", self.progress)

    def test_busy(self):
        port = self.port()
        fcntl.flock(port.host_end, fcntl.LOCK_EX)
        log = self.write("earlier.log", "kept")
        self.assert_fails(3, [port.path, "busy", "fuser"], "watch", port.path, "--log", log)
        self.assertEqual(log.read_text(), "kept")

    def test_forbidden(self):
        port = self.port()
        os.fchmod(port.host_end, 0)
        options = {}
        if os.geteuid() == 0:
            # Root may open anything. The program is handed over open, as its folder may be closed.
            program = os.open(HEAPTALLY, os.O_RDONLY)
            self.addCleanup(os.close, program)
            options = {"user": 65534, "executable": f"/dev/fd/{program}", "pass_fds": [program]}
        device = os.ttyname(port.host_end)
        self.assert_fails(3, ["permission denied", "group"], "watch", device, **options)

    def test_full_disk(self):
        port = self.port(Board())
        self.assert_fails(3, ["cannot write /dev/full"], "watch", port.path, "--log", "/dev/full")

    def test_faults(self):
        port = self.port().path
        nowhere = self.scratch / "nowhere/report.json"
        self.assert_fails(3, ["plugged in"], "watch", self.scratch / "ttyNONE")
        self.assert_fails(3, ["heaptally leaks"], "watch", DEMO / "cortex-m.log")
        self.assert_fails(3, [nowhere], "watch", port, "-o", nowhere)
        self.assert_fails(2, ["--baud"], "watch", port, "--baud", 1 << 32)
        self.assert_fails(3, ["DTR or RTS", port], "watch", port, "--rts", "off")
        self.assert_fails(2, ["--listen"], "watch", port, "--listen", "--send", "ps")
        self.assert_fails(2, ["usage"], "watch")
        self.assert_fails(2, ["--log needs a file"], "watch", port, "--log", "-")
        both = "--log", self.scratch / "new", "-o", f"{self.scratch}/./new"
        self.assert_fails(2, ["both name"], "watch", port, *both)


class ViewTest(WatchTest):
    def start_on_terminal(self, board):
        port = Port(self.scratch / "ttyBOARD")
        self.addCleanup(port.unplug)
        in_background(board.serve, port.board_end)
        self.keyboard, self.terminal = os.openpty()
        self.addCleanup(os.close, self.keyboard)
        self.addCleanup(os.close, self.terminal)
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", 30, 100, 0, 0))
        self.settings = termios.tcgetattr(self.terminal)
        streams = {"stdin": self.terminal, "stderr": self.terminal, "progress": self.keyboard}
        environment = {**os.environ, "TERM": "xterm"}
        self.start(port.path, "--every", 0, env=environment, **streams)

    def assert_restored(self):
        self.wait_for(r"\x1b\[\?25h\x1b\[\?1049l")
        self.assertEqual(termios.tcgetattr(self.terminal), self.settings)

    def test_ctrl_c_restores_the_terminal(self):
        self.start_on_terminal(Board())
        self.wait_for(r"Dump 8: 20,168 bytes.*Tasks.*sensord.*Suspects.*growing.*sample_new")
        self.assertNotEqual(termios.tcgetattr(self.terminal), self.settings)
        self.process.send_signal(signal.SIGINT)
        self.assert_restored()
        self.assert_planted(self.finish(), "bus_probe")

    def test_ctrl_z_and_q(self):
        self.start_on_terminal(Board())
        self.wait_for("Tasks")
        self.process.send_signal(signal.SIGTSTP)
        self.assert_restored()
        os.waitpid(self.process.pid, os.WUNTRACED)
        self.process.send_signal(signal.SIGCONT)
        self.wait_for("Tasks")
        os.write(self.keyboard, b"q")
        self.assert_restored()
        self.finish()

    def test_the_board_cannot_drive_the_terminal(self):
        board = Board()
        board.answers[b"ps"] = [
            a.replace(b"logger", b"lo\x1b]0;x\x07g") for a in board.answers[b"ps"]
        ]
        self.start_on_terminal(board)
        self.wait_for(r"^(?:(?!\x1b\])[^\x07])*Dump 8.*Suspects")


class TcpTest(WatchTest):
    def test_reconnects(self):
        def serve():
            for _ in range(2):
                with server.accept()[0] as connection:
                    board.serve(connection.fileno())

        board = LostBoard()
        server = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        in_background(serve)
        self.start(f"tcp:127.0.0.1:{server.getsockname()[1]}", *EIGHT_DUMPS)
        self.wait_for("closed the connection")
        self.wait_for("connected again")
        self.assert_planted(self.finish(), "bus_probe")
        self.assert_logged(board)

    def test_faults(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            source = f"tcp:127.0.0.1:{closed.getsockname()[1]}"
            self.assert_fails(3, [source, "refused"], "watch", source)
        for source in "tcp:", "tcp:127.0.0.1", "tcp:127.0.0.1:70000", "tcp::1":
            self.assert_fails(2, ["tcp:HOST:PORT"], "watch", source)


class ChildTest(WatchTest):
    def test_ends_with_the_child(self):
        self.start("--listen", "--", "cat", DEMO / "cortex-m.log")
        self.assert_planted(self.finish(), "bus_probe")
        self.assertEqual(self.log.read_bytes(), (DEMO / "cortex-m.log").read_bytes())
        self.assertIn(b"cat exited with status 0", self.progress)

    def test_a_dump_just_before_the_child_fails_counts(self):
        dump = self.write("dump", recorded_answers(b"memdump")[0])
        self.start("--listen", "--", "sh", "-c", 'cat "$0"; exit 9', dump)
        self.finish()
        self.assertIn(b"sh exited with status 9\n", self.progress)

    def test_a_stubborn_child_is_ended(self):
        dump = self.write("dump", recorded_answers(b"memdump")[0] + PROMPT)
        script = (
            "import os, signal, sys; signal.signal(signal.SIGTERM, signal.SIG_IGN);"
            "print(os.getpid()); print(open(sys.argv[1]).read(), end='', flush=True);"
            "signal.pause()"
        )
        self.start("--listen", "--count", 1, "--", sys.executable, "-c", script, dump)
        self.finish()
        self.assertFalse(Path("/proc", self.log.read_text().split()[0]).exists())

    def test_faults(self):
        missing = self.scratch / "no-such-emulator"
        self.assert_fails(3, ["cannot run", missing], "watch", "--", missing)
        script = "import sys; sys.exit('could not load kernel')"
        words = ["status 1", "could not load kernel"]
        self.assert_fails(3, words, "watch", "--", sys.executable, "-c", script)
        kept = self.write("nuttx", "kept")
        self.assert_fails(2, ["overwrite"], "watch", "--log", kept, "--", "cat", kept)
