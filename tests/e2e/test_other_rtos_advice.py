"""`leaks` and `check` tell a log only the options and commands of its own RTOS."""

from program import ProgramTest

ESP_IDF = (
    "1 allocations trace (64 entry buffer)\n"
    "40 bytes (@ 0x3fca2000) allocated CPU 0 ccount 0x05100000{}\n"
    "40 bytes 'leaked' in trace (1 allocations)\n"
)
LOGS = {
    "ESP-IDF": ESP_IDF.format(" caller 0x40376a10:0x42003c44"),
    "ESP-IDF without callers": ESP_IDF.format(""),
    "Mbed OS": "#m:0x20003240;0x600d-50\n#m:0x20003290;0x600d-50\n",
}
NUTTX_WORDS = r"NuttX|CONFIG_MM_|CONFIG_SCHED_|memdump|'ps'|'free'"


class OtherRtosAdviceTest(ProgramTest):
    def test_leaks(self):
        for name, log in LOGS.items():
            with self.subTest(name):
                done = self.heaptally("leaks", "-", stdin=log)
                self.assertIn("Repeat the workload", " ".join(done.stdout.split()))
                self.assertNotRegex(done.stdout + done.stderr, NUTTX_WORDS)

    def test_check(self):
        budget = self.write("heap.ini", "[task app]\nbytes = 1K\n[heap Umem]\nbytes = 1K\n")
        baseline = self.write(
            "heap.baseline",
            "format = heaptally baseline 1\n"
            "heap = 1000 bytes, 2 blocks\n"
            "task app = 1000 bytes, 2 blocks\n",
        )
        for name, log in LOGS.items():
            with self.subTest(name):
                files = ("--budget", budget, "--baseline", baseline)
                report = self.json("check", "-", *files, stdin=log, status=4)
                messages = {row["title"]: row["message"] for row in report["reasons"]}
                titles = ["too few dumps", "task app", "heap Umem", "tasks"]
                self.assertEqual(list(messages), titles)
                self.assertIn(name.removesuffix(" without callers"), messages["task app"])
                self.assertNotRegex(str(messages) + str(report["warnings"]), NUTTX_WORDS)
