"""The demo firmware, built afresh and watched live in QEMU."""

import subprocess

from program import DEMO, ROOT, warning_codes
from watching import WatchTest

RUN = ROOT / "scripts/run-firmware"
HUNT = "--send", "round", "--send", "ps", "--send", "memdump", "--every", 0, "--timeout", 60


class LiveTest(WatchTest):
    def test_finds_the_planted_leaks(self):
        for target in "cortex-m", "rv32":
            with self.subTest(target):
                self.start(*HUNT, "--count", 8, "--", RUN, target, elf=DEMO / f"{target}.elf")
                report = self.finish()
                self.assertEqual(warning_codes(report), [])
                self.assert_planted(report)

    def test_a_workload_that_runs_by_itself(self):
        self.start("--setup", "auto 100", "--every", 0.5, "--", RUN, "cortex-m")
        self.wait_for("dump 8:")
        sites = [suspect["site"] for suspect in self.finish(interrupt=True)["suspects"]]
        self.assertIn("sample_new", sites)

    def test_the_fixed_build_is_clean(self):
        elf = DEMO / "cortex-m-fixed.elf"
        self.start(*HUNT, "--count", 8, "--", RUN, "cortex-m", elf, elf=elf)
        self.assertEqual(self.finish()["suspects"], [])

    def test_another_build_is_noticed_at_once(self):
        self.start("--", RUN, "cortex-m", DEMO / "cortex-m-fixed.elf")
        self.wait_for("is not the build")
        self.assertIn("elf-mismatch", warning_codes(self.finish(interrupt=True)))

    def test_reboots(self):
        self.start(*HUNT, "--send", "reboot", "--count", 3, "--", RUN, "cortex-m")
        self.wait_for("rebooted")
        self.assertIn("reboot", warning_codes(self.finish()))

    def test_the_fixtures_can_be_made_again(self):
        made = self.scratch / "made"
        subprocess.run([ROOT / "scripts/make-fixtures", made], check=True, timeout=170)
        names = {path.name for path in DEMO.iterdir() if path.suffix in (".elf", ".log", ".core")}
        self.assertEqual({path.name for path in made.iterdir()}, names)
        for target in "cortex-m", "rv32":
            with self.subTest(target):
                report = self.json("leaks", made / f"{target}.log", "-e", made / f"{target}.elf")
                self.assertEqual(warning_codes(report), [])
                self.assert_planted(report, "bus_probe")
