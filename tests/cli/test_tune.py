"""`jouletap tune`, setting the limits of a live simulated machine. Its logic is in ../tune."""

from __future__ import annotations

import shlex
import shutil
import signal
import unittest
import xml.etree.ElementTree as ET

from support import BUILD, CommandTest, Json, Result, Word, parse_json

WORK = str(BUILD / "tests/sim/work")
FAKES = BUILD / "tests/gpu/fakes"
CAP = "sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw"
CLOCK = "sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq"
FOUND = ["150000000", "3000000"]
# Nothing here is clocked, so the lowest limit is the best, by far more than a busy machine's noise.
CPU_JOB = [WORK, "0.1", "0", "0"]
QUICK = ["--warmup=0", "--repeat=1", "--max-slowdown=100%"]


def kinds_of(document: Json) -> list[str]:
    return [warning["kind"] for warning in document["warnings"]]


class Live(CommandTest):
    def tune(self, machine: str, *arguments: Word, files: tuple[str, ...] = (CAP, CLOCK)) -> Result:
        """Afterwards, self.left has what those files say."""
        script = (
            '"$@"; status=$?; '
            f'for file in {" ".join(files)}; do cat "$JOULETAP_SYSROOT/$file"; echo; done >left; '
            "exit $status"
        )
        command = [self.program, "tune", "--json=result.json", *QUICK, *arguments]
        result = self.simulate(machine, "sh", "-c", script, "sh", *command)
        self.left = (self.folder / "left").read_text().split()
        return result

    def test_the_verdict_is_true_and_its_line_can_be_pasted(self) -> None:
        result = self.tune("capped_cpu", "--control=cpu-clock", "--svg=plot.svg", *CPU_JOB)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.left, FOUND)
        best = self.load()["best"]
        (found,) = best["limits"]
        self.assertEqual((found["name"], found["unit"]), ("cpu-clock", "Hz"))
        limit, clock = f"cpu-clock={found['value'] / 1e9:g}GHz", found["value"] / 3e9
        self.assertLess(clock, 0.6)
        truth = 1 - (50 + 110 * clock**3) / 160
        self.assertAlmostEqual(best["saving"], truth, delta=0.12)
        self.assertLess(best["saving_plus_minus"], best["saving"])
        self.assertLess(abs(best["slowdown"]), 0.5)

        verdict, line = result.stdout.splitlines()[-2:]
        self.assertIn(f"{limit} uses {100 * best['saving']:.1f} % ±", verdict)
        self.assertEqual(line.strip(), best["command"])
        words = shlex.split(line)
        self.assertEqual(words, ["jouletap", "run", "--limit", limit, "--", *CPU_JOB])
        _, run = self.with_json(*words[1:], machine="capped_cpu")
        self.assertLess(run["total"]["watts"], 52 + 110 * clock**3)

        texts = "".join(ET.parse(self.folder / "plot.svg").getroot().itertext())
        for text in limit, "default", "Time", "Energy", "100 % slower":
            self.assertIn(text, texts)

    def use_nvml(self) -> None:
        if not FAKES.is_dir():
            self.skipTest("built without dlopen")
        self.environment["LD_LIBRARY_PATH"] = str(FAKES)

    def test_a_gpus_clock_is_locked_only_when_named(self) -> None:
        self.use_nvml()
        lock = "nvml/0/locked_clock"
        job = ["sh", "-c", f'sleep 0.2; ! grep -qs "[1-9]" "$JOULETAP_SYSROOT/{lock}"']
        result = self.tune("capped_gpu", "--budget=6s", *job, files=(lock,))
        self.assertEqual((result.returncode, self.left), (0, []), result.stderr)
        result = self.tune("capped_gpu", "--control=gpu-clock", *job, files=(lock,))
        self.assertRegex(result.stderr, r"status 1 under gpu-clock=\d+MHz")
        self.assertEqual(self.left, ["0"])

    def test_a_gpu_is_tuned_through_its_library(self) -> None:
        self.use_nvml()
        job = [WORK, "0", "0.5", "0"]
        result = self.tune("capped_gpu", "--control=gpu", *job, files=("nvml/0/limit",))
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.left, ["300000"])
        best = self.load()["best"]
        (watts,) = (limit["value"] for limit in best["limits"])
        self.assertLessEqual(watts, 140)
        # Of the GPU's energy alone it would be 0.17 more.
        self.assertAlmostEqual(best["saving"], (290 - watts) / 400, delta=0.1)

    def test_a_limit_that_only_slows_is_no_saving(self) -> None:
        job = ["sh", "-c", f'sleep 0.05; grep -qx 3000000 "$JOULETAP_SYSROOT/{CLOCK}" || sleep 0.2']
        result = self.tune("capped_cpu", "--control=cpu-clock", *job)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("No saving", result.stdout.splitlines()[-1])
        best = self.load()["best"]
        self.assertEqual((best["limits"], best["saving"], best["slowdown"]), ([], 0, 0))
        self.assertIsNone(best["command"])

    def test_a_cap_that_is_ignored_is_a_warning(self) -> None:
        result = self.tune("capped_deaf", "--control=cpu", "--budget=8s", WORK, "0.5", "0")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("disobeyed", kinds_of(self.load()))

    def test_too_small_a_budget_is_not_called_no_saving(self) -> None:
        result = self.tune("capped_cpu", "--budget=200ms", *CPU_JOB)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("Undecided", result.stdout.splitlines()[-1])
        self.assertEqual(self.load()["stopped"], "budget")
        self.assertIn("budget", kinds_of(self.load()))

    def under_a_cap(self, line: str) -> list[str]:
        """A command that runs the line only then."""
        capped = f'grep -qx {FOUND[0]} "$JOULETAP_SYSROOT/{CAP}"'
        return ["sh", "-c", f"sleep 0.02; {capped} || {{ {line}; }}"]

    def test_a_failure_names_the_limit_and_shows_the_output(self) -> None:
        result = self.tune("capped_cpu", *self.under_a_cap("echo timed out; exit 3"))
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, r"status 3 under cpu=\d+W\n(.*\n)*  timed out\n")
        self.assertEqual(self.left, FOUND)
        self.assertEqual(self.load()["stopped"], "failed")

    def test_a_signal_gives_the_result_so_far(self) -> None:
        result = self.tune("capped_cpu", *self.under_a_cap("kill $PPID; exec sleep 60"))
        self.assertEqual(result.returncode, 128 + signal.SIGTERM)
        self.assertEqual(self.left, FOUND)
        self.assertEqual(self.load()["stopped"], "interrupted")
        self.assertIn("Undecided", result.stdout)

    def test_json_on_standard_output_is_alone(self) -> None:
        result = self.tune("capped_cpu", "--json=-", "--budget=1ms", "echo", "noise")
        self.assertEqual(parse_json(result.stdout)["default"]["command"], "echo noise")


