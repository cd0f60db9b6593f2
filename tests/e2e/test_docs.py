"""The manual against the program."""

import re

from program import ROOT, ProgramTest

PAGES = [ROOT / "README.md", ROOT / "fixtures/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class DocsTest(ProgramTest):
    def test_links_lead_somewhere_and_the_readme_lists_every_page(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                self.assertTrue(not anchor or anchor in anchors(target), f"{page.name}: {anchor}")
        for page in PAGES[2:]:
            self.assertTrue(f"(docs/{page.name})" in PAGES[0].read_text(), page.name)

    def test_every_warning_code_is_explained(self):
        source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
        codes = set(re.findall(r'ht_warn\([^,]+,\s*"([a-z-]+)"', source))
        self.assertIn("elf-mismatch", codes)
        manual = "".join(page.read_text() for page in PAGES)
        self.assertEqual(sorted(code for code in codes if f"`{code}`" not in manual), [])

    def test_the_readme_shows_real_output(self):
        shown = re.findall(
            r"```console\n\$ build/heaptally (.*?)\n(.*?)```", PAGES[0].read_text(), re.S
        )
        self.assertTrue(shown)
        for command, output in shown:
            printed = self.heaptally(*command.split()).stdout
            for part in output.split("...\n"):
                self.assertIn(part, printed)
