"""The module snmp, against Net-SNMP's agent, which SNMPD names."""

import os

from metering import PASSWORD, QUICK, MeterTest, Relay, free_udp_port
from support import wait_for

APC = "1.3.6.1.4.1.318.1.1"
SCHLEIFENBAUER = "1.3.6.1.4.1.31034.12.1.1.2"
EATON = "1.3.6.1.4.1.534.6.6.7"
RARITAN = "1.3.6.1.4.1.13742"
SENTRY = "1.3.6.1.4.1.1718"
EXAMPLE = "1.3.6.1.4.1.32473"  # set aside for documentation
DEVICE = {f"{APC}.26.4.3.1.5.1": 121}

RARITAN_OUTLETS = f"{RARITAN}.6.5.4.3.1.4"


def column(oid, rows):
    return {f"{oid}.{index}": value for index, value in rows.items()}


def raritan(digits=0):
    """The busy outlets of LibreNMS's walk of a PX2. Sensor 1 is mA, 4 is V and 5 is W."""
    objects = {f"{RARITAN}.6.3.5.3.1.3.1.3": "octet_str web"}
    for table, settings, sensors in (
        ("2", "3", {"1.1.1": 680, "1.1.4": 233, "1.1.5": 138}),
        ("4", "5", {"1.3.1": 311, "1.3.5": 68, "1.10.1": 184, "1.10.5": 35}),
        ("4", "5", {"1.11.1": 185, "1.11.5": 35}),
    ):
        for index, value in sensors.items():
            decimals = {"1": 3, "4": 0, "5": digits}[index[-1]]
            count = value * 10**digits if index[-1] == "5" else value
            objects[f"{RARITAN}.6.5.{table}.3.1.4.{index}"] = f"uinteger {count}"
            objects[f"{RARITAN}.6.5.{table}.3.1.2.{index}"] = 1
            objects[f"{RARITAN}.6.3.{settings}.4.1.7.{index}"] = f"uinteger {decimals}"
    return objects


