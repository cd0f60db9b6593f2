"""Lost blocks, types and holders, in the RAM that heap_scenes.c saves."""

import csv
import io
import struct
import subprocess
import tempfile
from pathlib import Path

from program import DEMO, ROOT, ProgramTest, warning_codes


def addresses(findings):
    return sorted(address for finding in findings for address in finding["addresses"])


class LostTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.elf = Path(folder.name) / "scenes"
        source = Path(__file__).with_name("heap_scenes.c")
        subprocess.run(["cc", "-g", "-fno-pie", "-no-pie", "-o", cls.elf, source], check=True)

    def scene(self, name, count=10):
        """Saves the RAM, and gives it as an input. Sets `blocks`: the addresses by group."""
        self.ram = self.scratch / f"{name}{count}.bin"
        self.blocks = {}
        printed = subprocess.check_output([self.elf, self.ram, name, str(count)], text=True)
        for group, address in map(str.split, printed.splitlines()):
            self.blocks.setdefault(group, []).append(address)
        return f"{self.ram}@{self.blocks['ram'][0]}"

    def core(self, register):
        """The last scene as an ELF core, with that value in its first register."""
        status = bytes(112) + struct.pack("<Q", register) + bytes(272)
        note = struct.pack("<III8s", 5, len(status), 1, b"CORE") + status
        ram, start = self.ram.read_bytes(), int(self.blocks["ram"][0], 16)
        machine = self.elf.read_bytes()[18:20]
        parts = [
            struct.pack("<16sH2sI", b"\x7fELF\2\1\1", 4, machine, 1),
            struct.pack("<QQQIHHHHHH", 0, 64, 0, 0, 64, 56, 2, 0, 0, 0),
            struct.pack("<II6Q", 4, 0, 176, 0, 0, len(note), 0, 0),
            struct.pack("<II6Q", 1, 6, 176 + len(note), start, start, len(ram), len(ram), 0),
        ]
        return self.write("core", b"".join(parts) + note + ram)

    def report(self, command, *arguments, **options):
        return self.json(command, *arguments, "-e", self.elf, **options)

    def finding(self, report, group):
        (found,) = [s for s in report["suspects"] if self.blocks[group][0] in s["addresses"]]
        self.assertEqual(sorted(found["addresses"]), sorted(self.blocks[group]))
        return found

    def test_each_structure_or_group_is_one_finding(self):
        report = self.report("leaks", self.scene("leaky"))
        expected = {
            "list": ("list", 1, "struct node"),
            "sensor": ("list", 3, "struct sensor"),
            "cycle": ("cycle", 1, None),
            "circle": ("block", 1, "Circle"),
            "text": ("block", 1, "char[]"),
            "packet": ("block", 2, None),
            "hidden": ("block", 1, None),
        }
        self.assertEqual([s["verdict"] for s in report["suspects"]], ["lost"] * len(expected))
        for group, (shape, structures, type_name) in expected.items():
            found = self.finding(report, group)
            self.assertEqual((found["shape"], found["structures"]), (shape, structures), group)
            self.assertEqual(found["type"], type_name)
            self.assertEqual(found["type_is_guess"], type_name and True)
        self.assertEqual(self.finding(report, "list")["addresses"][0], self.blocks["list"][-1])
        self.assertEqual(addresses(report["possibly_lost"]), self.blocks["interior"])
        self.assertEqual(report["warnings"], [])

    def test_strings_and_functions_are_shown_and_stay_text(self):
        image = self.scene("leaky")
        report = self.report("leaks", image)
        self.assertEqual(self.finding(report, "text")["strings"], ["GET /status"])
        self.assertIn("0xfeedc0de", self.finding(report, "packet")["evidence"])
        self.assertRegex(report["possibly_lost"][0]["evidence"], "from g_(middle|end)")
        sensors = self.finding(report, "sensor")
        self.assertEqual(sensors["globals"], ["g_limits"])
        self.assertEqual(sensors["functions"], ["thermo_read"])
        self.assertEqual(sensors["strings"], ["thermometer", '=1+1 <b>"boiler"</b>'])
        for form in ("html", "markdown"):
            printed = self.heaptally("leaks", image, "-e", self.elf, "--format", form).stdout
            self.assertIn("boiler", printed)
            self.assertNotRegex(printed, r"(?<!\\)</b>")

    def test_one_image_decides_the_check(self):
        clean, leaky = self.scene("clean"), self.scene("leaky")
        (passed,) = [p for p in self.report("check", clean)["passed"] if p["rule"] == "lost"]
        self.assertIn("does not rule out", passed["message"])
        for images in ([leaky], [leaky, clean]):
            findings = self.report("check", *images, status=1)["findings"]
            self.assertEqual([finding["rule"] for finding in findings], ["lost"] * 7)

    def test_suppressions_match_types_and_functions(self):
        known = self.write("known.supp", "leak:thermo_read\nleak:^Circle$\nleak:g_limits\n")
        report = self.report("check", self.scene("leaky"), "--suppress", known, status=1)
        self.assertEqual((len(report["findings"]), len(report["suppressed"])), (5, 2))
        self.assertNotIn("unused-suppression", warning_codes(report))

    def test_missing_memory_lowers_the_claim(self):
        self.scene("leaky")
        start, data = int(self.blocks["ram"][0], 16), self.ram.read_bytes()

        def without(block):
            cut = int(block, 16) - start
            low, high = self.write("low", data[:cut]), self.write("high", data[cut + 8 :])
            return f"{low}@{start:#x},{high}@{start + cut + 8:#x}"

        image = without(self.blocks["history"][5])
        report = self.report("leaks", image)
        self.assertEqual(report["suspects"], [])
        self.assertIn(self.blocks["history"][0], addresses(report["possibly_lost"]))
        (warning,) = [w for w in report["warnings"] if w["code"] == "lost-unproven"]
        self.assertIn(
            f"8 bytes that may hold pointers, between {self.blocks['history'][5]}",
            warning["message"],
        )
        self.report("check", image, status=4)
        # A lost block holds nothing, whatever is in it.
        self.finding(self.report("leaks", without(self.blocks["text"][0])), "list")

    def test_a_damaged_heap_fails_the_check_and_proves_no_leak(self):
        image = self.scene("leaky")
        data = bytearray(self.ram.read_bytes())
        end = int(self.blocks["text"][0], 16) + 112 - int(self.blocks["ram"][0], 16)
        data[end : end + 16] = b"A" * 16
        self.ram.write_bytes(data)
        (finding,) = self.report("check", image, status=1)["findings"]
        self.assertEqual(finding["rule"], "corrupt-heap")
        self.assertIn(self.blocks["text"][0], finding["message"])

    def test_a_register_holds_only_what_nothing_else_does(self):
        self.scene("leaky")
        for group, name, blocks in ("text", "the CPU's registers", 1), ("history", "g_history", 10):
            report = self.report("holders", self.core(int(self.blocks[group][5 % blocks], 16)))
            self.assertIn((name, blocks), [(h["name"], h["blocks"]) for h in report["holders"]])

    def test_a_halt_inside_the_allocator(self):
        without_registers = self.report("leaks", self.scene("busy"))
        self.assertEqual(without_registers["suspects"], [])
        self.assertIn("lost-unproven", warning_codes(without_registers))

        # The heap is whole, and the allocator has the header of one block at hand.
        (at_hand,) = self.blocks["text"]
        report = self.report("leaks", self.core(int(at_hand, 16) - 16))
        self.finding(report, "list")
        self.assertIn(at_hand, addresses(report["possibly_lost"]))

        data = bytearray(self.ram.read_bytes())
        data[int(at_hand, 16) - 1 - int(self.blocks["ram"][0], 16)] = 0
        self.ram.write_bytes(data)
        self.assertEqual(self.report("leaks", self.core(0))["suspects"], [])
        self.report("check", self.core(0), status=4)

    def test_a_link_in_the_last_word_is_told_from_an_old_free_list_link(self):
        """In NuttX's heap, a block's last word has the address of the next chunk."""
        elf, ram = self.scratch / "nuttx", self.scratch / "ram"
        source = ROOT / "tests/heaps/nuttx.c"
        subprocess.run(["cc", "-g", "-no-pie", "-DRELEASE=121", "-o", elf, source], check=True)
        *used, start = [int(w, 16) for w in subprocess.check_output([elf, ram]).split()[1::2]]
        data = bytearray(ram.read_bytes())
        holder, stale, first, second, only = [used[i] for i in (0, 6, 8, 10, 12)]
        last_word = used[1] - used[0] - 16
        for block in stale, first, second, only:
            data = data.replace(struct.pack("<Q", block), bytes(8))
        links = [block + last_word for block in (stale, first, only, only)]
        struct.pack_into("<4Q", data, holder - start, *links)
        struct.pack_into("<Q", data, first + last_word - start, second + last_word)
        report = self.json("leaks", f"{self.write('changed', bytes(data))}@{start:#x}", "-e", elf)
        self.assertIn(hex(stale), addresses(report["suspects"]))
        self.assertEqual(addresses(report["possibly_lost"]), [hex(first), hex(second), hex(only)])

    def test_a_series_keeps_the_trend_rules(self):
        images = [self.scene("clean", count) for count in range(50, 450, 50)]
        self.assertEqual(
            [s["verdict"] for s in self.report("leaks", *images)["suspects"]],
            ["growing"],
        )
        self.report("check", *images, status=1)

    def test_heap_by_type(self):
        rows = self.report("heap", self.scene("clean"), "--by", "type")["stacks"]
        self.assertEqual(
            {row["type"]: row["blocks"] for row in rows},
            {"struct node": 12, "struct sensor": 2, "struct calibration": 2, None: 1},
        )

    def test_holders_retain_and_grow(self):
        report = self.report("holders", self.scene("clean", 10), self.scene("clean", 30))
        self.assertEqual(
            [(h["name"], h["kind"], h["blocks"], h["change_blocks"]) for h in report["holders"]],
            [
                ("g_history", "global", 30, 20),
                ("g_sensors", "global", 4, 0),
                ("g_head and g_tail", "shared", 2, 0),
                ("g_packed", "global", 1, 0),
            ],
        )
        self.assertEqual(report["holders"][1]["type"], "struct sensor *[2]")
        (sensors,) = report["holders"][1]["children"]
        self.assertEqual([child["name"] for child in sensors["children"]], ["calibration"])

    def test_holders_in_other_formats(self):
        command = ("holders", self.scene("clean"), "-e", self.elf, "--format")
        rows = list(csv.DictReader(io.StringIO(self.heaptally(*command, "csv").stdout)))
        self.assertEqual(sum(int(row["blocks"]) for row in rows if row["depth"] == "0"), 17)
        self.assertIn(
            "g_sensors;struct sensor;calibration: struct calibration 192\n",
            self.heaptally(*command, "folded").stdout,
        )
        self.assertIn("10 x struct node", self.heaptally(*command, "text").stdout)
        page = self.report("report", self.scene("leaky"))
        self.assertIn("g_history", [holder["name"] for holder in page["holders"]["holders"]])
        self.assertEqual(len(page["leaks"]["suspects"]), 7)

    def test_the_report_has_the_free_space_and_the_types(self):
        image = self.scene("leaky")
        page = self.report("report", image)
        self.assertEqual(page["frag"]["heaps"], self.report("frag", image)["heaps"])
        self.assertGreater(page["frag"]["heaps"][0]["largest_free"], 50_000)
        self.assertIn("struct sensor", [row["type"] for row in page["heap"]["stacks"]])

    def test_the_path_to_a_block(self):
        image = self.scene("leaky")
        sensor, calibration = self.blocks["held"][2:4]
        path = self.report("holders", image, "--address", int(calibration, 16) + 4)["path"]
        self.assertEqual(
            [(step["name"] or step["address"], step["member"], step["offset"]) for step in path],
            [
                ("g_sensors", "[]", 8),
                (sensor, "calibration", 16),
                (calibration, None, None),
            ],
        )
        lost = self.heaptally("holders", image, "-e", self.elf, "--address", self.blocks["text"][0])
        self.assertIn("is lost", lost.stdout)
        self.assert_fails(3, ["0x10"], "holders", image, "-e", self.elf, "--address", "0x10")
        self.assert_fails(2, ["'here'"], "holders", image, "-e", self.elf, "--address", "here")

    def test_a_log_has_no_pointers(self):
        self.assert_fails(3, ["memory"], "holders", DEMO / "cortex-m.log")
        self.assert_fails(3, ["memory"], "heap", DEMO / "cortex-m.log", "--by", "type")
