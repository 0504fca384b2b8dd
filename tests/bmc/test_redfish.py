"""The module redfish, against captured and made-up BMCs."""

import itertools
import os
import shutil
import signal
import subprocess
import threading
import time

from metering import PASSWORD, QUICK, MeterTest
from redfish_server import CHASSIS, ROOT, SESSIONS, Bmc, captured, link, machine, power
from support import wait_for
from truth import assert_draws

POWER = f"{CHASSIS}/Power"
SENSORS = f"{CHASSIS}/Sensors"


class RedfishTest(MeterTest):
    module = "redfish"

    def setUp(self):
        super().setUp()
        self.environment["JOULETAP_REDFISH_PASSWORD"] = PASSWORD

    def await_samples(self, bmc, count):
        target = bmc.count("GET") + count
        wait_for(lambda: bmc.count("GET") >= target)


class CapturedTest(RedfishTest):
    def replay(self, name):
        return Bmc(captured(self.shared(f"redfish/{name}")), PASSWORD)

    def test_the_whole_machine_is_found(self):
        lenovo = {"sensor/redfish.CPUSubsystem": 99, "sensor/redfish.MemorySubsystem": 14}
        for name, expected in {
            "dell": {"node": 252},
            "hpe": {"node": 531},
            "supermicro": {"node": 2161},
            "lenovo": {"node": 708, **lenovo},
            "dmtf-rackmount1": {"node": 344},
            "nvidia-dgx": {"node": 1950},  # not the 825 W of its GPU tray
            "cray-ex235a": {"node": 747},  # not the 99 W of its enclosure
        }.items():
            with self.subTest(name):
                bmc = self.replay(name)
                self.assertEqual(self.values(bmc.url(QUICK)), expected)
                self.assertEqual((bmc.count("POST"), bmc.sessions), (1, {}))

    def test_parts_are_not_taken_for_the_whole(self):
        values = self.values(self.replay("nvidia-gh200").url(QUICK))
        self.assertEqual(values["sensor/redfish.HGX_GPU_0"], 84.766)
        self.assertNotIn("node", values)

    def test_null_is_no_reading(self):
        for name in ("nvidia-bluefield", "openbmc"):
            with self.subTest(name):
                self.assert_fails(self.replay(name).url(QUICK), "no watts")

    def test_a_path_picks_a_chassis_or_a_resource(self):
        for name, path, watts in [
            ("nvidia-dgx", "HGX_Chassis_0", 825.38),
            ("dell", "System.Embedded.1/EnvironmentMetrics", 254),
            ("lenovo", "1/Sensors/205L0", 700),
        ]:
            with self.subTest(path):
                url = self.replay(name).url(f"{QUICK}&name=it", f"{ROOT}/Chassis/{path}")
                self.assertEqual(self.values(url), {"outlet/it": watts})


