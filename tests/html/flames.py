"""The flame graph and its table in Chromium, against the JSON and the folded stacks."""

from __future__ import annotations

import shutil

from pages import SOLVER, PageTest
from support import Json

VISIBLE = "e.getClientRects().length"


class FlameTest(PageTest):
    def setUp(self) -> None:
        super().setUp()
        self.profile_templates()
        self.functions = self.show("--folded", "stacks", picture="flames")["functions"]
        self.each("#profile", "e.scrollIntoView()")

    def function(self, ending: str) -> Json:
        return next(one for one in self.functions if one["name"].endswith(ending))

    def frame(self, ending: str) -> Json | None:
        frames = self.each(
            "#flames button",
            "({...e.getBoundingClientRect().toJSON(), title: e.title, label: e.textContent})",
        )
        return next((one for one in frames if one["title"].split("\n")[0].endswith(ending)), None)

    def assert_joules(self, selector: str, expected: float) -> None:
        shown = float(self.each(f"{selector} data", "e.value")[0])
        self.assertAlmostEqual(shown, expected, delta=0.006 * expected)
        low, high = self.interval(selector)
        self.assertTrue(low <= expected <= high)

    def test_a_tap_gives_figures_and_the_button_leads_back(self) -> None:
        self.browser.open(self.folder / "run.html", 390)
        self.each("#profile", "e.scrollIntoView()")
        before, apply = self.frame("::apply()"), self.function("::apply()")
        self.assertRegex(before["label"], "::apply$")
        self.browser.tap((before["x"] + 5, before["y"] + 5))
        self.keep("flames-tapped", "#flame-figures")
        self.assertEqual(self.frame("::apply()")["width"], self.frame("main")["width"])
        self.assertIsNone(self.frame("::setup()"))
        self.assertEqual(self.text("#flame-figures code"), apply["name"])
        self.assert_joules("#flame-figures strong", apply["inclusive_joules"])
        self.assertLessEqual(
            self.each("#flame-figures", "e.getBoundingClientRect().bottom")[0], 900
        )
        self.click("#flame-back")
        self.assertEqual(self.frame("::apply()")["width"], before["width"])

    def test_keys_and_search(self) -> None:
        self.browser.press("/")
        self.browser.call("Input.insertText", text="STAGE<")
        lines = [line.rsplit(" ", 1) for line in (self.folder / "stacks").read_text().splitlines()]
        self.assert_joules("#flame-found", 1e-6 * sum(int(n) for s, n in lines if "stage<" in s))
        self.assertEqual(sum(self.each("#profile tbody tr", VISIBLE)), 100)
        self.assertTrue(all("stage<" in title for title in self.each(".found", "e.title")))
        self.keep("flames-searched", "#flame-figures")

        view = self.view()
        self.browser.press("Tab")
        while self.text("#flame-figures code") != "main":
            above = self.text("#flame-figures code")
            self.browser.press("ArrowDown")
            self.assertNotEqual(self.text("#flame-figures code"), above)
        for key, ending in (
            ("ArrowDown", "::apply()"),
            ("ArrowRight", ")"),
            ("ArrowLeft", "::apply()"),
        ):
            self.browser.press(key)
            self.assertTrue(self.text("#flame-figures code").endswith(ending))
        self.browser.press("Enter")
        self.assertIsNone(self.frame("::setup()"))
        self.browser.press("Escape")
        self.assertIsNotNone(self.frame("::setup()"))
        self.assertEqual(self.view(), view)
        self.assert_quiet()

    def test_a_profile_of_release_1_0_has_no_bounds_to_show(self) -> None:
        shutil.copy(SOLVER.parents[1] / "compat/1.0/profile.jtap", self.folder / "run.jtap")
        self.show()
        self.assertEqual(self.text("#flame-figures data"), "15.1 J")
        self.assertEqual(self.each("#profile tbody data")[:2], ["13.1", "15.1"])
        self.assertNotRegex(self.text("#profile p, #profile td"), "±|nan")

    def test_what_is_cut_says_so_and_opens(self) -> None:
        rows = self.each(
            "#profile tbody tr",
            """[e.cells[0].textContent,
                +e.querySelector('[data-label^="With calls"] data').value]""",
        )
        self.assertEqual(rows, [[one["name"], one["inclusive_joules"]] for one in self.functions])
        self.assertEqual(sum(self.each("#profile tbody tr", VISIBLE)), 40)
        self.assertIn(f"{len(rows) - 40} more", self.text("#profile summary"))
        self.click("#flame-order button + button")
        self.assertIn("main", self.each("#profile tbody tr:not(.folded) th"))
        self.click("#profile summary")
        self.assertEqual(sum(self.each("#profile tbody tr", VISIBLE)), len(rows))

        self.assertIsNone(self.frame("stage<20>()"))
        self.click("#flame-deeper")
        self.assertIsNotNone(self.frame("stage<20>()"))

        self.show("--all")
        self.assertEqual(sum(self.each("#profile tbody tr", VISIBLE)), len(rows))
        self.assertIsNotNone(self.frame("stage<20>()"))
