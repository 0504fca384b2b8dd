"""Meters that are slow, busy, late or in step with the load."""

import time

import test_redfish
from metering import PASSWORD, QUICK
from redfish_server import CHASSIS, ROOT, Bmc, link, machine, power
from support import wait_for
from truth import assert_inside

SENSOR = f"{CHASSIS}/Sensors/TotalPower"
FULL = {
    "error": {"@Message.ExtendedInfo": [{"MessageId": "Base.1.4.CreateLimitReachedForResource"}]}
}


class PaceTest(test_redfish.RedfishTest):
    def measure(self, bmc, options, samples):
        run = self.begin(bmc.url(options))
        self.await_samples(bmc, samples)
        return self.end(run)["node"]

    def test_a_busy_login_is_tried_again_before_the_command_starts(self):
        for excuse in (503, {}), (400, FULL):
            with self.subTest(excuse):
                bmc = Bmc(machine(Power=power(200)), PASSWORD)
                bmc.excuses = [excuse]
                self.assert_steady(self.measure(bmc, "timeout=30s", 1), 200, gap=False)
                self.assertEqual((bmc.count("POST"), bmc.sessions), (2, {}))

    def test_a_meter_is_asked_once_more_when_the_command_ends(self):
        bmc = Bmc(machine(Power=power(200)), PASSWORD)
        run = self.begin(bmc.url("period=1h&timeout=30s"))
        before = bmc.count("GET")
        self.assert_steady(self.end(run)["node"], 200, gap=False)
        self.assertEqual(bmc.count("GET"), before + 1)

    def test_that_last_question_does_not_hurry_a_busy_bmc(self):
        bmc = Bmc(machine(Power=power(200)), PASSWORD)
        run = self.begin(bmc.url(QUICK))
        began = time.monotonic()
        bmc.excuses = [(503, {})] * 999
        bmc.sessions.clear()
        wait_for(lambda: len(bmc.excuses) < 999)
        self.end(run)
        self.assertLessEqual(999 - len(bmc.excuses), 1 + (time.monotonic() - began) / 0.25)

    def test_a_busy_login_that_renews_the_session_is_tried_again(self):
        bmc = Bmc(machine(Power=power(200)), PASSWORD)
        run = self.begin(bmc.url("timeout=30s"))
        bmc.excuses = [(503, {})]
        bmc.sessions.clear()
        self.await_samples(bmc, 4)
        self.assert_steady(self.end(run)["node"], 200, gap=False)
        self.assertEqual(bmc.excuses, [])

    def test_one_that_stays_busy_is_named_and_counts_once_it_answers(self):
        bmc = Bmc(machine(Power=power(200)), PASSWORD)
        bmc.excuses = [(400, FULL)] * 4
        self.assert_steady(self.measure(bmc, QUICK, 10), 200, gap=True)
        bmc.excuses = [(400, FULL)] * 99
        self.assert_fails(bmc.url(QUICK), "no session to spare")

    def test_a_search_may_take_longer_than_the_timeout(self):
        bmc = Bmc(machine(Power=power(428)))
        for i in range(40):
            bmc.resources[f"{CHASSIS}{i}"] = {**link(f"{CHASSIS}{i}"), "ChassisType": "Component"}
            bmc.resources[f"{ROOT}/Chassis"]["Members"].append(link(f"{CHASSIS}{i}"))
        bmc.delay = 0.15
        self.assert_steady(self.measure(bmc, "timeout=3s", 1), 428, gap=False)

    def test_the_period_is_no_shorter_than_a_sample_takes(self):
        bmc = Bmc(machine(Power=power(428)))
        bmc.delay = 0.8
        self.assert_steady(self.measure(bmc, QUICK, 3), 428, gap=False)

    def test_other_chassis_do_not_delay_the_one_that_is_the_node(self):
        bmc = Bmc(machine(Power=power(428)))
        other = f"{ROOT}/Chassis/2"
        bmc.resources[other] = {**link(other), "ChassisType": "RackMount", "Power": link("/two")}
        bmc.resources["/two"] = power(9)
        bmc.resources[f"{ROOT}/Chassis"]["Members"].append(link(other))
        self.assert_steady(self.measure(bmc, f"{QUICK}&node=1", 3), 428)
        self.assertEqual(bmc.requests.count(("GET", "/two")), 1)

    def test_a_gap_is_bounded_by_the_rating_wherever_the_bmc_gives_it(self):
        """All draw 200 W of their 300 W, and then give no reading for most of the run."""
        supplies = [{"PowerCapacityWatts": 150}] * 2
        control = {"PowerConsumedWatts": 200, "PowerCapacityWatts": 300}
        bmcs = {
            "control": Bmc(machine(Power={"PowerControl": [control]})),
            "supplies": Bmc(machine(Power=power(200, PowerSupplies=supplies))),
            "subsystem": Bmc(machine(Power=power(200), PowerSubsystem={"CapacityWatts": 300})),
            "chassis": Bmc(machine(Power=power(200))),
            "absurd": Bmc(machine(Power=power(200))),
        }
        bmcs["chassis"].resources[CHASSIS]["MaxPowerWatts"] = 300
        bmcs["absurd"].resources[CHASSIS]["MaxPowerWatts"] = 4  # as a DGX has
        urls = [bmc.url(f"{QUICK}&name={name}&node=all") for name, bmc in bmcs.items()]
        urls[-1] = urls[-1].replace("node=all", "node=none")
        run = self.begin(*urls)
        self.await_samples(bmcs["absurd"], 5)
        for bmc in bmcs.values():
            bmc.resources[f"{CHASSIS}/Power"] = power(None)
        self.await_samples(bmcs["absurd"], 30)
        domains = self.end(run)
        seconds = self.load()["seconds"]
        for name in bmcs:
            self.assert_steady(domains[f"outlet/{name}"], 200, gap=True)
            unknown_watts = domains[f"outlet/{name}"]["plus_minus"] / seconds
            self.assertEqual(unknown_watts < 2 * 300, name != "absurd", (name, unknown_watts))
        self.assertLess(domains["node"]["plus_minus"] / seconds, 4 * 2 * 300)

    def period_of(self, bmc):
        self.values(bmc.url("period=2s&timeout=30s"))
        return self.channels["node"]["period_seconds"]

    def test_the_update_period_is_what_the_bmc_says(self):
        for fields, seconds in (
            ({"SensingInterval": "PT0.25S"}, 2),
            ({"SensingInterval": "P0DT1M30S"}, 90),
            ({"SensingFrequency": 5}, 5),
            ({"SensingInterval": "soon"}, 2),
        ):
            with self.subTest(fields):
                metrics = {"PowerWatts": {"Reading": 200, "DataSourceUri": SENSOR}}
                sensors = {"Members": [link(SENSOR)]}
                for parts in {"EnvironmentMetrics": metrics}, {"Sensors": sensors}:
                    bmc = Bmc(machine(**parts))
                    bmc.resources[SENSOR] = {"Reading": 200, "ReadingUnits": "W", **fields}
                    self.assertEqual(self.period_of(bmc), seconds)

    def test_a_step_that_a_long_mean_has_not_shown_yet_is_inside_the_bound(self):
        """The machine goes from 300 to 900 W as the command starts."""
        ilo = Bmc(machine(Power=power(300, Oem={"Hpe": {}})))
        self.assertEqual(self.period_of(ilo), 10)
        standard = Bmc(machine(Sensors={"Members": [link(SENSOR)]}))
        standard.resources[SENSOR] = {
            "Reading": 300,
            "ReadingUnits": "W",
            "AveragingInterval": "PT10S",
        }
        for bmc in ilo, standard:
            node = self.measure(bmc, QUICK, 20)
            truth = 900 * self.load()["seconds"]
            assert_inside(node, truth, 0.67 * truth)  # it has shown nothing but 300 W

    def test_a_load_with_the_period_of_the_polling_gives_its_mean(self):
        """At a fixed phase it would be 100 or 300 W. A hundred samples scatter by 13 W."""

        def square_wave(handler):
            handler.answer(200, power(300 if time.monotonic() % 0.1 < 0.05 else 100))

        plug = self.folder / "plug"
        plug.write_text("#!/bin/sh\ncase $(date +%N) in ?[0-4]*) echo 300;; *) echo 100;; esac\n")
        plug.chmod(0o755)
        bmc = Bmc(machine(Power=square_wave))
        run = self.begin(bmc.url(QUICK), f"exec:{plug}?{QUICK}")
        self.await_samples(bmc, 100)
        domains = self.end(run)
        for name in "node", "outlet/plug":
            self.assertAlmostEqual(domains[name]["watts"], 200, delta=60, msg=name)
