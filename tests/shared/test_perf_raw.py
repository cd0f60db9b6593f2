"""Real perf report -D text, against answers counted from the recordings."""

import json
import re
import subprocess
from collections import Counter

from program import SHARED_LOGS, ProgramTest, warning_codes

RAW = SHARED_LOGS / "perf/raw"


def answers():
    return json.loads((RAW / "expected.json").read_text()).items()


def pages(report):
    return {page["address"]: page["samples"] for page in report["pages"]}


class RawDumps(ProgramTest):
    def test_pages_by_file_offset(self):
        for name, answer in answers():
            with self.subTest(name):
                report = self.json("perf", "heatmap", RAW / name, "--binary", answer["binary"])
                self.assertEqual(pages(report), answer["samples_by_file_offset_page"])
                self.assertEqual(report["samples"], answer["samples"])
                self.assertEqual(report["samples_in_binary"], answer["samples_in_binary"])
                self.assertIn("file-offsets", warning_codes(report))

    def rebuild(self, stem):
        """An ELF with the code segment and the functions that readelf and nm printed."""
        segments = (RAW / f"{stem}.segments.txt").read_text()
        load = re.search(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R E", segments)
        offset, address, size = (int(field, 16) for field in load.groups())
        source = [".text", "start:", f".skip {size}"]
        listing = (RAW / f"{stem}.nm.txt").read_text()
        for value, length, name in re.findall(r"^(\w{16}) (\w{16}) [tT] (\w+)$", listing, re.M):
            source += [f"{name} = start + {int(value, 16) - address}"]
            source += [f".type {name}, %function", f".size {name}, 0x{length}"]
        path = self.scratch / stem
        link = [f"-Wl,-Ttext={address:#x},--build-id=none,-e,0", "-nostdlib", "-static"]
        command = ["cc", *link, self.write("code.s", "\n".join(source) + "\n"), "-o", path]
        subprocess.run(command, check=True, capture_output=True)

        file = bytearray(path.read_bytes())
        executable_load = file.index(bytes([1, 0, 0, 0, 5, 0, 0, 0]))
        file[executable_load + 8 : executable_load + 16] = offset.to_bytes(8, "little")
        file[executable_load + 16 : executable_load + 24] = address.to_bytes(8, "little")
        return self.write(stem, bytes(file))

    def test_pages_and_symbols_by_address(self):
        for name, answer in answers():
            with self.subTest(name):
                binary = self.rebuild(name.removesuffix(".dump.txt"))
                report = self.json("perf", "heatmap", RAW / name, "--binary", binary)
                self.assertEqual(pages(report), answer["samples_by_vaddr_page"])
                symbols = Counter()
                for page in report["pages"]:
                    symbols.update({s["name"]: s["samples"] for s in page["symbols"]})
                self.assertEqual(symbols, answer["samples_by_symbol"])

    def test_a_renamed_thread_can_be_chosen(self):
        report = self.json("perf", "heatmap", RAW / "hot-lld.dump.txt", "--comm", "pool worker 1")
        self.assertEqual(report["samples_in_binary"], 84)
