"""A console as CI systems, loggers and terminals store it, and the clocks before its lines."""

import json
import random
import re
from datetime import datetime, timedelta, timezone

from program import DEMO, ProgramTest, warning_codes

CONSOLE = (DEMO / "cortex-m.log").read_bytes().decode()
LINES = CONSOLE.splitlines(keepends=True)
BARE = CONSOLE.splitlines()
TIME = "2026-12-25T10:00:00.000456Z"


def pieces(text, longest):
    chance = random.Random(1)
    while text:
        size = chance.randint(1, longest)
        yield text[:size]
        text = text[size:]


def gitlab(lines):
    for line in lines:
        for index, piece in enumerate(list(pieces(line, 150)) or [""]):
            yield f"{TIME} 01O{'+' if index else ' '}{piece}"


def lava():
    for line in BARE:
        yield "- " + json.dumps({"dt": TIME, "lvl": "target", "msg": line})
        yield "- " + json.dumps({"dt": TIME, "lvl": "input", "msg": "NuttShell (NSH)\n"})


def spelled(spell):
    return [re.sub("[\0-\x1f]", lambda match: spell(ord(match[0])), line) for line in LINES]


FORMS = {
    "docker": [json.dumps({"log": line, "stream": "stdout", "time": TIME}) for line in LINES],
    "docker in parts": [json.dumps({"log": part}) for part in ["\n", *pieces(CONSOLE, 200)]],
    "message": [json.dumps({"level": 6, "message": line}) for line in BARE],
    "lava": lava(),
    "journald": [json.dumps({"MESSAGE": list(line.encode() + b"\r")}) for line in BARE],
    "json after a stamp": [f"[{TIME}] " + json.dumps({"msg": line}) for line in BARE],
    "readline": [repr(line.encode()) for line in LINES],
    "read": [f"DEBUG:uart:{part.encode()!r}" for part in ["\r\n", *pieces(CONSOLE, 200)]],
    "stripped": [f"INFO rx {line.encode()!r}" for line in BARE],
    "str": [repr(line) for line in LINES],
    "backslashes": [repr(line)[1:-1] for line in LINES],
    "rsyslog": ["Dec 25 10:00:00 rig uart: " + line for line in spelled("#{:03o}".format)],
    "gitlab": gitlab(BARE),
    "json in gitlab": gitlab(json.dumps({"msg": line}) for line in BARE),
    "pictures": spelled(lambda code: chr(0x2400 + code)),
    "marks": [line + "<CR><LF>" for line in BARE],
    "cat -A": [line.replace("\x1b", "^[") + "^M$" for line in BARE],
}


class StoredConsoleTest(ProgramTest):
    def facts(self, log):
        dumps = self.json("dumps", "-", stdin=log)
        keys = "kind", "blocks", "bytes", "whole", "command", "lost_backtraces"
        heap = self.json("heap", "-", stdin=log)
        rows = [[dump[key] for key in keys] for dump in dumps["dumps"]]
        return rows, warning_codes(dumps), heap["pids"], heap["stacks"]

    def test_each_form_reads_as_the_console(self):
        expected = self.facts(CONSOLE)
        self.assertEqual(len(expected[0]), 9)
        for name, records in FORMS.items():
            with self.subTest(name):
                self.assertEqual(self.facts("\n".join(records) + "\n"), expected)

    def test_lines_are_numbered_as_in_the_file(self):
        records = list(gitlab(BARE))
        for table in self.json("dumps", "-", stdin="\n".join(records))["tables"]:
            self.assertRegex(records[table["line"] - 1], r"01O \[")
            self.assertIn("PID", "".join(records[table["line"] - 1 :][:2]))

    def test_decode_finds_every_backtrace(self):
        def frames(log):
            return [row["frames"] for row in self.json("decode", stdin=log)["backtraces"]]

        self.assertEqual(frames("\n".join(FORMS["read"])), frames(CONSOLE))

    def test_a_joined_line_has_the_limit_of_a_line(self):
        log = "b'\\n'\n" + f"b'{'x' * 4000}'\n" * 300
        self.assert_fails(3, ["over the limit"], "dumps", "-", stdin=log)

    def test_a_line_editor_shows_the_whole_command(self):
        command = "memdump used 0 10"
        keys = range(1, len(command) + 1)
        relative = "".join(f"\x1b[{n - 1}D" * (n > 1) + f"\x1b[K{command[:n]}" for n in keys)
        absolute = "".join(f"\x1b[24;6H\x1b[K\0{command[:n]}\x1b[24;{6 + n}H" for n in keys)
        for typed in (relative, absolute):
            log = CONSOLE.replace("nsh> \x1b[Kmemdump\r", f"[9:00:00] \x1b[2Knsh> {typed}\r")
            dumps = self.json("dumps", "-", stdin=log)["dumps"]
            self.assertEqual({dump["command"] for dump in dumps}, {command, "memdump free"})


