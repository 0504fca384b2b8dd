"""What a training loop needs: readings in mid-run, laps, cost, the share and a job's total."""

import datetime
import json
import textwrap

import test_package
from support import BUILD
from truth import assert_draws, assert_inside, live_cap

DRAW = """
def draw(watts):
    with open(f"{os.environ['JOULETAP_SYSROOT']}/watts/cpu0", "r+") as file:
        file.write(f"{watts:.1f}")

def figure(energy, seconds):
    return {"joules": energy.joules, "plus_minus": energy.plus_minus, "seconds": seconds}
"""


class LoopTest(test_package.PackageTest):
    def shown_by(self, code, machine=None):
        return super().shown_by(DRAW + textwrap.dedent(code), machine)

    def use_gpus(self):
        fakes = BUILD / "tests/gpu/fakes"
        if not (fakes / "libnvidia-ml.so.1").exists():
            self.skipTest("needs a build with dlopen")
        self.environment["LD_LIBRARY_PATH"] = str(fakes)


class MidRun(LoopTest):
    def test_readings_are_up_to_date_and_leave_the_result_as_its_recording_has_it(self):
        shown = self.shown_by(
            """
            m = jouletap.measure(output="run.jtap").start()
            steps = []
            for step in range(3):
                draw(300)
                with jouletap.region("step"):
                    time.sleep(0.25)
                    jouletap.work(5, "token")
                region, document = m.regions["step"], m.json
                draw(100)
                steps.append({**figure(region, region.seconds), "calls": region.calls,
                              "work": region.work, "socket": region.domains["cpu/1"].joules,
                              "memory": document["domains"][-1], "so_far": document["seconds"]})
                time.sleep(0.1)
            with jouletap.region("open"):
                time.sleep(0.05)
                seconds, text = m.regions["open"].seconds, str(m)
            m.stop()
            show(steps=steps, open=seconds, text=text, warnings=m.warnings,
                 regions=[one.json["regions"] for one in (m, jouletap.load("run.jtap"))])
            """,
            "two_sockets",
        )
        for calls, step in enumerate(shown["steps"], 1):
            self.assertEqual((step["calls"], step["work"]), (calls, 5 * calls))
            self.assertGreaterEqual(step["seconds"], 0.25 * calls)
            assert_draws(step, 420, step["seconds"])
            self.assertAlmostEqual(step["socket"] / step["seconds"], 100, delta=10)
            assert_draws(step["memory"], 10, step["so_far"])
        self.assertGreaterEqual(shown["open"], 0.05)
        self.assertRegex(shown["text"], r"\n  step +3 ")
        self.assertEqual(shown["warnings"], [])
        self.assertEqual(*shown["regions"])

    def test_a_region_holds_the_truth_before_its_gpus_have_told_of_it(self):
        self.use_gpus()
        shown = self.shown_by(
            """
            with jouletap.measure() as m:
                time.sleep(0.3)
                with jouletap.region("step"):
                    time.sleep(1)
                step = m.regions["step"]
            show(**figure(step.domains["gpu/3"], step.seconds))
            """,
            "eight_gpus",
        )
        assert_draws(shown, 330, shown["seconds"])

    def test_laps_follow_the_load_and_add_up(self):
        shown = self.shown_by(
            """
            import pickle

            with jouletap.measure(price="0.5EUR") as m:
                for watts in 100, 300, 200:
                    draw(watts)
                    time.sleep(0.3)
                    m.lap(f"at {watts}", work=watts, unit="token")
                hidden = m.lap(keep=False)
                after = m.total.joules
            laps = pickle.loads(pickle.dumps(m)).laps
            show(laps=[{**figure(lap.domains["cpu/1"], lap.seconds), "name": lap.name,
                        "flat": lap.to_dict(), "per_unit": lap.joules_per_unit} for lap in laps],
                 sum=sum(lap.total.joules for lap in [*laps, hidden]), after=after,
                 rest=m.seconds - sum(lap.seconds for lap in [*laps, hidden]))
            """,
            "two_sockets",
        )
        self.assertEqual([lap["name"] for lap in shown["laps"]], ["at 100", "at 300", "at 200"])
        for lap, watts in zip(shown["laps"], (100, 300, 200)):
            flat = lap["flat"]
            assert_draws(lap, 100, lap["seconds"])
            self.assertAlmostEqual(flat["total/watts"], watts + 120, delta=25)
            self.assertAlmostEqual(lap["per_unit"], flat["total/joules"] / watts)
            self.assertAlmostEqual(flat["total/joules_per_unit"], lap["per_unit"])
            self.assertAlmostEqual(flat["cost/money"] * 3.6e6, flat["total/joules"] / 2)
        self.assertAlmostEqual(shown["sum"], shown["after"], delta=320 * shown["rest"] + 1)

    def test_laps_that_are_shorter_than_an_update_say_so_and_hold_the_truth(self):
        self.use_gpus()
        shown = self.shown_by(
            """
            with jouletap.measure() as m:
                for _ in range(50):
                    time.sleep(0.02)
                    m.lap()
            whole = [lap for lap in m.laps if "partial" not in lap.total.flags]
            show(laps=[figure(lap.domains["gpu/0"], lap.seconds) for lap in whole],
                 flags=m.laps[0].total.flags)
            """,
            "eight_gpus",
        )
        self.assertGreaterEqual(len(shown["laps"]), 35)  # all but those before the first update
        for lap in shown["laps"]:
            assert_draws(lap, 300, lap["seconds"])
        joules, seconds = (sum(lap[key] for lap in shown["laps"]) for key in ("joules", "seconds"))
        self.assertAlmostEqual(joules, 300 * seconds, delta=live_cap(300, seconds))
        self.assertIn("coarse", shown["flags"])

    def test_the_dictionary_has_only_finite_numbers_and_tells_of_an_estimate(self):
        shown = self.shown_by("""
            with jouletap.measure(grid=400) as m, jouletap.region("a"), jouletap.region("b"):
                time.sleep(0.05)
                early = m.to_dict("energy/")
            json.dumps([early, m.to_dict()], allow_nan=False)
            show(early=early, late=m.to_dict(), joules=m.total.joules)
            """)
        late = shown["late"]
        self.assertEqual({type(value) for value in late.values()}, {float})
        self.assertEqual((late["total/joules"], late["total/estimated"]), (shown["joules"], 1))
        for key in "seconds", "domains/estimate/watts", "regions/a/b/calls", "cost/gco2e":
            self.assertGreater(late[key], 0)
            self.assertIn(f"energy/{key}", shown["early"])
        self.assertNotIn("cost/money", late)

    def test_threads_read_while_another_stops_and_a_forked_child_is_refused(self):
        shown = self.shown_by("""
            m, readings = jouletap.measure().start(), []

            def read():
                for _ in range(300):
                    readings.append(m.to_dict()["seconds"])

            if os.fork() == 0:
                try:
                    m.total
                except RuntimeError as error:
                    os._exit(7 if "process that started" in str(error) else 1)
            status = os.waitstatus_to_exitcode(os.wait()[1])
            threads = [threading.Thread(target=read) for _ in range(3)]
            [thread.start() for thread in threads]
            m.stop()
            [thread.join() for thread in threads]
            show(status=status, count=len(readings), latest=max(readings), seconds=m.seconds)
            """)
        self.assertEqual((shown["status"], shown["count"]), (7, 900))
        self.assertLessEqual(shown["latest"], shown["seconds"])

    def test_a_signal_handler_may_stop_it_in_the_middle_of_a_reading(self):
        shown = self.shown_by("""
            import signal

            def preempt(frame, event, function):
                if event == "c_call" and function.__name__ in ("so_far", "term"):
                    sys.setprofile(None)
                    signal.raise_signal(signal.SIGTERM)

            signal.signal(signal.SIGTERM, lambda *_: m.stop())
            m = jouletap.measure().start()
            sys.setprofile(preempt)
            seconds = [m.seconds, m.seconds]
            m = jouletap.measure().start()
            sys.setprofile(preempt)
            try:
                m.lap()
            except RuntimeError as error:
                show(seconds=seconds, refusal=str(error))
            """)
        self.assertEqual(*shown["seconds"])
        self.assertIn("has been stopped", shown["refusal"])

    def test_a_recording_is_whole_without_a_stop_and_other_measurements_just_go(self):
        shown = self.shown_by("""
            threads = len(os.listdir("/proc/self/task"))
            jouletap.measure().start()
            left = len(os.listdir("/proc/self/task")) - threads
            show(left=left, announced="JOULETAP_SEGMENT" in os.environ)
            jouletap.measure(output="run.jtap").start()
            time.sleep(0.1)
            """)
        self.assertEqual(shown, {"left": 0, "announced": False})
        report = json.loads(self.jouletap("report", "--json", "-", "run.jtap").stdout)
        self.assertGreaterEqual(report["seconds"], 0.1)
        self.assertNotIn("excerpt", report)

    def test_importing_loads_no_framework(self):
        for name in "torch", "transformers", "lightning", "pytorch_lightning", "numpy":
            (self.folder / f"{name}.py").write_text("raise SystemExit(__name__)")
        shown = self.shown_by("show(seconds=jouletap.measure().start().job().seconds)")
        self.assertGreater(shown["seconds"], 0)


