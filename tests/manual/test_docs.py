"""The README and docs/: links lead somewhere, lists are whole, and options in commands exist."""

import re
import unittest
from pathlib import Path

from helps import commands, options_of

SOURCE = Path(__file__).resolve().parents[2]
README = SOURCE / "README.md"
DOCS = SOURCE / "docs"
PAGES = [README, SOURCE / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and the anchor of each that stays in the tree."""
    for link in re.findall(r"\]\(([^)\s]+)\)", BLOCK.sub("", read(page))):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def names_in(folder):
    return {path.name for path in (SOURCE / folder).iterdir() if path.is_dir()}


class Docs(unittest.TestCase):
    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target, anchor in links_of(page):
                with self.subTest(page=page.name, target=target.name, anchor=anchor):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_each_page_is_listed(self):
        for index, folder in ((README, DOCS), (DOCS / "sources.md", DOCS / "sources")):
            listed = {target for target, _ in links_of(index)}
            self.assertEqual(set(folder.glob("*.md")) - listed, set(), index.name)

    def test_each_source_is_listed(self):
        names = {path.stem for path in (SOURCE / "src/library/sources").glob("*.c")} | names_in(
            "modules"
        )
        listed = set(re.findall(r"`(\w+)[`:]", read(DOCS / "sources.md")))
        self.assertEqual(names - listed, {"common"})

    def test_each_folder_is_in_the_architecture(self):
        parents = ("src", "src/library", "integrations")
        folders = {f"{parent}/{name}/" for parent in parents for name in names_in(parent)}
        listed = set(re.findall(r"`([\w/]+)`", read(DOCS / "architecture.md")))
        self.assertEqual(folders - listed, set())

    def test_options_are_those_of_their_command(self):
        use = re.compile(rf"(?:jouletap |`)({'|'.join(commands())}) (.*?)(?= -- | # |[`;\n])")
        uses = [(page, *found) for page in PAGES for found in use.findall(read(page))]
        self.assertIn((README, "run", "-o run.jtap --trace"), uses)
        for page, command, words in uses:
            with self.subTest(page=page.name, command=command, words=words):
                options = re.findall(r"(?<!\S)--[a-z][a-z-]*", words)
                self.assertEqual(set(options) - options_of(command), set())

    def test_each_option_is_explained(self):
        reference = read(DOCS / "command.md")
        for command in commands():
            own_page = re.search(rf"^\| \[`{command}`\]\(([^#)]*)", reference, re.MULTILINE)[1]
            text = reference + (read(DOCS / own_page) if own_page else "")
            explained = set(re.findall(r"`(--?[\w-]+)", text))
            self.assertEqual(options_of(command) - explained, set(), command)
