"""jouletap calibrate, and the use of its model. The fit itself is tested in ../calibrate."""

import statistics

from support import CommandTest
from test_reports import MANUAL, keys_in


class CalibrateTest(CommandTest):
    def test_a_model_goes_from_a_machine_with_a_sensor_to_one_without(self):
        for step in "60ms", "1s":  # on a busy machine, short steps may rightly be refused as vague
            options = ["-o", "node.model", "--json", "result.json", "--duration", step]
            result = self.simulate("calibration_stand", self.program, "calibrate", *options)
            if result.returncode == 0:
                break
        self.assertEqual(result.returncode, 0, result.stderr)
        calibration = self.load()
        loads = calibration["loads"]
        self.assertEqual(sum(load["held_out"] for load in loads), 11)
        misses = [
            abs(load["watts"] - 50 - 150 * load["utilisation"]) - min(load["plus_minus"], 10)
            for load in loads
        ]
        self.assertLess(statistics.median(misses), 0.5)  # a tick of utilisation is 0.1 W
        self.assertGreater(calibration["bound"], calibration["worst_error"])
        self.assertIn(f"{100 * calibration['worst_error']:.1f} % at worst", result.stdout)
        manual = MANUAL.read_text(encoding="utf-8")
        self.assertEqual({key for key in keys_in(calibration) if f"`{key}`" not in manual}, set())

        self.add_host()
        cpu = "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nflags\t: hypervisor\n"
        self.write("proc/cpuinfo", f"processor\t: 0\n{cpu}\n")
        self.environment["JOULETAP_MODEL"] = "node.model"
        result, run = self.with_json("run", "sleep", "0.1")
        self.assertIn(
            "on another basis than the node (cpu), scaled from 256 threads", result.stderr
        )
        self.assertIn("estimated", run["total"]["flags"])
        # Its /proc/stat stands still, so its one CPU is taken to be running the meter.
        self.assertAlmostEqual(
            run["total"]["watts"], calibration["curve_watts"][-1] / 256, delta=0.01
        )

    def test_a_model_that_is_not_there_is_named_in_the_result(self):
        self.add_host()
        self.environment["JOULETAP_MODEL"] = "absent.model"
        result, run = self.with_json("run", "true")
        for text in result.stderr, run["model"]:
            self.assertIn("NOT the model absent.model, which cannot be read", text)

    def test_a_refusal_leaves_the_old_model(self):
        model = self.folder / "node.model"
        model.write_text("kept")
        command = ["calibrate", "--force", "-o", model]
        self.assert_refused(self.jouletap(*command), 1, "nothing to calibrate against")
        self.add_host()
        self.assert_refused(self.jouletap(*command), 1, "against itself")
        self.assert_refused(self.jouletap(*command, "--duration", "1ms"), 2, "--duration", "50ms")
        self.assert_refused(self.jouletap(*command, "--json", model), 2, "cannot both go")
        self.assert_refused(self.jouletap("calibrate"), 2, "-o FILE")
        self.assert_refused(self.jouletap("calibrate", "-o", "no/such"), 1, "no/such")
        self.assertEqual(model.read_text(), "kept")
