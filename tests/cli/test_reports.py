"""What `run`, `list` and `doctor` say, on machines made of plain files."""

import os
import re
import resource
import shutil
import socket
from pathlib import Path

from support import CommandTest, by_name, parse_json, python

MEBIBYTE = 2**20
ODD = b'a"\\\x1b[31m\x07\xff\xc2\x9b\xc3\xa9'
MANUAL = Path(__file__).resolve().parents[2] / "docs/command.md"


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(keys_in(list(value.values())))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


class MachineTest(CommandTest):
    def add_chip(self, rails, label=b"rail"):
        """A chip that no table knows, whose rail N draws N watts, with a thermometer."""
        self.write("sys/class/hwmon/hwmon0/name", "acme\n")
        self.write("sys/class/hwmon/hwmon0/temp1_input", "41500\n")
        for rail in range(1, rails + 1):
            self.write(f"sys/class/hwmon/hwmon0/power{rail}_input", f"{rail}000000\n")
            self.write(f"sys/class/hwmon/hwmon0/power{rail}_label", label + b"%d\n" % rail)

    def add_locked_zone(self):
        counter = self.add_zone()
        counter.chmod(0)
        self.add_host()
        self.become_ordinary_user()
        return "/" + str(counter.relative_to(self.sysroot))


class Run(MachineTest):
    def test_json_has_the_agreed_keys(self):
        self.add_zone()
        _, document = self.with_json("run", "true")
        figure = {"joules", "plus_minus", "watts", "flags"}
        domain = {"name", "peak_watts", "coverage", "channel", "method"}
        self.assertEqual((document["schema"], document["regions"]), (1, []))
        self.assertGreater(document["seconds"], 0)
        self.assertLessEqual(figure | {"basis", "covers"}, set(document["total"]))
        self.assertLessEqual(figure | domain, set(by_name(document["domains"])["cpu/0"]))
        node = {"host": socket.gethostname(), "ranks": 1, "total": document["total"]}
        self.assertEqual(document["nodes"], [node])

    def test_without_any_sensor_the_total_is_unknown_and_never_zero(self):
        result, document = self.with_json("run", "true")
        total = document["total"]
        self.assertEqual((total["basis"], total["joules"], total["watts"]), ("none", None, None))
        self.assertRegex(result.stderr, r"(?s)total +unknown.*jouletap doctor")

    def test_a_root_only_counter_gets_one_line_and_no_zeros(self):
        counter = self.add_locked_zone()
        result, document = self.with_json("run", "true")
        _, diagnosis = self.with_json("doctor")
        lines = [line for line in result.stderr.splitlines() if "energy_uj" in line]
        self.assertEqual(len(lines), 1, result.stderr)
        self.assertIn(counter, lines[0])
        self.assertIn(by_name(diagnosis["sources"])["powercap"]["remedy"], lines[0])
        self.assertEqual(document["total"]["basis"], "estimate")
        measured = [each for each in document["domains"] if each["name"] != "estimate"]
        self.assertEqual([each for each in measured if each["joules"] is not None], [])

    def test_measured_only_names_the_root_only_counter(self):
        counter = self.add_locked_zone()
        self.assert_refused(self.jouletap("run", "--measured-only", "true"), 125, counter)

    def test_cpu_time_and_memory_agree_with_the_commands_own_account(self):
        work = (
            f"import resource, time; held = b'x' * {64 * MEBIBYTE}\n"
            "while time.process_time() < 0.2: pass\n"
            "print(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
        )
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        result, document = self.with_json("run", *python(work))
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds, kibibytes = map(float, result.stdout.split())
        activity = document["activity"]
        with_wrapper = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        self.assertTrue(seconds <= activity["cpu_seconds"] <= with_wrapper, activity)
        self.assertAlmostEqual(activity["busy_cpus"] * document["seconds"], activity["cpu_seconds"])
        self.assertAlmostEqual(activity["peak_memory_bytes"], kibibytes * 1024, delta=4 * MEBIBYTE)
        self.assertEqual(activity["cpus"], os.cpu_count())

    def test_an_ordinary_user_sees_the_io_of_the_commands_children(self):
        if not Path("/proc/self/io").exists():
            self.skipTest("this kernel does not count I/O")
        self.become_ordinary_user()
        script = f"head -c {3 * MEBIBYTE} /dev/zero > /dev/null; :"
        result, document = self.with_json("run", "-a", "-e", "process:io.wchar", "sh", "-c", script)
        self.assertEqual(document["activity"]["written_bytes"], 3 * MEBIBYTE)
        self.assertEqual(document["channels"][0]["value"], 3 * MEBIBYTE)
        self.assertIn("3.00 MiB written", result.stderr)

    def test_a_gauge_shows_its_range_and_a_lost_one_is_unknown(self):
        self.add_chip(rails=0)
        lost = self.write("sys/class/hwmon/hwmon0/temp2_input", "")
        heat = ["sh", "-c", 'printf 60000 1<> "$0"', lost.with_name("temp1_input")]
        result, document = self.with_json("run", "-e", "*temp1*", "-e", "*temp2*", *heat)
        warmed, unknown = document["channels"]
        self.assertEqual((warmed["min"], warmed["max"], warmed["value"]), (41.5, 60, 60))
        self.assertEqual((unknown["min"], unknown["value"]), (None, None))
        self.assertRegex(
            result.stderr, r"temp1_input +60 .*min 41.5.*max 60\n.*temp2_input +unknown"
        )

    def test_thirty_rails_are_cut_short_in_the_table_only(self):
        self.add_chip(rails=30)
        result, document = self.with_json("run", "true")
        self.assertIn("30 more under sensor/", result.stderr)  # each is dwarfed by its bound
        self.assertEqual(len(document["domains"]), 30)
        self.assertEqual(self.jouletap("run", "--all", "true").stderr.count("sensor/"), 30)