class SnmpTest(MeterTest):
    module = "snmp"

    def setUp(self):
        super().setUp()
        self.environment["JOULETAP_SNMP_COMMUNITY"] = "SECRET-community"

    def serve(self, objects):
        """A value is an integer, or a type and a value in snmpd's words."""
        port = free_udp_port()
        folder = self.folder / str(port)
        folder.mkdir()
        lines = [
            f"agentaddress udp:127.0.0.1:{port}",
            "rocommunity SECRET-community 127.0.0.1",
            "createUser me SHA SECRET-auth AES SECRET-privacy",
            "createUser strong SHA-256 SECRET-auth",
            "rouser me priv",
            "rouser strong auth",
        ]
        for name, value in objects.items():
            lines.append(f"override .{name} {'integer ' * isinstance(value, int)}{value}")
        (folder / "agent.conf").write_text("\n".join(lines) + "\n")
        log, parts = folder / "log", "override,vacm_conf,usmConf"
        self.start(
            [os.environ["SNMPD"], "-f", "-C", "-c", folder / "agent.conf", "-Lf", log, "-I", parts],
            env={"MIBS": "", "SNMP_PERSISTENT_DIR": str(folder)},
        )
        wait_for(lambda: log.exists() and "NET-SNMP version" in log.read_text())
        self.relay = Relay(port)

    def url(self, options=QUICK, user=""):
        return f"snmp://{user}{self.relay.address}?name=pdu&{options}"

    def serve_walk(self, name):
        objects = {}
        for line in self.shared(f"pdu/{name}.snmprec").read_text().splitlines():
            oid, kind, value = line.split("|", 2)
            if kind == "2":
                objects[oid] = int(value)
            elif kind == "4x" and value:
                objects[oid] = f"octet_str 0x{value}"
        self.serve(objects)
        return objects

    def test_an_apc_with_metered_outlets(self):
        walk = self.serve_walk("apc-ap8641")
        outlets = {f"outlet/pdu/{i}": walk[f"{APC}.26.9.4.3.1.7.{i}"] for i in range(1, 25)}
        self.assertEqual(self.values(self.url()), {"outlet/pdu": 1210, **outlets})
        self.assertEqual(self.channels["outlet/pdu/2"]["label"], "redacted-2")

    def test_an_apc_that_has_only_the_older_object(self):
        self.serve_walk("apc-ap7902b")
        self.assertEqual(self.values(self.url()), {"outlet/pdu": 192})

    def test_minus_one_is_no_value(self):
        phases = {f"{APC}.26.6.3.1.7.{i + 1}": value for i, value in enumerate([17, -1, -1])}
        self.serve({f"{APC}.26.4.3.1.5.1": -1, **phases})
        self.assertEqual(self.values(self.url()), {"outlet/pdu": 170})

    def test_a_chain_of_schleifenbauers(self):
        inputs = {"1.1": 100, "1.2": 20, "1.3": 3, "2.1": 50}
        objects = {f"{SCHLEIFENBAUER}.6.1.1.10.{index}": watts for index, watts in inputs.items()}
        self.serve({**objects, f"{SCHLEIFENBAUER}.7.2.1.11.2.13": 44})
        expected = {"outlet/pdu/device1": 123, "outlet/pdu/device2": 50, "outlet/pdu/2.13": 44}
        self.assertEqual(self.values(self.url()), expected)

    def test_a_raritan_with_any_decimal_digits(self):
        outlets = {"outlet/pdu/1.3": 68, "outlet/pdu/1.10": 35, "outlet/pdu/1.11": 35}
        for digits in (0, 2):
            with self.subTest(digits):
                self.serve(raritan(digits))
                self.assertEqual(self.values(self.url()), {"outlet/pdu": 138, **outlets})
                self.assertEqual(self.channels["outlet/pdu/1.3"]["label"], "web")

    def test_a_raritan_sensor_that_is_unavailable_has_no_value(self):
        self.serve({**raritan(), f"{RARITAN}.6.5.4.3.1.2.1.3.5": 2})
        values = self.values(self.url())
        self.assertEqual((values["outlet/pdu/1.3"], values["outlet/pdu/1.10"]), (None, 35))

    def test_eaton_servertech_and_the_older_raritan(self):
        eaton = column(f"{EATON}.6.5.1.3", {"0.1": 80, "0.2": -1})
        phases = column(f"{EATON}.3.4.1.4", {"0.1.1": 50, "0.1.2": 30, "0.1.3": 10, "0.1.4": 90})
        for objects, outlet in (
            ({**eaton, f"{EATON}.3.5.1.4.0.1": 90}, "0.1"),
            ({**eaton, **phases}, "0.1"),
            ({f"{SENTRY}.4.1.3.3.1.3.1.1": 90, f"{SENTRY}.4.1.8.3.1.7.1.1.7": 80}, "1.1.7"),
            (
                column(f"{SENTRY}.3.2", {"2.1.12.1.1": 85, "2.1.12.1.2": 5, "3.1.14.1.1.7": 80}),
                "1.1.7",
            ),
            (column(f"{RARITAN}.4.1", {"20.2.1.9.1": 90, "2.2.1.7.3": 80}), "3"),
        ):
            with self.subTest(objects):
                self.serve(objects)
                expected = {"outlet/pdu": 90, f"outlet/pdu/{outlet}": 80}
                self.assertEqual(self.values(self.url()), expected)

    def node_watts(self, *options):
        run = self.begin(*(self.url(f"{QUICK}&{option}") for option in options))
        self.relay.await_requests(3)
        return self.end(run)["node"]["watts"]

    def test_milliamperes_are_never_added_to_watts(self):
        self.serve(raritan(1))
        for rest, watts in ("&node=all", 138), (".1.3&node=all", 68), ("&node=1.10.5", 35):
            with self.subTest(rest):
                self.assertAlmostEqual(self.node_watts(f"oid={RARITAN_OUTLETS}{rest}"), watts, 1)

    def test_nor_in_an_unknown_table_with_a_longer_index(self):
        self.serve(column(f"{EXAMPLE}.1", {"1.3.1": 311, "1.3.5": 68, "1.4.1": 184, "1.4.5": 35}))
        self.assert_fails(self.url(f"{QUICK}&oid={EXAMPLE}.1&node=all"), "1.3.1", "*")
        self.assertAlmostEqual(self.node_watts(f"oid={EXAMPLE}.1.*.*.5&node=all"), 103, 1)
        self.assertAlmostEqual(self.node_watts(f"oid={EXAMPLE}.1&node=1.4.5"), 35, 1)

    def test_two_objects_of_one_pdu_are_two_outlets(self):
        self.serve(column(EXAMPLE, {"1.1": 70, "1.2": 30}))
        url = f"snmp://{self.relay.address}?{QUICK}&node=all"
        run = self.begin(*(f"{url}&name=o{i}&oid={EXAMPLE}.1.{i}" for i in (1, 2)))
        self.relay.await_requests(6)
        self.assert_steady(self.end(run)["node"], 100)

    def test_a_counter_of_32_bits_wraps(self):
        self.serve({f"{EXAMPLE}.1.1": "counter 7"})
        self.values(self.url(f"{QUICK}&oid={EXAMPLE}.1.1&unit=J"))
        self.assertEqual(self.channels["outlet/pdu"]["wraps_at"], 2**32)

    def test_any_object_or_column_with_a_scale(self):
        values = ["uinteger 1234", "octet_str 12.5", "octet_str 12,5", "integer -1", "counter 7"]
        self.serve({f"{EXAMPLE}.1.{i + 1}": value for i, value in enumerate(values)})
        url = self.url(f"{QUICK}&oid={EXAMPLE}.1")
        self.assertEqual(self.values(f"{url}.1&scale=0.1"), {"outlet/pdu": 123.4})
        expected = {"outlet/pdu/1": 1234000, "outlet/pdu/2": 12500, "outlet/pdu/5": 7000}
        self.assertEqual(self.values(f"{url}&unit=kW"), expected)
        self.values(f"{url}.1&unit=Wh")
        self.assertEqual(self.channels["outlet/pdu"]["unit"], "J")
        self.assert_fails(f"{url}.9", "no reading")
        self.assert_fails(self.url(), "oid=")
        self.assert_misused(f"{url}.x", "in numbers")
        self.assert_misused(f"{url}&unit=VA", "unit=")

    def test_48_outlets_take_two_requests(self):
        self.serve({**DEVICE, **{f"{APC}.26.9.4.3.1.7.{i}": i for i in range(1, 49)}})
        run = self.begin(self.url("period=3600s&timeout=30s&node=3+48"))
        commands = [request[request.index(b"community") + 9] for request in self.relay.requests]
        get, get_bulk = 0xA0, 0xA5
        self.assertEqual(commands, [get_bulk] * 5 + [get] * 2)
        domains = self.end(run)
        self.assert_steady(domains["outlet/pdu/47"], 47)
        self.assert_steady(domains["node"], 51)

    def assert_gap(self, tamper):
        self.serve(DEVICE)
        run = self.begin(self.url("period=100ms&timeout=3s"))
        self.relay.await_requests(3)
        self.relay.tamper_until_reconnected(tamper)
        self.relay.await_requests(5)
        self.assert_steady(self.end(run)["outlet/pdu"], 1210, gap=True)

    def test_a_gap_is_bounded_by_the_rating_of_the_outlet(self):
        self.serve({**raritan(), f"{RARITAN}.6.3.5.3.1.7.1.3": "octet_str 0.5A"})
        run = self.begin(self.url("period=100ms&timeout=3s"))
        self.relay.await_requests(3)
        self.relay.tamper_until_reconnected(lambda _: None)
        self.relay.await_requests(5)
        domains = self.end(run)
        most_joules = 2 * 0.5 * 277 * self.load()["seconds"]
        self.assertLess(domains["outlet/pdu/1.3"]["plus_minus"], most_joules)
        self.assertGreater(domains["outlet/pdu"]["plus_minus"], most_joules)

    def test_silence_is_a_gap(self):
        self.assert_gap(lambda _: None)

    def test_half_a_reply_is_a_gap(self):
        self.assert_gap(lambda reply: reply[:-4])

    def test_another_object_is_a_gap(self):
        self.assert_gap(lambda reply: reply[:-4] + b"\x02\x02\x01\x09")

    def test_a_wrong_or_missing_community(self):
        self.serve(DEVICE)
        self.environment["JOULETAP_SNMP_COMMUNITY"] = "SECRET-other"
        self.assert_fails(self.url("timeout=300ms"))
        del self.environment["JOULETAP_SNMP_COMMUNITY"]
        self.assert_misused(self.url(), "JOULETAP_SNMP_COMMUNITY")

    def test_version_3(self):
        self.serve(DEVICE)
        file = self.private_file("SECRET-auth\nSECRET-privacy\n")
        url = self.url(f"{QUICK}&password-file={file}", "me@")
        self.assertEqual(self.values(url), {"outlet/pdu": 1210})
        self.assertNotIn(bytes([43, 6, 1, 4, 1]), b"".join(self.relay.requests))
        self.environment["JOULETAP_SNMP_PASSWORD"] = "SECRET-auth"
        url = self.url(f"{QUICK}&auth=sha256", "strong@")
        self.assertEqual(self.values(url), {"outlet/pdu": 1210})
        self.assert_fails(self.url(user="me@"), "rejected")
        self.assert_fails(self.url(user="nobody@"), "rejected")
        self.assert_misused(self.url("privacy=aes", "me@"), "PRIVACY_PASSWORD")

    def test_a_rejected_password_is_sent_once(self):
        self.serve(DEVICE)
        self.environment["JOULETAP_SNMP_PASSWORD"] = PASSWORD
        other = Relay(self.relay.server[1])
        run = self.begin(self.url(), f"snmp://strong@{other.address}?{QUICK}&auth=sha256")
        self.relay.await_requests(10)  # as long as two more tries would take
        self.assert_steady(self.end(run)["outlet/pdu"], 1210)
        self.assertEqual(sum(b"strong" in request for request in other.requests), 1)