class Refusals(CommandTest):
    def refused(self, *arguments: str, saying: str) -> None:
        self.assert_refused(self.jouletap("tune", *arguments, "touch", "ran"), 125, saying)
        self.assertFalse((self.folder / "ran").exists())

    def add_clock(self) -> None:
        policy = CLOCK.rpartition("/")[0]
        self.write(f"{policy}/affected_cpus", "0\n")
        for name in "cpuinfo", "scaling":
            self.write(f"{policy}/{name}_min_freq", "1000000\n")
            self.write(f"{policy}/{name}_max_freq", "3000000\n")

    def test_arguments(self) -> None:
        self.assert_refused(self.jouletap("tune"), 125, "needs a command")
        self.refused("--max-slowdown=0.05", saying="such as '5%'")
        self.refused("--goal=time", saying="neither 'energy' nor 'edp'")
        self.refused("--budget=10", saying="--budget")
        self.refused("--budget=0s", saying="--budget")
        self.refused("--control=fan", saying="--control 'fan'")

    def test_no_sensor(self) -> None:
        self.add_clock()
        self.refused(saying="jouletap doctor")

    def test_only_an_estimate(self) -> None:
        self.add_host()
        self.add_clock()
        self.refused(saying="the estimate does not see limits")

    def test_nothing_to_set(self) -> None:
        self.add_zone()
        self.refused(saying="nothing to tune")
        self.add_clock()
        self.refused("--control=gpu", saying="gpu: no device of this job has it")

    def test_no_right_to_set_it(self) -> None:
        self.add_zone()
        self.add_clock()
        (self.sysroot / CLOCK).chmod(0o444)
        self.become_ordinary_user()
        shutil.copy(BUILD / "jouletap-guardian", self.folder)
        self.refused(saying="cpu-clock: ")


if __name__ == "__main__":
    unittest.main()