class Text(MachineTest):
    def everything(self):
        """The text and the JSON of each command, on a machine with odd labels."""
        self.add_zone()
        self.add_chip(rails=1, label=ODD)
        for words in (
            ["run", "-a", "-e", "hwmon:*", "true", ODD],
            ["list", "-a"],
            ["doctor", "-a"],
        ):
            result, document = self.with_json(*words)
            yield words[0], result.stdout + result.stderr, document

    def test_any_bytes_stay_text(self):
        as_text = ODD.decode(errors="replace")
        for command, text, document in self.everything():
            for output in (text, (self.folder / "result.json").read_text(encoding="utf-8")):
                self.assertNotRegex(output, "[\x00-\x09\x0b-\x1f\x7f-\x9f]")
            if command == "run":
                self.assertEqual(document["command"], ["true", as_text])
            if command != "doctor":
                self.assertIn(as_text + "1", [each["label"] for each in document["channels"]])
                self.assertIn("\\x1b[31m\\x07\\xff\\xc2\\x9bé", text)

    def test_ascii_outside_utf8_locales(self):
        self.environment.update(LC_ALL="C", LANG="en_US.UTF-8")
        for _, text, _ in self.everything():
            self.assertTrue(text.isascii(), text)
        self.assertIn("+/-", self.on_two_sockets())

    def on_two_sockets(self):
        return self.simulate("two_sockets", self.program, "run", "sleep", "0.5").stderr

    def test_the_charset_is_the_locales_own_and_not_its_names(self):
        self.environment["LC_ALL"] = "nowhere.UTF-8"
        self.assertIn("+/-", self.on_two_sockets())
        self.environment["LC_ALL"] = "C.UTF-8"
        self.assertIn("±", self.on_two_sockets())

    def test_a_decimal_comma_changes_nothing(self):
        source = self.folder / "comma.def"
        source.write_text(
            'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
        )
        if shutil.which("localedef"):
            self.execute(["localedef", "--force", "-i", source, self.folder / "comma"])
        del self.environment["LC_ALL"]
        self.environment.update(LOCPATH=str(self.folder), LC_NUMERIC="comma")
        self.environment["LSAN_OPTIONS"] = "detect_leaks=0"  # newlocale() leaks glibc's LOCPATH
        probe = "import locale as l; l.setlocale(l.LC_NUMERIC, ''); print(l.str(0.5))"
        if self.execute(python(probe)).stdout != "0,5\n":
            self.skipTest("cannot build a locale")
        self.add_chip(rails=0)
        result, document = self.with_json("run", "--interval", "0.5s", "-e", "*temp1*", "true")
        self.assertEqual(document["channels"][0]["value"], 41.5)
        self.assertIn("41.5", result.stderr)

    def test_the_manual_has_every_json_key_and_option(self):
        manual = MANUAL.read_text(encoding="utf-8")
        for command, _, document in self.everything():
            for key in keys_in(document):
                self.assertIn(f"`{key}`", manual)
            if command != "doctor":
                for option in re.findall(r"--[a-z-]+", self.jouletap(command, "--help").stdout):
                    self.assertIn(f"`{option}", manual)


