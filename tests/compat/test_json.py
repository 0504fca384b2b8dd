"""Every command's real JSON against the published schema."""

import concurrent.futures

import jsonschema
from names import SCHEMA, STORED
from support import BUILD, SIMULATE, SKIPPED, CommandTest, parse_json

COST = ["--price", "0.3EUR", "--grid", "400", "--pue", "1.2"]


def closed(schema):
    """The published schema leaves room for later keys and words. This release may use no such."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: closed(value) for key, value in schema.items()}
    if "properties" in schema:
        schema["additionalProperties"] = False
    if "examples" in schema:
        schema["enum"] = [*schema["examples"], None]
    return schema


DEFINITIONS = closed(SCHEMA["$defs"])


def faults(command, document):
    schema = {"$ref": f"#/$defs/{command}", "$defs": DEFINITIONS}
    errors = jsonschema.Draft202012Validator(schema).iter_errors(document)
    return [f"{list(error.absolute_path)}: {error.message}" for error in errors]


class Json(CommandTest):
    def check(self, command, *arguments):
        _, document = self.with_json(command, *arguments)
        self.assertEqual(faults(command, document), [])
        return document

    def test_the_schema_is_valid_and_only_its_closed_form_refuses_more(self):
        jsonschema.Draft202012Validator.check_schema(SCHEMA)
        document = self.check("report", STORED / "regions.jtap")
        document["total"]["later"] = 1
        jsonschema.validate(document, SCHEMA)
        self.assertRegex(faults("report", document)[0], "'later'")
        document["total"].pop("later")
        document["regions"][0].pop("joules")
        self.assertRegex(faults("report", document)[0], "'joules'")

    def test_reports(self):
        run, log = STORED / "regions.jtap", STORED / "log.jtap"
        for key, *arguments in [
            ("functions", STORED / "profile.jtap"),
            ("domains", log),
            ("warnings", STORED / "job"),
            ("excerpt", "--from", "0.1", run),
            ("cost", *COST, run),
            ("log", "--with", log, "--offset", "0s", run),
        ]:
            with self.subTest(key):
                self.assertTrue(self.check("report", *arguments)[key])

    def test_a_machine_with_nothing_and_one_with_an_estimate(self):
        for prepare in lambda: None, self.add_host:
            prepare()
            self.check("run", "true")
            self.check("list")
            self.check("doctor", "--check")

    def test_limits(self):
        for end, watts in ("current", 3050), ("min", 500), ("max", 3050):
            self.write(f"sys/firmware/opal/powercap/system-powercap/powercap-{end}", f"{watts}\n")
        listing = [self.program, "limits", "--json", "listing.json"]
        self.assertTrue(self.check("run", "--limit", "node=2kW", *listing)["limits"])
        self.assertTrue(self.load("listing.json")["leases"])
        self.assertEqual(faults("limits", self.load("listing.json")), [])

    def test_calibrate(self):
        for duration in "60ms", "1s":  # on a busy machine, short loads may be refused as vague
            options = ["-o", "node.model", "--json", "-", "--duration", duration]
            result = self.simulate("calibration_stand", self.program, "calibrate", *options)
            if result.returncode == 0:
                break
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(faults("calibrate", parse_json(result.stdout)), [])

    def test_tune(self):
        options = ["--control=cpu-clock", "--max-slowdown=100%", "--repeat=1", "--budget=5s"]
        job = [BUILD / "tests/sim/work", "0.05", "0", "0"]
        _, document = self.with_json("tune", *options, *job, machine="capped_cpu")
        self.assertEqual(faults("tune", document), [])

    def test_a_simulated_machine(self):
        baseline = ["--baseline", STORED / "compare.baseline"]
        lines = [
            ["run", "-e", "powercap:*:0", "-e", "process:*", self.program, "mark", "end", "none"],
            ["list"],
            ["compare", "-r2", "--repeat=1", "--scan", "n", "1,2", *baseline, *COST, ": {n}"],
            ["top", "--batch", "--count", "1", "--interval", "200ms"],
        ]

        def perform(line):
            json = [] if line[0] == "top" else ["--json", "-"]
            return self.execute([SIMULATE, "two_sockets", "--", self.program, *json, *line])

        with concurrent.futures.ThreadPoolExecutor(len(lines)) as pool:
            results = list(pool.map(perform, lines))
        for (command, *_), result in zip(lines, results):
            if result.returncode == SKIPPED:
                self.skipTest(f"cannot mount the simulated machine: {result.stderr}")
            with self.subTest(command):
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertEqual(faults(command, parse_json(result.stdout)), [])
