"""jouletap's events in PAPI, and PAPI's in jouletap. ../rigs/papi.sh adds MPI and the service."""

from __future__ import annotations

import os
import time
from pathlib import Path

from hosts import Host
from papi_support import ENOEVNT, ESYS, LIBRARY, OK, PapiTest, Readers, Window, program
from support import BUILD, JOULETAP, Json, by_name, python, wait_for


class EventsTest(PapiTest):
    def host(self) -> Host:
        if os.geteuid() != 0:
            self.skipTest("needs root")
        return Host(self, "n1", "two_sockets")

    def test_threads_count_the_node_once_and_their_own_work(self) -> None:
        host = self.host()
        events = ("cpu.energy_uj", "cpu.energy_uj.once", "thread.schedstat.run_ns")
        readers = Readers(self, [*host.enter, *program(*events, threads=4)], 4)
        window = Window(readers, lambda: host.joules("cpu0", "cpu1"))
        time.sleep(0.2)
        plain, once, work = zip(*window.read())
        for microjoules in (*plain, sum(once)):
            window.assert_true(microjoules)
        self.assertEqual(once.count(0), 3)
        self.assertGreater(max(work), min(work) + 10e6)

    def test_each_job_has_its_own_reader_and_a_killed_one_frees_its_lock(self) -> None:
        host = self.host()

        def rank(job: int) -> Readers:
            slurm = [f"SLURM_JOB_ID={job}", "SLURM_STEP_ID=0", "SLURM_PROCID=0"]
            slurm.append(f"SLURMD_NODENAME={self.folder.name}")
            readers = Readers(self, [*host.enter, *slurm, *program("total.energy_uj.once")])
            readers.values()
            return readers

        first, second, other_job = rank(1), rank(1), rank(2)
        elected = [readers.values()[0][0] > 0 for readers in (first, second, other_job)]
        self.assertEqual(elected, [True, False, True])
        first.kill()
        self.assertGreater(rank(1).values()[0][0], 0)

    def assert_laps_add_up(self, enter: list[str], *habits: str) -> None:
        """Side by side, so that they are preempted too. The machine draws 220 W."""
        command = [*enter, f"LD_PRELOAD={LIBRARY}", BUILD / "tests/tools/papi_habit"]
        event = "sde:::jouletap::total.energy_uj"
        processes = {habit: self.start([*command, *habit.split(), event]) for habit in habits}
        for habit, process in processes.items():
            with self.subTest(habit):
                result = self.finish(process)
                self.assertEqual(result.returncode, 0, result.stderr)
                microjoules, least, most = map(float, result.stdout.split())
                self.assertGreater(microjoules / 1e6, 0.99 * 220 * least)
                self.assertLess(microjoules / 1e6, 1.01 * 220 * most)

    def test_laps_add_up_at_any_pace(self) -> None:
        self.assert_laps_add_up(self.host().enter, "reset 20 0 1", "accum 0 0 1", "stop 3000 0 1")

    def test_laps_add_up_through_the_service(self) -> None:
        host = self.host()
        service = self.start([*host.enter, JOULETAP, "serve"])
        wait_for(Path(host.files, "run/jouletap/live").exists)
        time.sleep(0.3)  # until it has seen the power
        enter = [*host.enter, "JOULETAP_SOURCES=live"]
        self.assert_laps_add_up(enter, "reset 20 0 1", "accum 0 0 1", "stop 20 0 1")
        self.assert_laps_add_up(enter, "reset 3000 0 1", "stop 40 60 1", "reset 70 30 1")
        self.assert_laps_add_up(
            enter, "stop 200 5000 100", "reset 200 5000 100", "stop 500 9000 60"
        )
        service.terminate()
        self.finish(service)

    def test_a_silent_sensor_is_an_error(self) -> None:
        self.add_zone()
        counter = self.add_zone("intel-rapl:0:0", "core")  # may stand still, and be believed
        running, late = (Readers(self, program("cpu.0.cores.energy_uj")) for _ in range(2))
        running.values()
        running.values()
        counter.write_text("")
        self.assertEqual(running.step()[0][0], ESYS)
        self.assertEqual(late.step()[0][0], ESYS)

    def test_a_part_does_not_pass_for_the_total(self) -> None:
        self.add_zone()
        self.add_zone("intel-rapl:1", "package-1").unlink()
        self.assertEqual(Readers(self, program("total.energy_uj")).added[0][0], ENOEVNT)
        self.assertEqual(Readers(self, program("total.partial_energy_uj")).added[0][0], OK)
        for name in "1", "end":
            (self.folder / name).touch()
        self.assertIn("total.partial_energy_uj", self.execute(program("total.energy_uj")).stderr)
        self.assertEqual(self.execute(program("cpu.0.energy_uj")).stderr, "")

    def test_an_estimate_has_only_names_of_its_own(self) -> None:
        self.add_host()
        self.assertEqual(Readers(self, program("total.energy_uj")).added[0][0], ENOEVNT)
        self.assertEqual(Readers(self, program("total.estimated_energy_uj")).added[0][0], OK)

    def test_papi_native_avail_lists_the_events(self) -> None:
        if "-fsanitize" in (BUILD / "compile_commands.json").read_text():
            self.skipTest("a sanitized library cannot be loaded into PAPI's tools")
        self.add_zone()
        result = self.execute(["papi_native_avail", "-sde", LIBRARY, "-i", "jouletap::cpu"])
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("sde:::jouletap::cpu.0.energy_uj.once", result.stdout)

    def test_doctor_checks_the_version(self) -> None:
        found = self.with_json("doctor")[1]["papi"]
        self.assertIsNone(found["reason"])
        old = self.folder / "libpapi.so.6.0.0"
        old.write_bytes(Path(found["library"]).read_bytes())
        (self.folder / "libpapi.so").symlink_to(old)
        self.environment["LD_LIBRARY_PATH"] = str(self.folder)
        result, document = self.with_json("doctor", "--all")
        self.assertEqual(document["papi"]["version"], "6.0")
        self.assertIn("need PAPI 7", result.stdout)