class ResourcesTest(RedfishTest):
    def test_without_a_consumption_the_other_places_are_tried(self):
        absent = {"PowerInputWatts": 9, "Status": {"State": "Absent"}}
        supplies = [{"PowerInputWatts": 100}, {"PowerInputWatts": 23.5}, absent]
        for parts in [
            {"Power": power(0), "EnvironmentMetrics": {"PowerWatts": {"Reading": 123.5}}},
            {"Power": power(None, PowerSupplies=supplies)},
            {"Power": {"PowerControl": [], "Oem": {"Public": {"TotalPower": 123.5}}}},
        ]:
            with self.subTest(parts):
                self.assertEqual(self.values(Bmc(machine(**parts)).url(QUICK)), {"node": 123.5})

    def test_a_run_that_is_too_short_says_what_to_do(self):
        url = Bmc(machine(Power=power(708))).url("period=3600s&timeout=30s")
        self.assertIn("jouletap compare", self.jouletap("run", "--source", url, "true").stderr)

    def test_zero_and_a_subsystem_are_no_reading(self):
        memory = {"PhysicalContext": "Memory", "PowerConsumedWatts": 14}
        for resource in (power(0), power("null"), {"PowerControl": [memory]}):
            self.assert_fails(Bmc(machine(Power=resource)).url(QUICK), "no watts")

    def test_pages_are_followed_but_not_for_ever(self):
        def endless(handler):
            handler.answer(200, {"Members@odata.nextLink": f"{SENSORS}?{next(pages)}"})

        pages = itertools.count()
        first = {"Members": [link(f"{SENSORS}/a")], "Members@odata.nextLink": f"{SENSORS}?$skip=1"}
        sensor = {"Reading": 7, "ReadingUnits": "W", "PhysicalContext": "CPU"}
        bmc = Bmc(machine(Sensors=first))
        bmc.resources[f"{SENSORS}?$skip=1"] = {"Members": [link(f"{SENSORS}/b")]}
        bmc.resources[f"{SENSORS}/a"] = sensor
        bmc.resources[f"{SENSORS}/b"] = {**sensor, "Reading": 321, "PhysicalContext": "Chassis"}
        self.assertEqual(self.values(bmc.url(QUICK)), {"node": 321})
        self.assert_fails(Bmc(machine(Sensors=endless)).url(QUICK), "no end")

    def test_pages_that_lead_in_a_circle_give_each_member_once(self):
        first, second = f"{ROOT}/Chassis", f"{ROOT}/Chassis?$skip=1"
        for pages in (
            {first: ([CHASSIS], first)},
            {first: ([], second), second: ([CHASSIS], second)},
            {first: ([CHASSIS], second), second: ([], first)},
        ):
            with self.subTest(pages):
                bmc = Bmc(machine(Power=power(200)))
                for path, (members, following) in pages.items():
                    listed = [link(member) for member in members]
                    bmc.resources[path] = {"Members": listed, "Members@odata.nextLink": following}
                self.assertEqual(self.values(bmc.url(QUICK)), {"node": 200})

    def test_a_card_is_the_node_only_if_it_speaks_for_the_system(self):
        """Intel's S2600BPB, as in csm-redfish-interface-emulator: the rack mount has no reading."""
        rack, system = f"{ROOT}/Chassis/RackMount", f"{ROOT}/Systems/1"
        for name, related, options, expected in (
            ("Baseboard", [system, rack], "", {"node": 148}),
            ("Baseboard", [system, rack], "&node=Baseboard", {"node": 148}),
            ("Baseboard", [], "", {"node": 148}),
            ("Board", [system], "", {"node": 148}),
            ("GPU", [f"{system}/Processors/GPU"], "", {"sensor/redfish.GPU": 148}),
        ):
            with self.subTest(name=name, related=related, options=options):
                bmc = Bmc(machine(Power=power(148)))
                bmc.resources[POWER]["PowerControl"][0]["RelatedItem"] = [*map(link, related)]
                card = f"{rack}/{name}"
                links = {"ComputerSystems": [link(system)], "ContainedBy": [link(rack)]}
                bmc.resources[card] = {
                    **bmc.resources[CHASSIS],
                    **link(card),
                    "Id": name,
                    "ChassisType": "Card",
                    "Links": links,
                }
                riser = f"{rack}/PCIeRiser1"
                bmc.resources[riser] = {**link(riser), "ChassisType": "Card", "Links": links}
                bmc.resources[f"{ROOT}/Chassis"]["Members"] = [*map(link, (rack, card, riser))]
                self.assertEqual(self.values(bmc.url(QUICK + options)), expected)

    def test_outlets_that_the_user_names_are_the_node_and_not_the_bmc(self):
        bmc = Bmc(machine(Power=power(200)))
        plugs = [f"exec:echo {watts}?name=p{watts}&node=all&timeout=30s" for watts in (230, 20)]
        for count, watts in (1, 230), (2, 250):
            with self.subTest(count):
                run = self.begin(bmc.url(QUICK), *plugs[:count])
                self.await_samples(bmc, 3)
                domains = self.end(run)
                self.assert_steady(domains["node"], watts)
                self.assert_steady(domains["sensor/redfish.node"], 200)

    def test_expanded_members_are_not_fetched(self):
        bmc = Bmc(machine(Power=power(200)))
        expand = {"ExpandQuery": {"NoLinks": True, "Levels": True}}
        bmc.resources[ROOT]["ProtocolFeaturesSupported"] = expand
        members = [{"Id": "1", **bmc.resources.pop(CHASSIS)}]
        bmc.resources[f"{ROOT}/Chassis?$expand=.($levels=1)"] = {"Members": members}
        self.assertEqual(self.values(bmc.url(QUICK)), {"node": 200})

    def test_of_two_computers_neither_is_this_one(self):
        bmc = Bmc(machine(Power=power(200)))
        other = f"{ROOT}/Chassis/2"
        bmc.resources[other] = {**bmc.resources[CHASSIS], **link(other)}
        bmc.resources[f"{ROOT}/Chassis"]["Members"].append(link(other))
        expected = {"sensor/redfish.1": 200, "sensor/redfish.2": 200}
        self.assertEqual(self.values(bmc.url(QUICK)), expected)

    def measure_counter(self, key, reading):
        """The counter runs at 600 W, and the sample of power says 200 W."""

        def metrics(handler):
            joules = 600 * (time.monotonic() - start) + 0.123456
            handler.answer(200, {key: {"Reading": reading(joules)}})

        start = time.monotonic()
        bmc = Bmc(machine(Power=power(200), EnvironmentMetrics=metrics))
        run = self.begin(bmc.url(QUICK))
        self.await_samples(bmc, 10)
        return self.end(run)["node"]

    def test_a_fine_counter_is_preferred(self):
        node = self.measure_counter("EnergykWh", lambda joules: 12 + joules / 3.6e6)
        self.assertEqual(node["method"], "counter")
        assert_draws(node, 600, self.load()["seconds"])

    def test_a_coarse_counter_is_not(self):
        self.assert_steady(self.measure_counter("EnergykWh", lambda joules: 12 + int(joules)), 200)

    def test_nor_is_one_that_stands_still(self):
        self.assert_steady(self.measure_counter("EnergyJoules", lambda _: 5000), 200)


