"""The HTML report in Chromium, on live runs of simulated machines."""

from __future__ import annotations

import itertools
import json
import re

from pages import FACTORS, SOLVER, TEST_ID, PageTest
from support import BUILD, Json, by_name, wait_for

HOSTILE = b"</script><!--<script><img src=x onerror=alert(1)>\"'&amp;{{data}}\xff\x1b"
HOSTILE_AS_TEXT = "</script><!--<script><img src=x onerror=alert(1)>\"'&amp;{{data}}\\xff\\x1b"
CONTROL = 2


class ReportTest(PageTest):
    def place(self, seconds: float) -> tuple[float, float]:
        """A point on the screen, in the power panel."""
        box = self.each("#chart", "e.getBoundingClientRect().toJSON()")[0]
        return box["x"] + self.browser.evaluate(f"xAt(plot, {seconds})"), box["y"] + 60

    def hover(self, seconds: float) -> dict[str, str]:
        self.browser.mouse("mouseMoved", self.place(seconds))
        return dict(self.each("#tooltip tr", "[e.cells[0].textContent, e.cells[1].textContent]"))

    def drawn_joules(self) -> float:
        """The area of the stack, read off the picture by the scale of its own power axis."""
        labels = [float(label) for label in self.each("#power-axis text")[:-1]]
        heights = self.each("#power-axis .grid", "e.getBBox().y")
        pixels = self.each(
            "#stack .area",
            """{ let inside = 0;
                 for (let x = plot.left + 1; x < plot.right; x += 4)
                     for (let y = plot.top + x % 7 / 7; y < plot.bottom; y++)
                         inside += 4 * e.isPointInFill(new DOMPoint(x, y));
                 return inside / (plot.right - plot.left); }""",
        )
        begin, end = self.view()
        return sum(pixels) * labels[-1] / (heights[0] - heights[-1]) * (end - begin)

    def assert_table(self, section: str, expected: dict[str, Json]) -> None:
        """Each row's figure is the JSON's, to its last digit, and its bound is no smaller."""
        prefix = re.findall(r"Energy \((\w?)J\)", self.text(f"{section} thead"))[0]
        rows = self.each(
            f"{section} tbody tr",
            """[e.cells[0].textContent,
                ...[...e.querySelectorAll("data")].map((d) => [d.textContent, d.value])]""",
        )
        self.assertEqual([row[0] for row in rows], list(expected))
        for name, (joules, exact), (bound, _), *_ in rows:
            shown = float(joules.lstrip("~")) * FACTORS[prefix]
            self.assertEqual(float(exact), expected[name]["joules"])
            self.assertGreaterEqual(
                float(bound) * FACTORS[prefix] * 1.000001, expected[name]["plus_minus"]
            )
            self.assertAlmostEqual(
                shown, expected[name]["joules"], delta=float(bound) * FACTORS[prefix]
            )

    def test_figures_and_picture_agree_with_the_json(self) -> None:
        self.record("two_sockets", "--interval", "10ms", "--", SOLVER, "--steps", "2")
        late = self.show()["seconds"] - 1.5  # counted from the end, since starting may be slow
        for window in ([], ["--from", str(late), "--to", str(late + 1)]):
            report = self.show(*window, picture="window" if window else "light")
            total, domains = report["total"], by_name(report["domains"])
            regions = {region["name"].split("/")[-1]: region for region in report["regions"]}
            self.assertEqual(
                [float(value) for value in self.each("#total data", "e.value")],
                [total["joules"], total["plus_minus"]],
            )
            self.assert_table("#domains", {"total": total, **domains})
            self.assert_table("#regions", {**regions, "outside regions": report["outside_regions"]})
            self.assertAlmostEqual(
                self.drawn_joules(), total["joules"], delta=0.03 * total["joules"]
            )
            self.assertAlmostEqual(self.view()[1] - self.view()[0], report["seconds"], places=6)
            self.assertIn("solve/sweep", self.text("#region-legend"))
        self.assertGreaterEqual(self.view()[0], late - 1e-6)

        self.show(picture="dark", dark=True)
        self.assertEqual(self.each("body", "getComputedStyle(e).color"), ["rgb(231, 234, 238)"])
        self.assertIn("J/step", self.text("#regions"))

    def test_zoom_and_hover(self) -> None:
        self.record("two_sockets", "--trace", "--", SOLVER, "--steps", "2")
        self.show()
        everything = self.view()
        calls = self.browser.evaluate("[...slicesIn(timeline.regions, everything)]")
        call = next(call for call in calls if call["lane"] == 1)
        self.assertEqual(len(calls), 8)

        self.browser.drag(self.place(call["from"] - 0.2), self.place(call["to"] + 0.2))
        self.assertAlmostEqual(self.view()[0], call["from"] - 0.2, delta=0.01)
        self.assertAlmostEqual(self.view()[1], call["to"] + 0.2, delta=0.01)
        self.assertIn("--from", self.text("#hint"))
        self.each("#lines button", "e.textContent === 'cpu/0/cores' && e.click()")
        tooltip = self.hover((call["from"] + call["to"]) / 2)
        self.keep("zoomed", "#timeline")
        self.assertAlmostEqual(float(tooltip["cpu/0"].removesuffix(" W")), 187.5, delta=60)
        self.assertLessEqual({"total", "cpu/0/cores", "solve", "solve/sweep"}, set(tooltip))

        begin, end = self.view()
        self.browser.press("+")
        self.assertAlmostEqual(self.view()[0], begin + (end - begin) / 4)
        self.browser.press("ArrowRight")
        self.assertAlmostEqual(self.view()[0], begin + (end - begin) * 0.35)
        self.browser.press("0")
        self.assertEqual(self.view(), everything)
        self.browser.mouse("mouseWheel", self.place(0), deltaX=0, deltaY=-300, modifiers=CONTROL)
        self.assertAlmostEqual(self.view()[1], everything[1] / 2, delta=0.01)
        self.each("#reset", "e.click()")
        self.assertEqual(self.view(), everything)
        self.assert_quiet()

    def test_hostile_names_stay_text(self) -> None:
        self.record("two_sockets", "--trace", "--", SOLVER, "--steps", "1", "--name", HOSTILE)
        self.show(picture="hostile")
        self.assertIn("</script><!--<script><img", self.text("h1"))
        self.assertIn(HOSTILE_AS_TEXT, self.each("#regions th"))
        call = self.browser.evaluate("slicesIn(timeline.regions, everything).next().value")
        self.assertIn(HOSTILE_AS_TEXT, self.hover((call["from"] + call["to"]) / 2))
        self.assertEqual(self.each("img, script", "e.tagName"), ["SCRIPT", "SCRIPT"])
        self.assert_quiet()

    def test_the_policy_stops_other_scripts(self) -> None:
        self.record("two_sockets", "--", "true")
        self.show()
        self.browser.evaluate("document.body.append(html('script', '', 'document.title = 1'))")
        self.assertEqual(self.text("title"), "true · jouletap")

    def test_an_estimate_is_unmistakable(self) -> None:
        self.record("vm", "--", SOLVER, "--steps", "2")
        self.show(picture="estimate")
        self.assertTrue(self.text("#total").startswith("~"))
        self.assertIn("NOT MEASURED", self.text("#estimate"))
        self.assertNotIn("Measured", self.text("#basis"))
        self.assertTrue(self.hover(1)["estimate"].startswith("~"))

    def test_a_gap_stays_empty(self) -> None:
        """The meter is stopped for a while, and misses power samples."""
        self.record(
            "jetson",
            "--",
            "sh",
            "-c",
            "sleep 1; kill -STOP $PPID; sleep 2; kill -CONT $PPID; sleep 1",
        )
        self.show(picture="gap")
        self.assertIn("gap", self.each("#caveats .flag"))
        self.assertIn("not measured", self.hover(2).values())
        self.assertNotIn("not measured", self.hover(self.view()[1] - 0.3).values())
        self.assertGreater(self.each("#chart .gap", "e.getBBox().width")[0], 300)

    def test_only_disjoint_domains_stack(self) -> None:
        gpus = [f"gpu/{number}" for number in range(8)]
        for machine, stack in {
            "eight_gpus": ["cpu/0", "cpu/1", "mem/0", "mem/1", *gpus],
            "cray_ex": ["cpu", "mem", *gpus[::2], "other"],
        }.items():
            with self.subTest(machine):
                self.record(machine, "--", SOLVER, "--steps", "2")
                joules = self.show(picture=machine)["total"]["joules"]
                self.assertEqual(self.browser.evaluate("stack.map(({name}) => name)"), stack)
                self.assertAlmostEqual(self.drawn_joules(), joules, delta=0.05 * joules)

    def test_a_job_has_a_heat_map(self) -> None:
        step = "job=4711 step=0 list=n[01-12] nodes=12 ranks=768 local=64 seconds=24 machine=node"
        runs = [
            f"{step} hosts=n[01-03,10] watts=150",
            f"{step} hosts=n[04,05,11] watts=162",
            f"{step} hosts=n06 watts=210",
            f"{step} hosts=n[08,09,12] watts=141",
            "job=4711 step=1 hosts=n[01-06] local=64 at=27 seconds=9 watts=70 machine=node",
        ]
        self.execute([BUILD / "tests/merge/make_job", "run.jtap", *runs])
        joules = self.show()["total"]["joules"]
        self.keep("job", down_to="#hint")
        self.assertAlmostEqual(self.drawn_joules(), joules, delta=0.05 * joules)
        self.assertIn("n07", self.text(".alarm"))
        hosts = self.each("#heat text")
        self.assertEqual((hosts, len(hosts)), (self.each("#nodes tbody th"), 11))
        for host, seconds, shown in (("n06", 1.5, "470 W"), ("n10", 30.5, "not measured")):
            box = self.each("#heat text", "e.getBoundingClientRect().toJSON()")[hosts.index(host)]
            self.browser.mouse("mouseMoved", (self.place(seconds)[0], box["y"] + 6))
            self.assertEqual(self.each("#tooltip table + table tr")[0], host + shown)
        hottest = self.each("#heat .cells", "[e.getBBox().y, e.getBBox().height]")[-1]
        self.assertEqual(hottest, [self.browser.evaluate("plot.bottom") + 14 + 5 * 22, 21])

    def test_the_chart_gives_joules_takes_keys_and_lets_the_page_scroll(self) -> None:
        self.record("two_sockets", "--interval", "10ms", "--", SOLVER, "--steps", "2")
        self.show()
        everything = self.view()
        self.browser.press("+")
        zoomed = self.view()
        self.assertAlmostEqual(zoomed[1] - zoomed[0], everything[1] / 2)
        joules = self.with_json("report", "run.jtap", *self.text("#hint code").split())[1]["total"]
        shown = float(self.each("#in-view data", "e.value")[0])
        self.assert_within("#in-view", joules["joules"])
        self.assertAlmostEqual(shown, joules["joules"], delta=joules["plus_minus"] + 0.01 * shown)

        for turn in (100, -100):
            self.browser.mouse("mouseWheel", self.place(zoomed[0]), deltaX=0, deltaY=turn)
            wait_for(lambda turn=turn: self.browser.evaluate("scrollY") == max(turn, 0))
            self.assertEqual(self.view(), zoomed)
        self.click("#reset")
        self.assertEqual((self.view(), self.text("#in-view")), (everything, ""))
        self.assertEqual(self.browser.evaluate("document.activeElement.id"), "reset")

    def test_a_long_job_of_one_node(self) -> None:
        run = "job=1 step=0 hosts=n1 local=8 seconds=36000 watts=100 machine=node"
        self.execute([BUILD / "tests/merge/make_job", "run.jtap", run])
        watts = self.show()["total"]["watts"]
        self.assertIn("n1 (8 ranks)", self.text("header"))
        self.assertIn("Time (h)", self.text("#time-axis"))
        self.browser.evaluate("setView(9 * 3600, 9 * 3600 + 600)")
        self.keep("hours", "#timeline")
        self.assertIn("9:04:00", self.each("#time-axis text"))
        self.assert_within("#in-view", 600 * watts, widest=0.25)
        self.assertIn(" in 10 min", self.text("#in-view"))
        self.assertRegex(self.text("#hint code"), r"--from 9\.0*h --to 9\.16\d*h")
        self.hover(9 * 3600 + 330.5)
        self.assertRegex(self.text("#tooltip p"), "^at 9 h 05 min [23]")

    def test_the_nodes_of_a_large_job_can_be_opened(self) -> None:
        run = "job=1 step=0 hosts=n[01-50] local=8 seconds=5 watts=100 machine=node"
        self.execute([BUILD / "tests/merge/make_job", "run.jtap", run])

        def rows() -> int:
            return sum(self.each("#nodes tbody tr", "e.getClientRects().length"))

        self.show()
        self.assertEqual((rows(), self.text("#nodes summary")[:7]), (20, "30 more"))
        self.click("#nodes summary")
        self.assertEqual(rows(), 50)
        self.show("--all")
        self.assertEqual(rows(), 50)

    def test_a_label_keeps_what_tells_names_apart_and_whole_letters(self) -> None:
        self.record("two_sockets", "--", "true")
        self.show()
        for name, pattern in {
            TEST_ID: r"….*cholesky-left]",
            "void ns::Solver<std::pair<int, int>, (Order)1>::setup(int) const": ".*<…>::setup",
            "void numerics::kernels::stage<86>()": "….*::stage<86>",
            "e\u0301" * 50: "(e\u0301)+…(e\u0301)+",
            "👩‍🔬" * 50: "(👩‍🔬)+…(👩‍🔬)+",
        }.items():
            label = self.browser.evaluate(f"fitted({json.dumps(name)}, 160, SLICE_FONT)")
            self.assertRegex(label, f"^{pattern}$")

    def test_a_machine_without_sensors(self) -> None:
        self.jouletap("run", "-o", "run.jtap", "--", "true")
        self.show(picture="nothing")
        self.assertEqual(self.text("#total"), "unknown")

    def test_no_text_of_a_comparisons_plots_is_printed_over_another(self) -> None:
        self.add_host()
        values = ",".join(f"{word}{n}" for n in range(6) for word in ("i", "WWWW", "漢字" * 30))
        options = ["-r2", "-w0", "--repeat=1", "--html", "run.html", "--scan", "n", values]
        self.with_json("compare", *options, "--name", HOSTILE, "--name=b", ": {n}", "sleep 0.01")
        for width in (390, 1280):
            self.browser.open(self.folder / "run.html", width)
            self.keep(f"compare-{width}", "#plots")
            self.assert_quiet()
            boxes = self.each("#plots text", "e.getBoundingClientRect().toJSON()")
            self.assertGreater(len(boxes), 25)
            for box in boxes:
                self.assertTrue(0 <= box["left"] < box["right"] <= width, box)
            for a, b in itertools.combinations(boxes, 2):
                across = min(a["right"], b["right"]) - max(a["left"], b["left"])
                down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
                self.assertLess(min(across, down), 1, (a, b))

    def test_each_stream_has_its_kernels(self) -> None:
        self.profile_kernels("+step [net hot_gemm:1200 norm:600 ] stream=1 BAD:300 -step sync 300")
        report = self.show(picture="kernels")
        self.assertCountEqual(self.each(".stream-label"), ["gpu/0 stream 7", "gpu/0 stream 8"])
        self.assertIn("hot_gemm", self.each("#stream-panel .slice-label"))
        self.assertIn("gpu/0 stream 7: hot_gemm", self.hover(0.9))
        names = self.each("#kernels tbody th")
        self.assertCountEqual(names, ["hot_gemm", "norm", "<img>\\xff", "while no kernel ran"])
        joules = float(self.each("#kernels data", "e.value")[0])
        self.assertAlmostEqual(joules, report["kernels"][0]["joules"], 3)
        self.assertIn("net", self.each("#ranges tbody th"))

    def test_too_many_kernels_are_drawn_as_shares(self) -> None:
        self.profile_kernels("x12 x500 hot_gemm:0.1 . x500 norm:0.05 . sync 60 .")
        self.show(picture="crowded-kernels", dark=True)
        self.assertEqual(self.each("#stream-panel .slice-label"), [])
        self.assertGreaterEqual(len(self.each("#stream-panel .area")), 2)