class CostAndShare(LoopTest):
    def test_cost_is_what_report_makes_of_the_recording(self):
        shown = self.shown_by(
            """
            with jouletap.measure(output="run.jtap", price="80EUR/MWh", grid=350, pue=1.5) as m:
                time.sleep(0.2)
            show(cost=vars(m.cost), joules=m.total.joules, json=m.json["cost"], text=str(m),
                 none=jouletap.measure().start().cost, html=m._repr_html_())
            """,
            "two_sockets",
        )
        cost, kwh = shown["cost"], 1.5 * shown["joules"] / 3.6e6
        for key, factor in ("kwh", 1), ("money", 0.08), ("gco2e", 350):
            self.assertAlmostEqual(cost[key] / kwh, factor)
        self.assertEqual((cost["currency"], cost["flags"], shown["none"]), ("EUR", [], None))
        self.assertIn("350 gCO2e/kWh, PUE 1.5", shown["text"])
        self.assertRegex(shown["html"], "Cost: .* kWh, .* EUR, .* gCO2e")
        rates = "--price", "80EUR/MWh", "--grid", "350", "--pue", "1.5"
        report = json.loads(self.jouletap("report", "--json", "-", *rates, "run.jtap").stdout)
        self.assertEqual(shown["json"], report["cost"])

    def test_a_series_weighs_each_row_by_its_energy_and_in_mid_run_its_bound_holds(self):
        long_ago = datetime.datetime(2020, 1, 1).isoformat()
        (self.folder / "old.csv").write_text(
            f"time,gCO2e/kWh\n{long_ago},1\n{long_ago[:-4]}5:00,2\n"
        )
        shown = self.shown_by(
            """
            import pathlib

            change = int(time.time()) + 2
            grid = pathlib.Path("grid.csv")
            grid.write_text(f"time,gCO2e/kWh\\n{change - 60},100\\n{change},900\\n")
            time.sleep(change - 1 - time.time())
            with jouletap.measure(grid=grid) as m:
                before = -truth()
                time.sleep(change - time.time())
                before += truth()
                draw(400)
                after = -truth()
                time.sleep(1)
                after += truth()
                early = m.cost
            show(truth=(100 * before + 900 * after) / (before + after),
                 found=m.cost.gco2e / m.cost.kwh,
                 early=[early.gco2e / early.kwh, early.gco2e_plus_minus / early.kwh],
                 old=jouletap.measure(grid="old.csv").start().to_dict())
            """,
            "two_sockets",
        )
        # By time alone it would be 500, and the truth is 660.
        self.assertAlmostEqual(shown["found"], shown["truth"], delta=50)
        self.assertAlmostEqual(shown["early"][0], shown["truth"], delta=min(shown["early"][1], 250))
        self.assertEqual(shown["old"]["cost/uncovered"], 1)
        self.assertNotIn("cost/gco2e", shown["old"])

    def test_the_share_follows_the_cpu_time_of_the_process_and_its_children(self):
        shown = self.shown_by(
            """
            import subprocess

            BURN = "import time\\nwhile time.process_time() < 0.3: pass"
            with jouletap.measure(idle=50) as m:
                before = sum(os.times()[:4])
                subprocess.run([sys.executable, "-S", "-c", BURN])
                while m.share is None:
                    time.sleep(0.05)
                early = m.json
                used = sum(os.times()[:4]) - before
            show(share=vars(m.share), used=used, seconds=m.seconds, early=early)
            """,
            "services",
        )
        share, early = shown["share"], shown["early"]
        self.assertAlmostEqual(share["cpu_seconds"], shown["used"], delta=0.05)
        # The machine draws 150 W above idle for three busy CPUs.
        self.assertAlmostEqual(share["joules"], 50 * shown["used"], delta=5)
        self.assertAlmostEqual(share["idle_joules"] / shown["seconds"], 50, delta=3)
        parts = sum(early["share"][key] for key in ("joules", "idle_joules", "others_joules"))
        self.assertAlmostEqual(parts, early["total"]["joules"])


