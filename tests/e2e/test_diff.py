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
