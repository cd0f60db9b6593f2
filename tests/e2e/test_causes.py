"""One finding for each bug, named by the application's call: on the logs of gateway_scene.c."""

import re
import subprocess
import tempfile
from pathlib import Path

from program import ProgramTest

# As 6f0d4ac writes it for the scene, when it named pvPortMalloc and the C++ allocator as sites.
RELEASED_BASELINE = """\
format = heaptally baseline 1
heap = 18832 bytes, 112 blocks
site ?: pthread_findjoininfo = 288 bytes, 6 blocks
site gateway: allocate = 576 bytes, 6 blocks
site gateway: fdlist_extend = 448 bytes, 4 blocks
site gateway: file_allocate = 2304 bytes, 36 blocks
site gateway: nxmq_alloc_msgq = 1056 bytes, 6 blocks
site gateway: pvPortMalloc = 432 bytes, 6 blocks
site gateway: socket = 480 bytes, 6 blocks
site gateway: timer_create = 768 bytes, 6 blocks
site gateway: tmpfs_alloc_file = 528 bytes, 6 blocks
site gateway: tmpfs_realloc_file = 7536 bytes, 6 blocks
site gateway: version_open = 4416 bytes, 24 blocks
task ? = 288 bytes, 6 blocks
task gateway = 18544 bytes, 106 blocks
tolerance = 5% + 64
"""
# The suspects of 6f0d4ac. It passes with all of them suppressed, and fails with any left out.
RELEASED_SITES = (
    "tmpfs_realloc_file version_open file_allocate nxmq_alloc_msgq timer_create allocate "
    "tmpfs_alloc_file socket pvPortMalloc pthread_findjoininfo"
).split()
BUGS = {
    "sensor_read": {"file-descriptor": 24},
    "uplink_connect": {"socket": 6},
    "queue_open": {"message-queue": 6, "message-queue-descriptor": 6},
    "retry_arm": {"timer": 6},
    "spool_message": {"tmpfs-file": 6},
    "topic_remember": {},
    "route_add": {},
    None: {"thread": 6},
}
SENTENCE = "24 file descriptors, opened in sensor_read and never closed."


def resources(finding):
    return {entry["kind"]: entry["count"] for entry in finding["resources"]}


class CauseTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.elf = Path(folder.name) / "gateway.elf"
        source = Path(__file__).with_name("gateway_scene.c")
        flags = "-g -fno-builtin -fno-omit-frame-pointer -fno-pie -no-pie".split()
        subprocess.run(["cc", *flags, "-o", cls.elf, source], check=True)

    def scene(self, depth=16):
        log = subprocess.run([self.elf, str(depth)], check=True, capture_output=True).stdout
        return self.write("gateway.log", log), "-e", self.elf

    def test_each_bug_is_one_finding_with_its_resources(self):
        report = self.json("leaks", *self.scene())
        self.assertEqual(len(report["suspects"]), len(BUGS))
        self.assertEqual({s["caller"]: resources(s) for s in report["suspects"]}, BUGS)
        self.assertEqual(report["undecided"] + report["settled"], [])
        self.assertEqual(sum(s["bytes"] for s in report["suspects"]), 18832)

    def test_site_is_still_the_first_function_outside_the_allocator(self):
        found = {s["caller"]: s for s in self.json("leaks", *self.scene())["suspects"]}
        leak = found["sensor_read"]
        self.assertEqual((leak["site"], leak["call"]), ("file_allocate", "open"))
        self.assertEqual(leak["cause"], SENTENCE)
        self.assertEqual(leak["bytes"], sum(part["bytes"] for part in leak["parts"]))
        self.assertEqual(leak["bytes"], leak["series"]["bytes"][-1])
        self.assertEqual(leak["bytes_per_dump"], 4 * (64 + 184))
        self.assertFalse(found["retry_arm"]["resources"][0]["exact"])
        for helped in ("topic_remember", "route_add"):
            self.assertEqual(found[helped]["site"], helped)

    def test_every_report_names_the_resource(self):
        scene = self.scene()
        junit, markdown = self.scratch / "heap.xml", self.scratch / "heap.md"
        check = self.heaptally("check", *scene, "--junit", junit, "--markdown", markdown, status=1)
        self.assertIn("FAIL: 8 findings", check.stdout)
        self.assertIn("gateway: sensor_read", check.stdout)
        leaks = self.heaptally("leaks", *scene).stdout
        page = self.heaptally("report", *scene, "--format", "html").stdout
        for text in (check.stdout, junit.read_text(), markdown.read_text(), leaks, page):
            self.assertIn(SENTENCE, " ".join(text.replace("\\_", "_").split()))

    def test_tests_count_what_their_runs_left(self):
        (test,) = self.json("tests", *self.scene(), "--top", "0")["tests"]
        found = {suspect["caller"]: resources(suspect) for suspect in test["suspects"]}
        self.assertEqual(len(test["suspects"]), len(BUGS))
        self.assertEqual(found["sensor_read"], {"file-descriptor": 20})

    def test_a_cut_backtrace_joins_its_call_or_names_the_option(self):
        found = {s["site"]: s for s in self.json("leaks", *self.scene(4))["suspects"]}
        self.assertNotIn("version_open", found)
        self.assertEqual(found["file_allocate"]["cause"], SENTENCE)
        self.assertIsNone(found["tmpfs_alloc_file"]["caller"])
        self.assertIn("CONFIG_MM_BACKTRACE", found["tmpfs_alloc_file"]["cause"])
        self.assertIn(
            "CONFIG_MM_BACKTRACE", self.json("heap", *self.scene(4), "--by=caller")["advice"]
        )
        self.assertNotIn("CONFIG_MM_BACKTRACE", self.heaptally("leaks", *self.scene()).stdout)

    def test_symbols_alone_show_the_common_calls(self):
        log, *_ = self.scene()
        stripped = self.scratch / "stripped.elf"
        subprocess.run(["strip", "--strip-debug", "-o", stripped, self.elf], check=True)
        found = {s["caller"]: s for s in self.json("leaks", log, "-e", stripped)["suspects"]}
        for caller in ("sensor_read", "uplink_connect", "queue_open", "spool_message"):
            self.assertEqual(resources(found[caller]), BUGS[caller])

    def test_a_baseline_of_the_release_means_the_same(self):
        check = ("check", *self.scene(), "--no-leaks")
        self.heaptally(*check, "--baseline", self.write("old", RELEASED_BASELINE))
        self.heaptally(*check, "--write-baseline", self.scratch / "new")
        self.assertEqual((self.scratch / "new").read_text().split("\n", 1)[1], RELEASED_BASELINE)
        for site in ("pvPortMalloc", "allocate"):
            less = re.sub(f": {site} = .*", f": {site} = 80 bytes, 1 block", RELEASED_BASELINE)
            report = self.json(*check, "--baseline", self.write("less", less), status=1)
            self.assertEqual([finding["site"] for finding in report["findings"]], [site])

    def test_suppressions_of_the_release_mean_the_same(self):
        scene = self.scene()
        for left_out in (None, *RELEASED_SITES):
            lines = "".join(f"leak:^{site}$\n" for site in RELEASED_SITES if site != left_out)
            suppress = ("--suppress", self.write("leaks.supp", lines))
            report = self.json("check", *scene, *suppress, status=int(bool(left_out)))
            for finding in report["findings"]:
                self.assertIn(left_out, [frame["function"] for frame in finding["frames"]])

    def test_heap_by_caller(self):
        rows = self.json("heap", *self.scene(), "--by", "caller")["stacks"]
        sizes = {row["caller"]: row["bytes"] for row in rows}
        self.assertEqual(sizes["spool_message"], 6 * (88 + 1256))
        self.assertEqual(sizes.keys(), BUGS.keys())
