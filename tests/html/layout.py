"""Each kind of page, with awkward names: on a phone, on a desk and on paper, and in Firefox."""

from __future__ import annotations

from firefox import FIREFOX, Firefox
from pages import PICTURES, SOLVER, TEST_ID, PageTest
from support import BUILD
from test_green500 import BEGIN, hpl_text

A4 = 688  # pixels between the margins

# What is hidden, sticks out of the page or its cell, or is a short name on several lines.
FAULTS = """(() => {
    const width = document.documentElement.clientWidth;
    const faults = document.documentElement.scrollWidth > width ? ["the page scrolls"] : [];
    const right = document.querySelector("main").getBoundingClientRect().right;

    for (const e of document.querySelectorAll("tbody tr > *, dt, dd, h1, .flag, .line-label")) {
        const range = document.createRange();

        if (!e.textContent.trim() || e.closest("#tooltip, .folded")) continue;
        range.selectNodeContents(e.matches("th") ? e.lastChild.lastChild : e);

        const [text, box] = [range.getBoundingClientRect(), e.getBoundingClientRect()];

        if (text.width === 0 || text.left < 0 || text.right > Math.min(right, box.right) + 1)
            faults.push(`not in sight: ${e.textContent}`);
        if (e.matches("th") && /^[ -~]{1,10}$/.test(e.textContent) && text.height > 24)
            faults.push(`broken: ${e.textContent}`);
    }
    for (const table of document.querySelectorAll(".table table"))
        for (const { cellIndex, textContent } of table.rows[0].cells)
            if (![...table.tBodies[0].rows].some((row) => row.cells[cellIndex].firstChild))
                faults.push(`empty: ${textContent}`);
    return faults;
})()"""


class LayoutTest(PageTest):
    firefox: Firefox | None = None

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        if FIREFOX:
            cls.firefox = Firefox()
            cls.addClassCleanup(cls.firefox.close)

    def assert_fits(self, name: str, drawn: str = "#stack .area") -> None:
        page = self.folder / "run.html"
        for width in (390, 800, 1280, A4):
            with self.subTest(width):
                self.browser.open(page, width, media="print" if width == A4 else "screen")
                self.keep(f"{name}-{width}")
                self.assert_quiet()
                self.assertEqual(self.browser.evaluate(FAULTS), [])
        (PICTURES / f"{name}.pdf").write_bytes(self.browser.pdf())
        if not self.firefox:
            self.skipTest("needs firefox-esr")
        count = f"document.querySelectorAll({drawn!r}).length"
        for width in (500, 1280):
            self.firefox.open(page, width)
            (PICTURES / f"{name}-firefox-{width}.png").write_bytes(self.firefox.screenshot())
            self.assertEqual(self.firefox.evaluate(FAULTS), [])
            self.assertGreater(self.firefox.evaluate(count), 0)

    def test_regions(self) -> None:
        self.record("two_sockets", "--trace", "--", SOLVER, "--steps", "1", "--name", TEST_ID)
        self.show("--all", "--price", "0.30/kWh")
        self.assertIn(TEST_ID, self.each("#regions th"))
        self.assertTrue(self.text("h1").endswith(f"{TEST_ID}'"))
        self.assertNotIn("Share", self.text("thead"))
        self.assert_fits("regions", ".slice-label")

    def test_an_estimate_of_a_short_run(self) -> None:
        self.record("vm", "--", SOLVER, "--steps", "1", "--name", "setup")
        self.show()
        self.assert_fits("estimate")

    def test_a_domain_that_is_not_in_the_total(self) -> None:
        self.record("laptop", "--", "sleep", "0.02")
        self.show()
        self.assertIn("not in the total", self.text("#domains"))
        self.assertEqual("Peak" in self.text("#domains"), "peak" in self.each("#caveats dt"))
        self.assert_fits("laptop")

    def test_a_profile(self) -> None:
        self.profile_templates()
        self.show()
        self.browser.open(self.folder / "run.html", 1280)
        self.assertEqual(self.each("#profile table", "getComputedStyle(e).display"), ["table"])
        self.assert_fits("profile", "#flames button")

    def test_kernels(self) -> None:
        many = " ".join(f"kernel{number}:5" for number in range(50))
        name = "cutlass_80_tensorop_" + "s1688gemm_256x128_" * 9
        self.profile_kernels(f"+step [net {name}:600 stream=1 {many} ] -step sync 300")
        self.show()
        self.assertIn(name, self.each("#kernels tr:not(.folded) th"))
        self.assertIn("more", self.text("#kernels summary"))
        self.assert_fits("kernels", "#stream-panel .area")

    def test_a_job(self) -> None:
        step = "job=4711 local=64 machine=node hosts=compute-rack07-n[01-40].cluster.example.org"
        runs = [f"{step} step=0 seconds=24 watts=150", f"{step} step=1 at=27 seconds=9 watts=70"]
        self.execute([BUILD / "tests/merge/make_job", "run.jtap", *runs])
        self.show()
        self.assert_fits("job", "#heat .cells")

    def test_a_log_and_the_green500(self) -> None:
        self.environment["TZ"] = "UTC"
        self.execute([BUILD / "tests/merge/make_job", "run.jtap", "hosts=a,b seconds=180"])
        readings = "".join(f"{BEGIN + second},9000\n" for second in range(-20, 200))
        (self.folder / "rack.csv").write_text("time,the_second_rack (W)\n" + readings)
        (self.folder / "HPL.out").write_text(hpl_text())
        self.jouletap("import", "rack.csv", "-o", "the-second-rack-in-the-hall.jtap")
        self.show("--with", "the-second-rack-in-the-hall.jtap", "--hpl", "HPL.out")
        self.assertTrue(self.text("#green500"))
        self.assert_fits("green500")

    def test_limits(self) -> None:
        self.record("capped_cpu", "--limit=cpu=60W", "--", "sleep", "0.3")
        self.show()
        self.assertIn("cpu/0=60W", self.text("main"))
        self.assert_fits("limits")

    def test_a_comparison(self) -> None:
        self.add_host()
        options = ["-r2", "-w0", "--repeat=1", "--html", "run.html", "--scan", "n", "1,2"]
        commands = [f": {{n}} '{TEST_ID}'", "sleep 0.01"]
        self.with_json("compare", *options, "--name", TEST_ID, "--name=setup", *commands)
        self.assert_fits("comparison", "#plots text")
