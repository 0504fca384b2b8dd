"""Meters outside the machine, against simulators of their protocols. One run reads many at once."""

from __future__ import annotations

import csv
import os
import shutil
import socket
import subprocess
import time
import unittest
from pathlib import Path
from typing import TypeVar

import meters
from support import BUILD, NOBODY, CommandTest, Json, Result, by_name, wait_for
from truth import assert_draws, assert_inside

Kind = TypeVar("Kind", bound=meters.Simulator)


@unittest.skipUnless((BUILD / "exec.so").exists(), "modules were not built")
class MeterTest(CommandTest):
    def plug(self, meter: Kind, device: str) -> Kind:
        self.addCleanup(meter.close)
        meter.plug_in(self.sysroot / "dev" / device)
        return meter

    def listen(self, meter: meters.Simulator) -> str:
        self.addCleanup(meter.close)
        return meter.listen()

    def dead_address(self) -> str:
        holder = socket.socket()
        self.addCleanup(holder.close)
        holder.bind(("127.0.0.1", 0))
        return "{}:{}".format(*holder.getsockname())

    def script(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{text}\n", encoding="utf-8")
        path.chmod(0o755)
        return path

    def begin(self, *urls: str, options: tuple[str, ...] = ()) -> subprocess.Popen[str]:
        """Returns once the command runs. It lasts until end()."""
        sources = [f"--source={url}" for url in urls]
        command = [self.program, "run", "--json", "result.json", "--all", *options, *sources]
        run = self.start([*command, "--", "sh", "-c", "echo; cat"], stdin=subprocess.PIPE)
        assert run.stdout
        if not run.stdout.readline():
            self.fail(self.finish(run).stderr)
        return run

    def end(self, run: subprocess.Popen[str]) -> tuple[Result, dict[str, Json]]:
        result = self.finish(run, "")
        self.assertEqual(result.returncode, 0, result.stderr)
        return result, by_name(self.load()["domains"])

    def assert_watts(self, domains: dict[str, Json], truths: dict[str, float]) -> None:
        """A steady load comes out exact, however the samples were timed."""
        for name, watts in truths.items():
            with self.subTest(name):
                self.assertAlmostEqual(domains[name]["watts"], watts, delta=watts / 1000)


class ProtocolTest(MeterTest):
    def test_each_meter_gives_its_true_energy_and_is_left_as_it_was(self) -> None:
        wall = self.plug(meters.WattsUp(97.2), "ttyUSB0")
        rails = self.plug(meters.PowerMon(), "ttyUSB1")
        probe = self.plug(meters.EnergyProbe([2000, 1, 500]), "ttyACM0")
        usb = self.plug(meters.Yokogawa([b"81.13E+00", b"NAN", b"1.5E+03"]), "usbtmc0")
        serial = self.plug(meters.Lmg([b"1", b"2.25E+02"]), "ttyS0")
        lan, agent = meters.Lmg([b"55.5", b"9.91E+37"]), meters.PowerInsight()
        stream = self.script("stream", "while :; do echo '# a'; echo 1.5 kW; sleep 0.05; done")
        run = self.begin(
            "wattsup:///dev/ttyUSB0?timeout=60s",
            "powermon:///dev/ttyUSB1?outlets=0-2+7&timeout=60s",
            "energyprobe:///dev/ttyACM0?outlets=0+2&ohms=0.02+0.5&timeout=60s",
            "yokogawa:///dev/usbtmc0?outlets=1-3&timeout=60s",
            "lmg:///dev/ttyS0?outlets=2&baud=9600&timeout=60s",
            f"lmg://{self.listen(lan)}?name=lan&outlets=1+2&timeout=60s",
            f"powerinsight://{self.listen(agent)}?name=pi&outlets=2+15&timeout=60s",
            f"exec:{stream}?timeout=60s",
            r"exec:printf left%2020\r\nright%2030000mW?period=100ms&timeout=60s",
            options=("-o", "run.jtap"),
        )
        # The rise between the readings on either side of the run's start is only partly the run's.
        quiet = rails.idle_ticks + 20
        wait_for(lambda: rails.idle_ticks > quiet)
        rails.busy, probe.busy = 256, 5000
        for meter in (rails, probe):
            wait_for(lambda meter=meter: not meter.busy and meter.idle_ticks > 10)
        wait_for(lambda: wall.readings > 35 and usb.readings > 4)
        _, domains = self.end(run)

        self.assert_watts(
            domains,
            {
                "outlet/ttyUSB0": 97.2,
                "outlet/usbtmc0/1": 81.13,
                "outlet/usbtmc0/3": 1500,
                "outlet/ttyS0/2": 225,
                "outlet/lan/1": 55.5,
                "outlet/pi/2": 20,
                "outlet/pi/15": 150,
                "outlet/stream": 1500,
                "outlet/printf/left": 20,
                "outlet/printf/right": 30,
            },
        )
        rail_joules = rails.VOLTS * rails.AMPERES * 256 / 512
        seconds = self.load()["seconds"]
        rows = list(
            csv.DictReader(
                self.jouletap("export", "--format=csv", "-o", "-", "run.jtap").stdout.splitlines()
            )
        )
        for name, joules in {
            "outlet/ttyUSB1/0": rail_joules,
            "outlet/ttyUSB1/7": rail_joules * 8,
            "outlet/ttyACM0/0": 2 * (0.1 / 0.02) * 0.5,
            "outlet/ttyACM0/2": 0.5 * (0.1 / 0.5) * 0.5,
        }.items():
            with self.subTest(name):
                # The readings are exact. The run's figure also has a guess for its two edges.
                counted = sum(float(row["energy_j"] or 0) for row in rows if row["domain"] == name)
                self.assertAlmostEqual(counted, joules, delta=joules / 1000)
                assert_draws(domains[name], joules / seconds, seconds)
        self.assertIsNone(domains["outlet/usbtmc0/2"]["joules"])
        self.assertIsNone(domains["outlet/lan/2"]["joules"])
        self.assertNotIn("node", domains)

        for meter in (wall, rails, probe, usb, serial, lan, agent):
            self.assertEqual(len(meter.starts), 1)
            self.assertNotRegex(b"\n".join(meter.heard), rb"(?i)#R|\*RST|CLS|CLE|INTEG|reset")
        wait_for(lambda: not any(m.running for m in (wall, rails, probe, serial, lan)))

        recorded = by_name(self.with_json("report", "run.jtap")[1]["domains"])
        self.assertEqual(recorded, domains)

    def test_a_program_may_give_a_counter_whose_last_digit_is_in_the_bound(self) -> None:
        later, first = "echo a 1.26 Wh; echo b 1.3e+03 J", "echo a 1.25 Wh; echo b 1.2e+03 J"
        plug = self.script("plug", f"if [ -e used ]; then {later}; echo >>calls; else {first}; fi")
        run = self.begin(f"exec:{plug}?period=20ms&timeout=60s")
        calls = self.folder / "calls"
        (self.folder / "used").touch()
        wait_for(lambda: calls.exists() and calls.stat().st_size > 2)
        domains = self.end(run)[1]
        for found, step in (domains["outlet/plug/a"], 36), (domains["outlet/plug/b"], 100):
            self.assertEqual(found["method"], "counter")
            self.assertGreaterEqual(found["plus_minus"], step)
            assert_inside(found, step, step / 2)
        _, listed = self.with_json("list", "--source", f"exec:{plug}?timeout=60s", "exec:*")
        self.assertEqual(by_name(listed["channels"])["exec:plug/a"]["value"], 4536)

    def test_a_program_gets_its_words_as_they_are_and_no_secrets(self) -> None:
        self.environment["JOULETAP_IPMI_PASSWORD"] = "hunter2"
        self.script("a b", 'printf "%s\\n" "$@" "$JOULETAP_IPMI_PASSWORD" >seen; echo 1')
        self.with_json("list", "--source", "exec:./a%20b $(id);x  *%2C%3F?timeout=60s")
        self.assertEqual((self.folder / "seen").read_text(encoding="utf-8"), "$(id);x\n*,?\n\n")


class PlacementTest(MeterTest):
    def test_outlets_of_several_meters_add_up_to_the_node_and_count_once(self) -> None:
        a, b = meters.PowerInsight(), meters.PowerInsight()
        run = self.begin(
            f"powerinsight://{self.listen(a)}?name=a&outlets=1&node=2+3&timeout=60s",
            f"powerinsight://{self.listen(b)}?name=b&node=4&timeout=60s",
            "exec:echo 7?name=c&node=all&id=plug&period=100ms&timeout=60s",
            "exec:echo 7?name=d&node=all&id=plug&period=100ms&timeout=60s",
        )
        before = b.readings
        wait_for(lambda: b.readings > before + 4)
        _, domains = self.end(run)
        self.assert_watts(domains, {"node": 97, "outlet/a/1": 10, "outlet/b/4": 40})
        self.assertEqual(self.load()["total"]["basis"], "node")

    def test_programs_are_told_apart_by_their_arguments_too(self) -> None:
        names = {"a": 7, "b": 20, "again": 7}
        run = self.begin(
            *(f"exec:echo {w}?name={n}&node=all&timeout=60s" for n, w in names.items())
        )
        self.assert_watts(self.end(run)[1], {"node": 27})

    def test_one_outlet_is_the_node_itself(self) -> None:
        _, listed = self.with_json("list", "--source", "exec:echo 7?node=all&timeout=60s")
        self.assertEqual(
            [(d["name"], d["channel"]) for d in listed["domains"]], [("node", "exec:echo")]
        )

    def test_the_node_is_unknown_while_an_outlet_of_it_is(self) -> None:
        good = "exec:echo 7?name=good&node=all&timeout=60s"
        for url, words in (
            ("exec:false?node=all&timeout=60s", "false: the program exited with status 1"),
            ("exec:echo a 1?node=a+b&timeout=60s", "echo: it lacks an outlet of node=a+b"),
            ("exec:seq -f o%25g%201 513?node=all&timeout=60s", "takes at most 512 outlets"),
        ):
            with self.subTest(url):
                result, domains = self.end(self.begin(good, url))
                self.assertIsNone(domains["node"]["joules"])
                self.assertIn(words, result.stderr)

    def test_only_a_meter_that_others_can_reach_has_an_identity_without_the_host(self) -> None:
        self.plug(meters.WattsUp(1), "ttyUSB0")
        urls = ("wattsup:///dev/ttyUSB0?timeout=60s", "exec:echo a 1?id=rack7&timeout=60s")
        _, listed = self.with_json(
            "list", *(f"--source={url}" for url in urls), "wattsup:*", "exec:*"
        )
        self.assertEqual(
            {channel["identity"] for channel in listed["channels"]},
            {f"/dev/ttyUSB0@{socket.gethostname()}", "id:rack7#a"},
        )

    def test_a_wrong_url_is_refused_with_its_cause(self) -> None:
        address = self.dead_address()
        for url, words in (
            ("wattsup", "such as wattsup:///dev/ttyUSB0"),
            ("watsup:///dev/ttyUSB0", "did you mean 'wattsup'?"),
            ("quantum:///dev/ttyUSB0", "no source or module named 'quantum'"),
            ("wattsup:ttyUSB0", "should look like wattsup:///dev/ttyUSB0"),
            ("wattsup+usbtmc:///dev/ttyUSB0", "only by serial, tcp"),
            ("wattsup:///dev/ttyUSB0?period=2s", "no option named 'period'; there are name,"),
            ("wattsup:///dev/ttyUSB0?baud=12345", "standard rate"),
            ("wattsup:///dev/ttyUSB0?timeout=5", "not a time"),
            ("wattsup:///dev/ttyUSB0?name=a&name=b", "given twice"),
            ("wattsup:///dev/ttyUSB0?name=a/b", "a name has"),
            ("wattsup:///dev/tty%zz", "two hex digits"),
            ("energyprobe:///dev/ttyACM0", "'ohms' is needed"),
            ("energyprobe:///dev/ttyACM0?ohms=1+2", "2 values for 1 outlet"),
            ("energyprobe:///dev/ttyACM0?ohms=1&outlets=3", "from 0 to 2"),
            (f"powerinsight://{address}?period=1ms", "from 100ms to 3600s"),
            ("exec:echo 1?timeout=60s,exec:echo 2?timeout=60s", "two meters are both outlet/echo"),
        ):
            with self.subTest(url):
                self.assert_refused(self.jouletap("list", "--source", url), 2, words)

    def test_a_module_that_was_not_built_names_its_library(self) -> None:
        self.program = shutil.copy(self.program, self.folder)
        result = self.jouletap("list", "--source", "comedi:///dev/comedi0")
        if "is needed" in result.stderr:
            self.skipTest("the module is installed on this machine")
        self.assert_refused(result, 2, "comedi.so is not installed", "comedilib")


class FaultTest(MeterTest):
    def test_a_fault_gives_a_gap_and_no_wrong_number_and_the_meter_comes_back(self) -> None:
        walls = {
            "half": b"#d,-,18,9999,22",
            "garbage": b"#d,\x00\xfe;",
            "endless": b"#d," + b"9" * 5000,
        }
        faulty: dict[str, meters.Simulator] = {
            name: self.plug(meters.WattsUp(50), name) for name in walls
        }
        urls = [f"wattsup:///dev/{name}?timeout=60s" for name in walls]
        mishaps = {**walls, "hangs-up": b"", "short": b"1:2:3;", "scpi": b"7.0E+\n"}
        for name in ("hangs-up", "short"):
            faulty[name] = meters.PowerInsight()
            urls.append(
                f"powerinsight://{self.listen(faulty[name])}?name={name}&outlets=5&timeout=60s"
            )
        faulty["scpi"] = self.plug(meters.Lmg([b"50"]), "scpi")
        probe = self.plug(meters.EnergyProbe([0, 0, 0]), "probe")
        skipping = self.plug(meters.EnergyProbe([0, 0, 0]), "skipping")
        rails = self.plug(meters.PowerMon(), "rails")
        unplugged = self.plug(meters.WattsUp(50), "unplugged")
        run = self.begin(
            *urls,
            "lmg:///dev/scpi?timeout=60s",
            "energyprobe:///dev/probe?ohms=1&timeout=60s",
            "energyprobe:///dev/skipping?ohms=1&timeout=60s",
            "powermon:///dev/rails?outlets=0-2&timeout=60s",
            "wattsup:///dev/unplugged?timeout=60s",
        )
        for name, meter in faulty.items():
            meter.mishap = mishaps[name]
        probe.mishap = rails.mishap = b"\x99"
        skipping.lost = 10
        unplugged.close()
        replugged = self.plug(meters.WattsUp(50), "unplugged")
        for meter in (*faulty.values(), probe, rails):
            wait_for(lambda meter=meter: len(meter.starts) == 2 and meter.readings > 6)
        wait_for(lambda: replugged.readings > 20)
        _, domains = self.end(run)

        self.assertEqual(len(domains), 12)
        self.assertEqual(len(skipping.starts), 1)
        for name, domain in domains.items():
            with self.subTest(name):
                watts = 0 if name.split("/")[1] in ("probe", "skipping", "rails") else 50
                self.assertIn("gap", domain["flags"])
                self.assertAlmostEqual(domain["watts"], watts, delta=0.05)

    def test_a_meter_that_is_down_is_named_and_tried_ever_less(self) -> None:
        self.add_zone()
        self.write("dev/file", "precious")
        self.plug(meters.Mute(), "mute")
        rude, began = meters.Rude(), time.monotonic()
        run = self.begin(
            f"powerinsight://{self.dead_address()}?name=dead&outlets=1&timeout=60s",
            f"powerinsight://{self.listen(rude)}?name=rude&outlets=1&timeout=60s",
            "wattsup:///dev/mute?timeout=100ms",
            "wattsup:///dev/late?timeout=60s",
            "wattsup:///dev/file?timeout=60s",
            "exec:./absent?timeout=60s",
            "exec:sleep 1000?timeout=100ms",
        )
        late = self.plug(meters.WattsUp(50), "late")
        wait_for(lambda: len(rude.starts) > 2 and late.readings > 20)
        result, domains = self.end(run)

        for attempt, when in enumerate(rude.starts):
            self.assertGreaterEqual(when - began, 0.25 * (2**attempt - 1))
        self.assert_watts(domains, {"outlet/late": 50})
        self.assertIsNone(domains["outlet/mute"]["joules"])
        self.assertEqual((self.sysroot / "dev/file").read_text(encoding="utf-8"), "precious")
        for words in (
            "dead: cannot connect: Connection refused",
            "rude: the connection was lost",
            "mute: no reading came within 100 ms",
            "dev/file is not a device",
            "cannot run './absent': No such file",
            "sleep: no reading came within 100 ms",
        ):
            self.assertIn(words, result.stderr)

    def test_a_rail_sensor_that_stops_answering_is_a_gap(self) -> None:
        rails = self.plug(meters.PowerMon(), "rails")
        run = self.begin("powermon:///dev/rails?outlets=0-1&timeout=60s")
        rails.dead, before = 1, rails.idle_ticks
        wait_for(lambda: rails.idle_ticks > before + 30)
        self.assertIn("gap", self.end(run)[1]["outlet/rails/1"]["flags"])

    def test_a_port_is_not_taken_from_another_run(self) -> None:
        wall = self.plug(meters.WattsUp(50), "ttyUSB0")
        first = self.begin("wattsup:///dev/ttyUSB0?timeout=60s")
        second = self.jouletap("run", "--source", "wattsup:///dev/ttyUSB0?timeout=60s", "true")
        self.assertIn("another program is using", second.stderr)
        self.assertEqual(wall.heard, [b"#L,W,3,E,1,1;"])
        self.end(first)

    def test_the_services_outlet_is_its_readers_node(self) -> None:
        self.plug(meters.Lmg([b"50"]), "ttyUSB0")
        url = "lmg:///dev/ttyUSB0?node=1&timeout=60s"
        self.write("sys/class/hwmon/hwmon0/name", "power_meter\n")
        self.write("sys/class/hwmon/hwmon0/power1_average", "200000000\n")
        self.start([self.program, "serve", "--source", url])
        wait_for((self.sysroot / "run/jouletap/live").exists)
        # The second reader names the meter too, and finds its port taken by the service.
        for options in ((), ("--source", url)):
            with self.subTest(options):
                _, summary = self.with_json("run", *options, "sleep", "0.7")
                domains = by_name(summary["domains"])
                assert_draws(summary["total"], 50, summary["seconds"])
                assert_draws(domains["sensor/hwmon.node"], 200, summary["seconds"])

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_the_service_gets_its_meter_back_and_starts_no_program_as_root(self) -> None:
        analyser = self.plug(meters.Lmg([b"50"]), "ttyUSB0")
        urls = "lmg:///dev/ttyUSB0?node=1&timeout=60s,exec:id -u?period=60s&timeout=60s"
        service = self.start([self.program, "serve", "--user", "nobody", "--source", urls])
        wait_for((self.sysroot / "run/jouletap/live").exists)
        analyser.mishap = b"?\n"
        wait_for(lambda: len(analyser.starts) > 1 and analyser.readings > 15)
        wait_for(lambda: self.with_json("run", "sleep", "0.5")[1]["total"]["joules"])
        summary = self.load()
        domains = by_name(summary["domains"])
        assert_draws(domains["node"], 50, summary["seconds"])
        self.assertAlmostEqual(domains["outlet/id"]["watts"], NOBODY, delta=NOBODY / 2)
        service.terminate()
        self.assertEqual(self.finish(service).stderr, "")
        wait_for(lambda: not analyser.running)
