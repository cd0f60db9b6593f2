from program import DEMO, ProgramTest, warning_codes
from tiny_log import packed, ps, used_dump

LOG, ELF = DEMO / "cortex-m.log", DEMO / "cortex-m.elf"
FIXED_LOG, FIXED_ELF = DEMO / "cortex-m-fixed.log", DEMO / "cortex-m-fixed.elf"


def blocks_by_site(report):
    sites = {}
    for row in report["stacks"]:
        old, new = sites.get(row["site"], (0, 0))
        sites[row["site"]] = old + row["old"]["blocks"], new + row["new"]["blocks"]
    return sites


class DiffTest(ProgramTest):
    def test_two_dumps_of_one_log_in_either_order(self):
        report = self.json("diff", LOG, "-e", ELF, "--dump", 4, "--dump", 8)
        sites = blocks_by_site(report)
        self.assertEqual((sites["sample_new"], sites["neighbor_lookup"]), ((8, 16), (6, 6)))
        for side in "old", "new":
            total = sum(row[side]["bytes"] for row in report["stacks"])
            self.assertEqual(total, report["total"][side]["bytes"])
        backwards = self.json("diff", LOG, "-e", ELF, "--dump", 8, "--dump", 4)
        self.assertEqual(blocks_by_site(backwards)["sample_new"], (16, 8))

    def test_one_log_compares_its_first_and_last_whole_dump(self):
        report = self.json("diff", LOG)
        self.assertEqual((report["old_dump"]["number"], report["new_dump"]["number"]), (1, 8))

    def test_two_builds_are_matched_by_names(self):
        arguments = "diff", LOG, FIXED_LOG, "--old-elf", ELF, "-e", FIXED_ELF
        report = self.json(*arguments)
        self.assertEqual(report["warnings"], [])
        rows = {row["site"]: row for row in report["stacks"]}
        for site in "session_open", "neighbor_lookup", "routes_setup":
            self.assertEqual(rows[site]["change_blocks"], 0, site)
        self.assertEqual(blocks_by_site(report)["packet_encode"], (8, 0))
        self.assert_golden("diff.txt", self.heaptally(*arguments).stdout)

    def test_two_architectures_of_one_program_do_not_differ(self):
        report = self.json(
            "diff", LOG, DEMO / "rv32.log", "--old-elf", ELF, "-e", DEMO / "rv32.elf"
        )
        self.assertEqual({row["change_bytes"] for row in report["stacks"]}, {0})

    def test_two_builds_without_their_elfs_are_noticed(self):
        self.assertIn("different-builds", warning_codes(self.json("diff", LOG, DEMO / "rv32.log")))

    def test_tasks_of_two_logs_are_matched_by_name(self):
        old = self.write("old", ps({3: "a", 4: "b"}) + used_dump(packed([(3, 64), (4, 100)])))
        new = self.write("new", ps({4: "a", 9: "b"}) + used_dump(packed([(4, 64), (9, 160)])))
        self.assertEqual(
            [
                (row["name"], row["old_pid"], row["pid"], row["change_bytes"])
                for row in self.json("diff", old, new)["pids"]
            ],
            [("b", 4, 9, 60), ("a", 3, 4, 0)],
        )

    def changes(self, old, new):
        report = self.json("diff", self.write("old", old), self.write("new", new))
        rows = {row["frames"][0]["address"]: row for row in report["stacks"] if row["frames"]}
        return report, {address: row["change_bytes"] for address, row in rows.items()}

    def test_what_a_partial_or_damaged_dump_lacks_is_unknown(self):
        blocks = packed([(3, 64, 0x10), (4, 100, 0x20)])
        whole = used_dump(blocks)
        cut = "".join(whole.splitlines(True)[:-3])
        for part in used_dump(blocks[:1], "memdump 3", "Memdump task a"), cut:
            report, changes = self.changes(whole, part)
            self.assertEqual(changes, {"0x10": 0, "0x20": None})
            self.assertEqual([row["new"] for row in report["pids"] if row["old_pid"] == 4], [None])
            text = self.heaptally("diff", self.scratch / "old", self.scratch / "new").stdout
            self.assertTrue(text.startswith("The change is unknown"), text)

    def test_a_page_draws_no_change_that_is_unknown(self):
        blocks = packed([(3, 64, 0x10), (4, 100, 0x20)])
        whole = self.write("whole", used_dump(blocks))
        part = self.write("part", used_dump(blocks[:1], "memdump 3", "Memdump task a"))
        for old, drawn in (whole, True), (part, False):
            page = self.heaptally("diff", old, whole, "--format", "html").stdout
            self.assertEqual('"shares":' in page, drawn)

    def test_dumps_of_one_task_compare_only_with_that_task(self):
        def of_task(pid, frame):
            return used_dump(packed([(pid, 64, frame)]), f"memdump {pid}", "Memdump task a")

        _, changes = self.changes(of_task(3, 0x10), of_task(3, 0x20))
        self.assertEqual(changes, {"0x10": -64, "0x20": 64})
        _, changes = self.changes(of_task(3, 0x10), of_task(4, 0x20))
        self.assertEqual(changes, {"0x10": None, "0x20": None})

    def test_stacks_are_unknown_in_a_dump_without_backtraces(self):
        old, new = used_dump(packed([(3, 64)])), used_dump(packed([(3, 64, 0x10)]))
        report, changes = self.changes(old, new)
        self.assertEqual((changes, warning_codes(report)), ({"0x10": None}, ["no-backtraces"]))
        self.assertEqual(report["pids"][0]["change_bytes"], 0)

    def test_folded_has_an_old_and_a_new_column(self):
        text = self.heaptally("diff", LOG, "-e", ELF, "--format", "folded").stdout
        self.assertIn(";packet_encode;xmalloc;malloc;mm_malloc 248 1984\n", text)

    def test_what_cannot_be_compared_is_refused(self):
        one = self.write("one.log", used_dump(packed([(3, 64), (4, 100)])))
        self.assert_fails(3, [one, "fewer than two whole dumps"], "diff", one)
        self.assert_fails(2, ["--dump twice"], "diff", LOG, "--dump", 1)
        self.assert_fails(2, ["no dump 30"], "diff", LOG, "--dump", 1, "--dump", 30)
        self.assert_fails(2, ["free blocks"], "diff", LOG, "--dump", 1, "--dump", 9)
        self.assert_fails(2, ["-e"], "diff", LOG, FIXED_LOG, "--old-elf", ELF)