class FaultsTest(RedfishTest):
    def assert_gap(self, fault, options=QUICK):
        bmc = Bmc(machine(Power=power(200)), PASSWORD)
        run = self.begin(bmc.url(options))
        self.await_samples(bmc, 3)
        bmc.resources[POWER] = fault
        self.await_samples(bmc, 2)
        bmc.resources[POWER] = power(200)
        self.await_samples(bmc, 4)
        self.assert_steady(self.end(run)["node"], 200, gap=True)
        self.assertEqual(bmc.sessions, {})

    def test_garbage(self):
        self.assert_gap(b'{"PowerControl": [{"PowerConsumedWatts": 9')

    def test_a_server_error(self):
        self.assert_gap(lambda handler: handler.answer(500, power(9)))

    def test_zero_watts(self):
        self.assert_gap(power(0))

    def test_half_a_reply(self):
        def half(handler):
            handler.answer(200, power(9), Content_Length=999)
            handler.close_connection = True

        self.assert_gap(half)

    def test_a_huge_reply(self):
        self.assert_fails(Bmc(machine(Power=power(9, Pad=" " * 2**22))).url(QUICK), "larger")

    def test_a_bmc_that_never_answers_does_not_hold_the_command(self):
        bmc = Bmc({ROOT: lambda _: threading.Event().wait()})
        self.assert_fails(bmc.url("timeout=200ms"))

    def test_a_bmc_that_is_down_at_first_is_picked_up(self):
        bmc = Bmc(machine(Power=lambda handler: handler.answer(503)))
        run = self.begin(bmc.url(QUICK))
        bmc.resources[POWER] = power(200)
        self.await_samples(bmc, 10)
        self.assert_steady(self.end(run)["node"], 200, gap=True)


