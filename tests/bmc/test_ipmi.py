"""The module ipmi over LAN, against OpenIPMI's ipmi_sim and with ipmitool as the reference.

IPMI_SIM and IPMITOOL name those, and IPMI_SIM_PLUGIN is ipmi_sim_plugin.c, built.
"""

import os
import re
import signal
import subprocess
from pathlib import Path

import sdr
from metering import QUICK, MeterTest, Relay, free_udp_port
from support import wait_for

PASSWORD = "SECRET-pw"
ACTIVE = 0x40
NO_EVENTS = " ".join(["0" * 15] * 4)


class IpmiTest(MeterTest):
    module = "ipmi"

    def setUp(self):
        super().setUp()
        self.environment["JOULETAP_IPMI_PASSWORD"] = PASSWORD

    def serve(self, sensors=(), plugin=None, privilege="admin", maker=0x1291):
        """A sensor is its record and its raw reading, which is None in an empty bay."""
        self.port = free_udp_port()
        settings = f"""name "bmc"
            set_working_mc 0x20
            startlan 1
            addr 127.0.0.1 {self.port}
            priv_limit {privilege}
            allowed_auths_user md5
            allowed_auths_operator md5
            allowed_auths_admin md5
            guid a123456789abcdefa123456789abcdef
            endlan
            user 2 true "me" "{PASSWORD}" {privilege} 10 md5\n"""
        if plugin:
            settings += f'loadlib "{os.environ["IPMI_SIM_PLUGIN"]}" "{plugin}"\n'
        owners = ("0x20", "0x2c")
        commands = ["mc_setbmc 0x20"]
        commands += [
            f"mc_add {owner} 0 no-device-sdrs 0x23 9 8 0x9f {maker:#x} 0xf02" for owner in owners
        ]
        for record, raw in sensors:
            sensor = f"{record[5]:#x} 0 {record[7]}"
            scanning = "no-scanning" if raw is None else "scanning"
            commands += [
                f"sensor_add {sensor} 0x0b 0x01",
                f"sensor_set_value {sensor} {raw or 0} 0",
                f"sensor_set_event_support {sensor} enable {scanning} none {NO_EVENTS}",
                f"main_sdr_add 0x20 {' '.join(map(hex, record))}",
            ]
        commands += [f"mc_enable {owner}" for owner in owners]
        (self.folder / "lan.conf").write_text(settings)
        (self.folder / "bmc.emu").write_text("\n".join(commands) + "\n")
        self.start(
            [os.environ["IPMI_SIM"], "-n", "-p", "-c", "lan.conf", "-f", "bmc.emu", "-s", "."]
        )
        wait_for(lambda: f" 0100007F:{self.port:04X} " in Path("/proc/net/udp").read_text())
        self.relay = Relay(self.port)

    def url(self, options=QUICK, scheme="ipmi"):
        return f"{scheme}://me@{self.relay.address}?{options}"

    def ipmitool(self, *words):
        login = f"-I lanplus -C 3 -H 127.0.0.1 -p {self.port} -U me -E".split()
        command = [os.environ["IPMITOOL"], *login, *words]
        return subprocess.check_output(command, env={"IPMI_PASSWORD": PASSWORD}, text=True)

    def assert_no_session_is_left(self):
        sessions = self.ipmitool("raw", "6", "0x3d", "0").split()
        self.assertEqual(int(sessions[2], 16), 1)  # ipmitool's own

    def test_dcmi_is_what_ipmitool_reads(self):
        self.serve([(sdr.full(1, "Pwr"), 150)], plugin=f"412 {ACTIVE}")
        theirs = re.search(
            r"Instantaneous.* (\d+) Watts", self.ipmitool("dcmi", "power", "reading")
        )
        self.assertEqual(theirs[1], "412")
        self.assertEqual(self.values(self.url()), {"node": 412})
        guid = "".join(self.ipmitool("raw", "6", "0x37").split())
        self.assertEqual(self.channels["node"]["identity"], f"{self.relay.address}@{guid}")
        self.assertEqual(self.values(self.url(scheme="ipmi+lan")), {"node": 412})
        self.assertEqual(self.values(self.url(f"{QUICK}&dcmi=no")), {"node": 300})
        self.assert_no_session_is_left()

    def test_an_account_too_low_for_dcmi_gets_the_sensors(self):
        self.serve([(sdr.full(1, "Pwr"), 150)], plugin=f"412 {ACTIVE}", privilege="user")
        self.assertEqual(self.values(self.url(scheme="ipmi+lan")), {"node": 300})

    def test_dcmi_that_is_inactive_with_a_reading(self):
        self.serve(plugin="319 0")
        self.assertEqual(self.values(self.url()), {"node": 319})

    def test_an_ilo_updates_every_ten_seconds(self):
        self.serve(plugin=f"412 {ACTIVE} 300000", maker=47196)
        self.assertEqual(self.values(self.url()), {"node": 412})
        self.assertEqual(self.channels["node"]["period_seconds"], 10)

    def bound_with_period(self, milliseconds):
        """As a fraction of the energy, over 4 s or more."""
        self.serve(plugin=f"412 {ACTIVE} {milliseconds}")
        run = self.begin(self.url())
        self.relay.await_requests(40)
        node = self.end(run)["node"]
        return node["plus_minus"] / node["joules"]

    def test_a_short_period_of_statistics_is_in_the_bound(self):
        self.assertGreater(self.bound_with_period(30000), 1)

    def test_the_uptime_as_that_period_is_not(self):
        self.assertLess(self.bound_with_period(1473439000), 1)

    def test_dcmi_that_is_inactive_with_zero(self):
        self.serve([(sdr.full(1, "12V", unit=sdr.VOLTS), 6)], plugin="0 0")
        self.assert_fails(self.url(), "no DCMI", "no sensor")

    def test_without_dcmi_sensors_are_what_ipmitool_reads(self):
        self.serve(
            [
                (sdr.full(1, "CPU Power", m=325, b=-7, exponents=(-2, 1)), 41),
                (sdr.full(2, "Sys Power", m=14), 50),
                (sdr.full(3, "Signed", m=-3, form=0x80), 0xF6),
                (sdr.full(4, "12V", unit=sdr.VOLTS), 6),
                (sdr.full(5, "Watt hours", form=0x04), 6),
                (sdr.full(6, "Bridged", owner=0x2C), 21),
                (sdr.full(7, "Signed"), 4),
            ]
        )
        rows = [row.split(",") for row in self.ipmitool("-c", "sdr").splitlines()]
        theirs = sorted(float(row[1]) for row in rows if row[2] == "Watts")
        ours = self.values(self.url())
        self.assertEqual(sorted(ours.values()), theirs)
        self.assertEqual((ours["node"], ours["sensor/ipmi.CPU_Power"]), (700, 132.55))

    def test_records_that_come_only_in_pieces(self):
        records = [sdr.full(1, "12V", unit=sdr.VOLTS), sdr.full(2, "Pwr Consumption", m=14)]
        (self.folder / "records").write_bytes(b"".join(record.ljust(64) for record in records))
        self.serve([(sdr.full(2, "Not served"), 18)], plugin="pieces")
        self.assertEqual(self.values(self.url()), {"node": 252})
        self.assertEqual(self.channels["node"]["label"], "Pwr Consumption")

    def test_the_supplies_inputs_add_up(self):
        readings = {"PS1 Input": 100, "PS1 Output": 90, "PSU2_PIN": 60, "PS3 Input": None}
        self.serve(
            (sdr.full(i + 1, name, entity=sdr.SUPPLY), raw)
            for i, (name, raw) in enumerate(readings.items())
        )
        self.assertEqual(self.values(self.url())["node"], 320)

    def test_a_part_is_not_taken_for_the_whole(self):
        self.serve([(sdr.full(1, "CPU0", entity=sdr.CPU), 40)])
        self.assertEqual(self.values(self.url()), {"sensor/ipmi.CPU0": 80})

    def test_silence_is_a_gap(self):
        self.serve(plugin=f"412 {ACTIVE}")
        run = self.begin(self.url("period=100ms&timeout=3s"))
        self.relay.await_requests(3)
        self.relay.tamper_until_reconnected(lambda _: None)
        self.relay.await_requests(16)
        self.assert_steady(self.end(run)["node"], 412, gap=True)

    def test_a_period_longer_than_the_timeout_keeps_the_session(self):
        self.serve(plugin=f"412 {ACTIVE}")
        run = self.begin(self.url("period=3s&timeout=2500ms"))
        logins = self.logins(self.relay)
        self.relay.await_requests(1)
        self.assert_steady(self.end(run)["node"], 412)
        self.assertEqual(self.logins(self.relay), logins)

    def test_a_signal_ends_the_session_too(self):
        self.serve(plugin=f"412 {ACTIVE}")
        run = self.begin(self.url())
        run.send_signal(signal.SIGTERM)
        self.assertEqual(run.wait(), -signal.SIGTERM)
        self.assert_no_session_is_left()

    @staticmethod
    def logins(relay):
        """RMCP+ packets with the first message of the key exchange, however often resent."""
        return len({packet[24:40] for packet in relay.requests if packet[4:6] == b"\x06\x12"})

    def test_a_rejected_password_is_tried_once(self):
        self.serve(plugin=f"412 {ACTIVE}")
        other = Relay(self.port)
        file = self.private_file("SECRET-other")
        url = f"ipmi://me@{other.address}?{QUICK}&password-file={file}&name=other"
        run = self.begin(self.url(), url)
        self.relay.await_requests(10)  # as long as two more tries would take
        self.end(run)
        self.assertEqual(self.logins(other), 1)
        self.assert_fails(url, "rejected")
        self.assert_misused(self.url("cipher=5.5"), "cipher=")

    def test_a_missing_or_wrong_device_is_named(self):
        self.assert_fails("ipmi:", f"{self.sysroot}/dev/ipmi0", "No such file")
        self.write("dev/other", "")
        self.assert_fails("ipmi:///dev/other", "no IPMI device")
