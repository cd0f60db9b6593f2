"""`watch` on the consoles that boards have: slow to boot, on USB, behind a login, or noisy."""

import os
import select
import sys
import tty

from program import ROOT
from watching import PROMPT, Board, WatchTest, in_background

ONE_DUMP = "--count", 1, "--timeout", 50
# An emulator whose UART is wedged by a byte that waits for it as it boots.
SLOW_BOOT = """
import os, select, sys, time
sys.path.insert(0, sys.argv[1])
from watching import PROMPT, Board
for _ in range(2):
    select.select([0], [], [])
    while select.select([0], [], [], 0)[0]:
        time.sleep(0.005)
os.write(1, PROMPT)
Board().serve(0)
"""


class ConsoleTest(WatchTest):
    def connect(self):
        self.line, host_end = os.openpty()
        tty.setraw(host_end)
        self.addCleanup(os.close, self.line)
        self.addCleanup(os.close, host_end)
        return os.ttyname(host_end)

    def read_line(self):
        line = b""
        while not line.endswith(b"\n"):
            self.assertTrue(select.select([self.line], [], [], 50)[0], line)
            line += os.read(self.line, 1)
        return line[:-1]

    def run_shell(self):
        board = Board()
        board.write(self.line, b"\r\nNuttShell (NSH)\r\n" + PROMPT)
        in_background(board.serve, self.line)
        return board

    def ask_for_login(self):
        self.assertEqual(self.read_line(), b"")
        os.write(self.line, b"\r\nlogin: ")

    def log_in(self, options=("--login", "admin")):
        environment = {**os.environ, "HEAPTALLY_PASSWORD": "secret"}
        self.start(self.connect(), *ONE_DUMP, *options, env=environment)
        self.ask_for_login()
        name = next(filter(None, iter(self.read_line, None)))
        os.write(self.line, name + b"\r\npassword: ")
        self.assertEqual((name, self.read_line()), (b"admin", b"secret"))

    def assert_gives_up(self, pattern):
        self.wait_for(pattern)
        self.assertEqual(self.process.wait(), 3)
        os.set_blocking(self.line, False)
        typed = os.read(self.line, 100) if select.select([self.line], [], [], 0)[0] else b""
        self.assertEqual(typed.strip(), b"")

    def test_usb_starts_after_three_line_ends(self):
        self.start(self.connect(), *ONE_DUMP)
        self.assertEqual([self.read_line() for _ in range(3)], [b""] * 3)
        board = self.run_shell()
        self.finish()
        self.assertEqual(board.commands, [b"ps\n", b"memdump\n"])

    def test_a_login_prompt_gets_no_command(self):
        self.start(self.connect(), *ONE_DUMP, "--setup", "start", "--setup", "myapp &")
        self.ask_for_login()
        self.assert_gives_up("asks for a login; give --login")

    def test_logs_in(self):
        self.log_in()
        self.run_shell()
        self.finish()
        self.assertNotIn(b"secret", self.progress + self.log.read_bytes())

    def test_logs_in_by_its_first_setup_lines(self):
        self.log_in(("--setup", "admin\nsecret\nstart"))
        board = self.run_shell()
        self.finish()
        self.assertEqual(board.commands, [b"start\n", b"ps\n", b"memdump\n"])

    def test_a_wrong_password_is_tried_once(self):
        self.log_in()
        os.write(self.line, b"\r\nInvalid username or password\r\nlogin: ")
        self.assert_gives_up("refused the login as admin")

    def test_a_burst_of_nuls(self):
        self.start(self.connect(), *ONE_DUMP)
        self.read_line()
        Board().write(self.line, bytes(3 << 20))
        self.run_shell()
        self.finish()
        self.assertEqual(self.log.read_bytes().count(0), 3 << 20)

    def test_no_byte_waits_for_an_emulator_that_boots(self):
        self.start(*ONE_DUMP, "--", sys.executable, "-B", "-c", SLOW_BOOT, ROOT / "tests/support")
        self.finish()
        self.assertTrue(self.log.read_bytes().startswith(PROMPT))