class SecretsTest(RedfishTest):
    def setUp(self):
        super().setUp()
        self.bmc = Bmc(machine(Power=power(200)), PASSWORD)

    def test_a_run_takes_one_connection_and_one_session(self):
        run = self.begin(self.bmc.url(QUICK))
        self.await_samples(self.bmc, 3)
        self.assertEqual((self.bmc.connections, self.bmc.count("POST")), (1, 1))
        self.assert_steady(self.end(run)["node"], 200)
        self.assertEqual(self.bmc.sessions, {})

    def test_a_signal_ends_the_session_too(self):
        for number in (signal.SIGTERM, signal.SIGHUP):
            run = self.begin(self.bmc.url(QUICK))
            self.assertEqual(len(self.bmc.sessions), 1)
            run.send_signal(number)
            self.assertEqual((run.wait(), self.bmc.sessions), (-number, {}))

    def test_so_does_the_end_of_the_service(self):
        (self.sysroot / "run").mkdir()
        service = self.start([self.program, "serve", "--source", self.bmc.url(QUICK)])
        wait_for((self.sysroot / "run/jouletap/live").exists)
        self.assertEqual(len(self.bmc.sessions), 1)
        service.terminate()
        self.assertEqual((service.wait(), self.bmc.sessions), (0, {}))

    def test_an_expired_session_is_renewed_without_a_gap(self):
        run = self.begin(self.bmc.url("timeout=30s"))  # so slow that only a stall of 3 s is a gap
        self.bmc.sessions.clear()
        self.await_samples(self.bmc, 2)
        self.assert_steady(self.end(run)["node"], 200, gap=False)
        self.assertEqual((self.bmc.count("POST"), self.bmc.sessions), (2, {}))

    def test_without_sessions_it_is_basic_authentication(self):
        self.bmc.has_sessions = False
        self.assertEqual(self.values(self.bmc.url(QUICK)), {"node": 200})

    def test_a_rejected_password_is_sent_once(self):
        """Two BMCs change theirs in mid-run, and one has another from the start."""
        bmcs = [Bmc(machine(Power=power(200)), word) for word in (PASSWORD, PASSWORD, "other")]
        bmcs[0].has_sessions = False
        urls = [bmc.url(f"{QUICK}&node=none") for bmc in bmcs]
        run = self.begin(self.bmc.url(QUICK), *urls)
        for bmc in bmcs:
            bmc.password = "other"
            bmc.sessions.clear()
        wait_for(lambda: all(bmc.wrong_passwords for bmc in bmcs))
        self.await_samples(self.bmc, 10)  # as long as two tries would take
        self.end(run)
        self.assertEqual([bmc.wrong_passwords for bmc in bmcs], [1, 1, 1])

    def test_an_unclear_rejection_is_met_twice_at_most(self):
        bmcs = [Bmc(machine(Power=power(200)), "other") for _ in range(3)]
        for bmc, refusal, has_sessions in zip(bmcs, (500, 500, 403), (True, False, False)):
            bmc.refusal, bmc.has_sessions = refusal, has_sessions
        run = self.begin(self.bmc.url(QUICK), *(bmc.url(f"{QUICK}&node=none") for bmc in bmcs))
        wait_for(lambda: sum(bmc.wrong_passwords for bmc in bmcs) >= 5)
        self.await_samples(self.bmc, 10)
        self.end(run)
        self.assertEqual([bmc.wrong_passwords for bmc in bmcs], [2, 2, 1])

    def test_the_service_sends_a_rejected_password_again_only_when_reloaded(self):
        """A BMC without a reading has the service open its sources anew."""
        (self.sysroot / "run").mkdir()
        live = self.sysroot / "run/jouletap/live"
        empty = Bmc(machine(), PASSWORD)
        self.bmc.password = "other"
        sources = [f"--source={bmc.url(f'{QUICK}&node=none')}" for bmc in (self.bmc, empty)]
        service = self.start([self.program, "serve", *sources])
        wait_for(live.exists)
        with live.open() as first:
            wait_for(lambda: live.stat().st_ino != os.fstat(first.fileno()).st_ino)
        self.assertEqual(self.bmc.wrong_passwords, 1)
        service.send_signal(signal.SIGHUP)
        wait_for(lambda: self.bmc.wrong_passwords == 2)

    def test_the_file_comes_before_the_variable_and_must_be_private(self):
        self.environment["JOULETAP_REDFISH_PASSWORD"] = "other"
        file = self.private_file(f"{PASSWORD}\r\n")
        url = self.bmc.url(f"{QUICK}&password-file={file}")
        self.assertEqual(self.values(url), {"node": 200})
        file.chmod(0o604)
        self.assert_misused(url, "chmod 600")
        self.private_file("\n")
        self.assert_misused(url, "empty")
        self.assert_misused(self.bmc.url("password-file=SECRET"), "No such file")
        del self.environment["JOULETAP_REDFISH_PASSWORD"]
        self.assert_misused(self.bmc.url(), "JOULETAP_REDFISH_PASSWORD")

    def test_a_capture_holds_no_password(self):
        self.write("etc/jouletap/sources", self.bmc.url(QUICK))
        self.assertEqual(self.jouletap("capture", "-o", "capture.tar").returncode, 0)
        self.assertNotIn(b"SECRET", (self.folder / "capture.tar").read_bytes())

    def test_nothing_goes_to_another_host(self):
        other = Bmc(machine(Power=power(9)))
        self.environment.update(http_proxy=other.origin, ALL_PROXY=other.origin)
        self.bmc.location = f"{other.origin}{SESSIONS}/1"
        for away in (
            f"{other.origin}{POWER}",
            f"//{other.address}{POWER}",
            f"@{other.address}{POWER}",
            f"{self.bmc.origin}@{other.address}{POWER}",
        ):
            self.bmc.resources[CHASSIS]["Power"] = link(away)
            self.assert_fails(self.bmc.url(QUICK), "another host")
        self.bmc.resources[ROOT]["Links"]["Sessions"] = link(f"{other.origin}{SESSIONS}")
        self.assert_fails(self.bmc.url(QUICK), "another host")
        self.assertEqual(other.connections, 0)

    def test_redirects_stay_on_the_bmc(self):
        other = Bmc(machine(Power=power(9)))
        target = f"{self.bmc.origin}/moved"
        self.bmc.resources[POWER] = lambda handler: handler.answer(308, Location=target)
        self.bmc.resources["/moved"] = power(200)
        self.assertEqual(self.values(self.bmc.url(QUICK)), {"node": 200})
        target = f"{other.origin}{POWER}"
        self.assert_fails(self.bmc.url(QUICK), "another host")
        self.assertEqual(other.connections, 0)

    def test_nothing_but_a_session_is_deleted(self):
        self.bmc.location = CHASSIS
        self.values(self.bmc.url(QUICK))
        self.assertEqual(self.bmc.count("DELETE"), 0)

    def test_tls_is_verified_unless_pinned_or_waived(self):
        if not shutil.which("openssl"):
            self.skipTest("needs openssl")
        script = """
            openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes \
                -subj /CN=bmc -addext subjectAltName=IP:127.0.0.1 -keyout key.pem \
                -out ca.pem 2>/dev/null
            cat key.pem ca.pem >both.pem
            openssl x509 -pubkey -noout <ca.pem | openssl pkey -pubin -outform der |
                openssl dgst -sha256 -binary | base64"""
        pin = subprocess.check_output(["sh", "-ec", script], cwd=self.folder, text=True).strip()
        bmc = Bmc(machine(Power=power(200)), PASSWORD, self.folder / "both.pem")
        self.assert_fails(bmc.url(QUICK), "certificate", "pin=")
        self.assert_fails(bmc.url(f"{QUICK}&pin={'A' * 43}="), "public key")
        self.assertEqual(bmc.requests, [])
        for option in (f"pin={pin}", "ca=ca.pem", "verify=no"):
            self.assertEqual(self.values(bmc.url(f"{QUICK}&{option}")), {"node": 200})
        self.assert_misused(self.bmc.url(f"pin={pin}"), "TLS")