class Jobs(LoopTest):
    def test_each_machine_and_each_gpu_counts_once(self):
        self.use_gpus()
        shown = self.shown_by(
            """
            def rank(gpus, machine):
                os.environ["CUDA_VISIBLE_DEVICES"] = gpus
                with open(f"{kernel}/boot_id", "w") as file:
                    file.write(machine)
                return jouletap.measure(grid=100).start()

            kernel = f"{os.environ['JOULETAP_SYSROOT']}/proc/sys/kernel/random"
            os.makedirs(kernel, exist_ok=True)
            ranks = [rank(*place) for place in [("0,1", "a"), ("7", "b"), ("1,2", "a"), ("2", "a")]]
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
            [m.lap() for m in ranks]
            time.sleep(1.5)
            laps, sent = [m.lap(work=10) for m in ranks], []
            for lap in laps:
                lap.job(lambda value: sent.append(value) or [value])
            job = laps[0].job(lambda _: sent)
            show(total=figure(job.total, job.seconds), gpus=figure(job.domains["gpu"], job.seconds),
                 names=[name for name in job.domains if name.startswith("gpu/")], work=job.work,
                 ranks=[node["ranks"] for node in job.json["nodes"]], flat=job.to_dict())
            """,
            "eight_gpus",
        )
        gpu_watts, seconds = 300 + 310 + 320 + 370, shown["total"]["seconds"]
        watts = 2 * 440 + gpu_watts
        assert_inside(shown["total"], watts * seconds, live_cap(watts, seconds) / 2)
        assert_draws(shown["gpus"], gpu_watts, seconds)
        self.assertEqual(shown["names"], ["gpu/0", "gpu/1", "gpu/2", "gpu/7"])
        self.assertEqual((shown["work"], sorted(shown["ranks"])), (40, [1, 3]))
        self.assertAlmostEqual(shown["flat"]["cost/gco2e"] * 36e3, shown["total"]["joules"])

    def test_a_rank_says_that_its_node_is_shared_and_gives_no_job_total_alone(self):
        torchrun = {"RANK": "1", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
        self.environment.update(torchrun, TORCHELASTIC_RUN_ID="none", GROUP_WORLD_SIZE="1")
        shown = self.shown_by("""
            with jouletap.measure() as m:
                lap = m.lap()
            try:
                m.job()
            except RuntimeError as error:
                refusal = str(error)
            job = m.job(lambda value: [value, value])
            show(flags=["shared" in one.total.flags for one in (m, lap, job)], refusal=refusal,
                 warnings=m.warnings, ratio=job.total.joules / m.total.joules)
            """)
        self.assertEqual(shown["flags"], [True, True, False])
        self.assertIn("torch.distributed", shown["refusal"])
        self.assertIn("job() counts each node once", shown["warnings"][0])
        self.assertAlmostEqual(shown["ratio"], 1)