class SourceTest(PapiTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment["JOULETAP_MODULE_PATH"] = str(BUILD)

    def source(self, url: str) -> Json:
        return by_name(self.with_json("doctor", "--source", url)[1]["sources"])["papi"]

    def need_perf(self) -> None:
        if "no default PMU" in self.execute(["papi_component_avail"]).stdout:
            self.skipTest("this PAPI does not know the CPU")
        result = self.execute(["papi_command_line", "perf::TASK-CLOCK"])
        if "Successfully added" not in result.stdout:
            self.skipTest("needs perf_event_open")
        self.environment["LD_PRELOAD"] = str(BUILD / "tests/tools/libpapi_pmu.so")

    def test_events_count_for_the_command_and_its_children(self) -> None:
        self.need_perf()
        touch = python("bytearray(b'x') * 40_000_000")
        usage = python(
            "import os, sys; print(os.wait4(os.spawnv(1, sys.argv[1], sys.argv[1:]), 0)[2][6])"
        )
        sources = ["--source", "papi://perf::TASK-CLOCK", "--source", "papi://perf::MINOR-FAULTS"]
        result, document = self.with_json("run", *sources, "-e", "papi:*", "--", *usage, *touch)
        channels = by_name(document["channels"])
        self.assertGreater(channels["papi:perf::TASK-CLOCK"]["value"], 0)
        self.assertGreater(channels["papi:perf::MINOR-FAULTS"]["value"], int(result.stdout))

    def test_watts_as_a_double_are_integrated(self) -> None:
        self.need_perf()
        self.environment["LD_PRELOAD"] += f" {BUILD}/tests/tools/libpapi_emon.so"
        url = "papi://perf::TASK-CLOCK?unit=W&domain=node&period=500ms"
        _, document = self.with_json("list", "--source", url, "papi:*")
        channel = document["channels"][0]
        self.assertEqual((channel["value"], channel["domain"]), (62.5, "node"))
        self.assertEqual(by_name(document["domains"])["node"]["method"], "integrated")

    def test_what_cannot_be_read_says_why(self) -> None:
        for url, words in {
            "papi": "name an event",
            "papi://NO_SUCH_EVENT": "cannot find NO_SUCH_EVENT",
            "papi://sde:::jouletap::total.energy_uj": "jouletap's own event",
            "papi://PAPI_TOT_CYC?colour=red": "'colour' is none of",
        }.items():
            with self.subTest(url):
                source = self.source(url)
                self.assertEqual(source["state"], "off")
                self.assertIn(words, source["reason"])
