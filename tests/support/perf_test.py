"""The base of the tests on perf.data that the test itself puts together."""

from perf_data import TEXT_BYTES, TEXT_OFFSET, Event, Recording, elf
from program import ProgramTest

PID = 100
BASE = 0x7F0000001000
# An address within each function of the program, where it is mapped at BASE.
MAIN, WORK, HELPER = BASE + 0x20, BASE + 0x120, BASE + 0x220
BUILD_ID = bytes(range(1, 21))


def self_samples(report):
    return {f["name"]: f["self_samples"] for f in report["functions"] if f["self_samples"]}


def total_samples(report):
    return {f["name"]: f["total_samples"] for f in report["functions"]}


class PerfDataTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.program = self.write("app", elf(["main", "work", "helper"], BUILD_ID))
        self.cache = self.scratch / "cache"

    def start(self, *events, path=None):
        """A recording in which the program has started."""
        recording = Recording(list(events) or [Event()])
        recording.comm(PID, "app", exec=True)
        recording.map(PID, BASE, TEXT_BYTES, path or self.program, TEXT_OFFSET)
        return recording

    def arguments(self, recording, *options):
        content = recording if isinstance(recording, bytes) else recording.file()
        path = self.write("perf.data", content)
        return "perf", "top", path, "--buildid-dir", self.cache, *options

    def top(self, recording, *options):
        return self.json(*self.arguments(recording, *options))

    def folded(self, recording, *options):
        done = self.heaptally(*self.arguments(recording, "--format", "folded", *options))
        return {
            line.rpartition(" ")[0]: int(line.rpartition(" ")[2])
            for line in done.stdout.splitlines()
        }
