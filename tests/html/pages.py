"""What the tests of pages in a browser share."""

from __future__ import annotations

import re
from pathlib import Path

from browser import Browser
from support import BUILD, CommandTest, Json, Word

SOLVER = Path(__file__).resolve().with_name("simulated-solver")
PICTURES = BUILD / "html-rig"
TEST_ID = (
    "tests/integration/solvers/test_conjugate_gradient.py::TestPreconditionedSolver::"
    "test_converges_on_a_refined_mesh[größe-1024-漢字漢字漢字-float64-incomplete_cholesky-left]"
)
FACTORS = {"m": 1e-3, "": 1, "k": 1e3, "M": 1e6}


class PageTest(CommandTest):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        PICTURES.mkdir(exist_ok=True)
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        super().setUp()
        self.environment.update(
            JOULETAP_BUILD=str(BUILD), LD_LIBRARY_PATH=str(BUILD / "tests/gpu/fakes")
        )

    def record(self, machine: str, *arguments: Word) -> None:
        result = self.simulate(machine, self.program, "run", "-o", "run.jtap", *arguments)
        self.assertEqual(result.returncode, 0, result.stderr)

    def show(self, *window: str, picture: str = "", width: int = 1000, dark: bool = False) -> Json:
        """Opens the recording's page, and returns its JSON."""
        _, report = self.with_json("report", "run.jtap", "--html", "run.html", *window)
        self.browser.open(self.folder / "run.html", width, "dark" if dark else "light")
        if picture:
            self.keep(picture)
        self.assert_quiet()
        return report

    def keep(self, picture: str, down_to: str = "body") -> None:
        (PICTURES / f"{picture}.png").write_bytes(self.browser.screenshot(down_to))

    def assert_quiet(self) -> None:
        """No script failed, nothing broke the page's policy, and nothing else was fetched."""
        for method in ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"):
            self.assertEqual(self.browser.told(method), [])
        requests = [
            sent["request"]["url"] for sent in self.browser.told("Network.requestWillBeSent")
        ]
        self.assertEqual(requests, [(self.folder / "run.html").as_uri()])

    def each(self, selector: str, expression: str = "e.textContent") -> list:
        return self.browser.evaluate(
            f"[...document.querySelectorAll({selector!r})].map((e) => {expression})"
        )

    def text(self, selector: str) -> str:
        return " ".join(self.each(selector))

    def interval(self, selector: str, index: int = 0) -> tuple[float, float]:
        """The ends of a figure that the script wrote, as a reader would take them."""
        text = self.each(f"{selector} data")[index]
        if match := re.fullmatch(r"([\d.]+) ± ([\d.]+) (\w?)J", text):
            low, high = float(match[1]) - float(match[2]), float(match[1]) + float(match[2])
            return low * FACTORS[match[3]], high * FACTORS[match[3]]
        prefix, *ends = re.findall(r"^~?[\d.]+ (\w?)J \(([\d.]+) to ([\d.]+)\)$", text)[0]
        return float(ends[0]) * FACTORS[prefix], float(ends[1]) * FACTORS[prefix]

    def assert_within(self, selector: str, truth: float, widest: float = 1, index: int = 0) -> None:
        """The figure's interval holds the truth, and spans at most `widest` times it."""
        low, high = self.interval(selector, index)
        self.assertTrue(low <= truth <= high <= low + widest * truth, (low, truth, high))

    def view(self) -> tuple[float, float]:
        view = self.browser.evaluate("plot.view")
        return view["from"], view["to"]

    def click(self, selector: str) -> None:
        place = "(e.scrollIntoView({block: 'center'}), e.getBoundingClientRect().toJSON())"
        box = self.each(selector, place)[0]
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.browser.drag(middle, middle)

    def profile_templates(self) -> None:
        source = SOLVER.with_name("templates.cpp")
        compiled = self.execute(["c++", "-std=c++17", "-o", "templates", source])
        self.assertEqual(compiled.returncode, 0, compiled.stderr)
        command = [self.program, "profile", "-o", "run.jtap", "--rate", "999", "./templates"]
        if (result := self.simulate("two_sockets", *command)).returncode == 125:
            self.skipTest(result.stderr)

    def profile_kernels(self, words: str) -> None:
        fakes = BUILD / "tests/gpu"
        libraries = ":".join(str(fakes / name) for name in ("fakes", "cuda", "cupti"))
        self.environment.update(LD_LIBRARY_PATH=libraries, CUDA_VISIBLE_DEVICES="0")
        command = [self.program, "profile", "--gpu", "-o", "run.jtap", fakes / "cuda_program"]
        result = self.simulate(
            "eight_gpus", *command, *words.encode().replace(b"BAD", b"<img>\xff").split()
        )
        self.assertEqual(result.returncode, 0, result.stderr)