class List(MachineTest):
    def test_domains_with_their_channels_and_the_basis(self):
        self.add_zone()
        self.add_zone("intel-rapl:0:0", "dram")
        result, document = self.with_json("list")
        self.assertRegex(result.stdout, r"powercap +on")
        self.assertRegex(result.stdout, r"└─ mem/0 +counter +powercap:intel-rapl:0:0\n")
        self.assertRegex(result.stdout, r"components: .*cpu \+ mem")
        self.assertRegex(result.stdout, r"powercap:intel-rapl:0 +1 J +energy +package-0\n")
        self.assertEqual(document["total"]["covers"], ["cpu", "mem"])
        channel = by_name(document["channels"])["powercap:intel-rapl:0"]
        self.assertEqual((channel["value"], channel["unit"], channel["domain"]), (1, "J", "cpu/0"))
        self.assertAlmostEqual(channel["wraps_at"], 262143.32885, places=3)

    def test_activity_is_summarised_unless_asked_for(self):
        short, document = self.with_json("list")
        names = [each["name"] for each in document["channels"]]
        own = [name for name in names if name.startswith("process:")]
        self.assertIn(f"process:* has {len(own)} channels", short.stdout)
        self.assertNotIn(own[0], short.stdout)
        self.assertLessEqual(set(names), set(self.jouletap("list", "--all").stdout.split()))
        matches = self.jouletap("list", "process:*", own[0]).stdout.splitlines()
        self.assertEqual([line.split()[0] for line in matches], own)

    def test_json_on_standard_output_stands_alone(self):
        for command in ("list", "doctor"):
            self.assertEqual(parse_json(self.jouletap(command, "--json", "-").stdout)["schema"], 1)

    def test_every_line_about_the_estimate_says_what_it_is(self):
        self.add_host()
        for command in ("list", "doctor"):
            result, document = self.with_json(command)
            self.assertIn("NOT MEASURED", result.stdout)
            for line in result.stdout.splitlines():
                if "estimate:host" in line:
                    self.assertIn("estimated", line)
            for entry in (document["total"], *document["domains"]):
                self.assertEqual((entry["method"], entry["flags"]), ("model", ["estimated"]))
        _, document = self.with_json("list", "estimate:*")
        self.assertEqual(document["channels"][0]["flags"], ["estimated"])


class Doctor(MachineTest):
    def test_every_source_that_is_off_says_why(self):
        self.add_host()
        result, document = self.with_json("doctor", "--all")
        self.assertIn("/sys/class/powercap", by_name(document["sources"])["powercap"]["reason"])
        for source in document["sources"]:
            if source["state"] == "off":
                self.assertFalse(source["denied"])
                reason = re.escape(source["reason"])
                self.assertRegex(result.stdout, rf"{source['name']} +off +{reason}\n")

    def test_a_remedy_is_on_a_line_of_its_own(self):
        counter = self.add_locked_zone()
        result, document = self.with_json("doctor")
        source = by_name(document["sources"])["powercap"]
        self.assertEqual((source["state"], source["denied"]), ("off", True))
        self.assertRegex(result.stdout, rf"powercap +denied .*{counter}")
        self.assertIn(source["remedy"], map(str.strip, result.stdout.splitlines()))

    def verdict(self, *options):
        text = self.jouletap("doctor", *options).stdout
        return text.splitlines()[0], text

    def test_a_vm_is_told_that_it_has_no_sensor_and_gets_no_remedy(self):
        self.add_host()
        (self.sysroot / "sys/class/powercap").mkdir(parents=True)
        first, text = self.verdict()
        self.assertEqual(first, "This machine has no energy sensor, unless it lacks only a driver.")
        self.assertIn("sudo modprobe intel_rapl_msr\n", text)
        self.write("proc/cpuinfo", "vendor_id\t: GenuineIntel\nflags\t: fpu hypervisor\n\n")
        for options in ((), ("--all",)):
            first, text = self.verdict(*options)
            self.assertEqual(first, "This VM has no energy sensor.")
            self.assertNotIn("sudo", text)
        self.assertLessEqual(len(self.verdict()[1].splitlines()), 6)

    def test_no_rapl_driver_is_offered_where_it_would_add_nothing(self):
        self.write("proc/cpuinfo", "processor\t: 0\nCPU implementer\t: 0x41\n\n")
        self.assertEqual(self.verdict()[0], "This machine has no energy sensor.")
        self.assertNotIn("modprobe", self.verdict("--all")[1])
        self.add_host()
        self.add_zone()
        self.assertEqual(self.verdict()[0], "This machine has working energy sensors.")
        self.assertNotIn("modprobe", self.verdict("--all")[1])

    def test_the_remedies_for_a_denied_sensor_suit_the_place(self):
        self.add_locked_zone()
        first, text = self.verdict()
        self.assertEqual(first, "This machine has energy sensors that you may not read.")
        self.assertIn(" sudo jouletap serve\n", text)
        self.assertNotRegex(text, "modprobe|systemctl|host")
        self.write(".dockerenv", "")
        self.assertIn("run such commands on its host", self.verdict()[1])
        self.assertNotIn("serve", self.verdict()[1])

    def test_a_named_source_that_is_off_says_why(self):
        first, text = self.verdict("--source", "cray")
        self.assertEqual(first, "The sources that were named give no energy sensor.")
        self.assertRegex(text, r"cray +off +no .*pm_counters\n")