def leaking(stamps, store="{} {}".format):
    """A dump at each stamp, each with 100 bytes more."""
    lines = []
    for count, stamp in enumerate(stamps, 1):
        dump = ["nsh> memdump", "Memdump task ALL"]
        dump += ["   PID        Size Overhead    Sequence    Address Backtrace"]
        for n in range(count):
            dump += [f"{3:6}{100:12}{48:9}{n + 1:12} {0x20000000 + 128 * n:#x} 0x08000100 "]
        dump += ["  Total Blks  Total Size", f"{count:12}{100 * count:12}"]
        lines += [store(stamp, line) + "\n" for line in dump]
    return "".join(lines)


def every(hours, start=datetime(2026, 12, 31, 20, 5, 7)):
    return [start + timedelta(hours=hours * n) for n in range(8)]


class ClockTest(ProgramTest):
    def rate(self, log):
        report = self.json("leaks", "-", stdin=log)
        rate = report["suspects"][0]["bytes_per_hour"]
        self.assertEqual("clock-jump" in warning_codes(report), rate is None)
        return rate

    def test_layouts(self):
        dated = (
            *("%Y-%m-%dT%T.%fZ", "[%Y/%-m/%-d %-H:%M:%S]", "[%a %b %d %T.250 %Y]", "%b %e %T"),
            *("[%d/%m/%y %T]", "%m/%d/%Y %-I:%M:%S %p", "%d.%m.%Y %T,125", "%m-%d %T.000"),
        )
        cases = [(layout, hours) for layout in dated for hours in (2, 25)]
        for layout, hours in [*cases, ("[%-H:%M:%S]", 2), ("[%T:120]", 2), ("%r", 2)]:
            with self.subTest(layout=layout, hours=hours):
                log = leaking(time.strftime(layout) for time in every(hours))
                self.assertAlmostEqual(self.rate(log), 100 / hours, 2)

    def test_leap_day_without_a_year(self):
        for year in (2027, 2028):
            stamps = [f"{time:%b %d %T}" for time in every(20, datetime(year, 2, 26))]
            self.assertAlmostEqual(self.rate(leaking(stamps)), 5, 2)

    def test_offset_changes(self):
        times = every(0.25, datetime(2026, 10, 25, tzinfo=timezone.utc))
        zones = [timezone(timedelta(hours=2 - time.hour)) for time in times]
        stamps = [time.astimezone(zone).isoformat() for time, zone in zip(times, zones)]
        self.assertAlmostEqual(self.rate(leaking(stamps)), 400, 2)

    def test_time_beside_the_text(self):
        log = leaking(every(2), lambda time, line: json.dumps({"msg": line, "time": str(time)}))
        self.assertAlmostEqual(self.rate(log), 50, 2)

    def test_times_since_1970(self):
        seconds = [1798192800 + 7200 * n for n in range(8)]
        stores = (
            "{}.250000 {}".format,
            lambda time, line: json.dumps({"msg": line, "ts": time + 0.25}),
            lambda time, line: json.dumps({"msg": line, "time": time * 1000}),
            lambda time, line: json.dumps(
                {"MESSAGE": line, "__REALTIME_TIMESTAMP": f"{time}000000"}
            ),
        )
        for store in stores:
            self.assertAlmostEqual(self.rate(leaking(seconds, store)), 50, 2)

    def test_a_clock_that_is_set_gives_no_rate(self):
        for hours, shift in ((0.25, 1), (0.25, -1), (2, -1), (2, 24 * 365 * 20)):
            times = [time + timedelta(hours=shift * (n > 3)) for n, time in enumerate(every(hours))]
            self.assertIsNone(self.rate(leaking(times)), (hours, shift))
        uptimes = [f"[{600 * n + 1798192800 * (n > 3):5}.000000]" for n in range(8)]
        self.assertIsNone(self.rate(leaking(uptimes)))
