"""A secret in each kind of URL of the service, and a search of every output for it."""

import re
import socket
import urllib.request

from metering import PASSWORD, QUICK, MeterTest, udp_socket
from redfish_server import Bmc, machine, power
from support import BUILD, PATIENCE, by_name, wait_for

TOKEN = "SECRET-of-the-scraper"
PLUG = """#!/bin/sh
[ -n "$NOISY" ] && echo "called with $*" >&2
case $1 in
garble) echo "bad option: $*" ;;
ask) read -r word && [ "$word" = SECRET-file ] && echo 30 ;;
*) echo "$1" ;;
esac
"""


class PrivateTest(MeterTest):
    module = "redfish"

    def setUp(self):
        super().setUp()
        self.plug = self.folder / "plug"
        self.plug.write_text(PLUG)
        self.plug.chmod(0o755)
        self.table = self.sysroot / "run/jouletap/live"

    def configure(self, *urls):
        file = self.write("etc/jouletap/sources", "\n".join(urls))
        file.chmod(0o600)
        return file

    def urls(self):
        silent = udp_socket()
        self.addCleanup(silent.close)
        address = "{}:{}".format(*silent.getsockname())
        file = self.private_file("SECRET-file\n").rename(self.folder / "SECRET-path")
        self.environment["JOULETAP_REDFISH_PASSWORD"] = PASSWORD
        bmc, other = (Bmc(machine(Power=power(200)), PASSWORD) for _ in range(2))
        quick = f"password-file={file}&timeout=200ms"
        urls = [
            f"exec:{self.plug} 10 -u admin:SECRET?node=all&{QUICK}",
            f"exec:{self.plug} 20 --key=/SECRET?name=second&node=all&{QUICK}",
            f"exec:env KEY=SECRET {self.plug} 40?{QUICK}",
            f"exec:{self.plug} garble SECRET?name=garbled&{QUICK}",
            f"exec:{self.plug} ask?name=asks&password-file={file}&{QUICK}",
            "exec:false SECRET",
            "exec:absent SECRET",
            bmc.url(QUICK),
            f"redfish+http://SECRET@{other.address}?name=rejected&{quick}",
            f"snmp://{address}?name=community&{quick}",
            f"snmp://SECRET@{address}?name=user&{quick}",
            f"ipmi://SECRET@{address}?name=ipmi&{quick}",
        ]
        return [url for url in urls if (BUILD / f"{re.split('[+:]', url)[0]}.so").exists()]

    def outputs(self):
        """Of all commands that tell of meters."""
        found = {}
        for words in (
            "list --all",
            "doctor",
            "--json list.json list --all",
            "--json doctor.json doctor",
            "capture -o capture.tar",
            "--json run.json run --all -o run.jtap sleep 0.3",
            "--json report.json report --all run.jtap",
            "report --html page.html run.jtap",
            "export -o run.pftrace run.jtap",
        ):
            result = self.jouletap(*words.split())
            self.assertIn(result.returncode, (0, 1) if "doctor" in words else (0,), result.stderr)
            found[words] = (result.stdout + result.stderr).encode()
        for pattern in "*.json", "*.tar", "run.*", "*.html":
            found.update({file.name: file.read_bytes() for file in self.folder.glob(pattern)})
        return found

    def assert_private(self, outputs):
        for name, output in outputs.items():
            self.assertEqual(re.findall(rb".{0,60}SECRET", output), [], name)

    def test_no_output_holds_a_secret(self):
        sources = self.configure(*self.urls())
        self.assert_private(self.outputs())

        listens = (BUILD / "serve-http.so").exists()
        listen = ["--listen", "127.0.0.1:0", "--token-file", self.private_file(TOKEN)]
        command = [self.program, "serve", *listen * listens]
        service = self.start(command, env={**self.environment, "NOISY": "1"})
        wait_for(self.table.exists)
        sources.unlink()  # as good as closed to the users
        outputs = {**self.outputs(), "table": self.table.read_bytes()}
        if listens:
            line = service.stderr.readline()
            outputs["first line"] = line.encode()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.addheaders = [("Authorization", f"Bearer {TOKEN}")]
            with direct.open(re.findall(r"http://\S+", line)[0], timeout=PATIENCE) as page:
                outputs["metrics"] = page.read()
            self.assertIn(b"outlet/second", outputs["metrics"])
        service.terminate()
        self.assert_private({**outputs, "log": self.finish(service).stderr.encode()})

        # Nor is anything derived from a secret, and the meters are still told apart.
        channels = by_name(self.load("list.json")["channels"])
        for name in "plug", "second", "env", "asks":
            identity = channels[f"live:outlet/{name}"]["identity"]
            self.assertEqual(identity, f"exec:{name}@{socket.gethostname()}")

    def test_a_program_gets_the_password_file_as_its_input(self):
        file = self.private_file("SECRET-file\n")
        url = f"exec:{self.plug} ask?password-file={file}&{QUICK}"
        self.assert_steady(self.end(self.begin(url))["outlet/plug"], 30)

    def test_a_mistake_is_refused_without_being_quoted(self):
        address = Bmc(machine()).address
        for url in (
            f"exec:{self.plug} -p a?SECRET",
            f"exec:{self.plug} -p a?SECRET=b",
            f"exec:{self.plug}%20-p%20SECRET",
            f"exec:{self.plug}\t-p\tSECRET",
            f"exec:KEY=SECRET {self.plug}",
            f"{self.plug} -p SECRET",
            f"{self.plug} SECRET:a",
            f"exec:{self.plug} a?password-file=SECRET",
            f"redfish://{address}/SECRET@{address}",
            f"redfish://{address}?SECRET",
        ):
            with self.subTest(url):
                self.configure(url)
                result = self.jouletap("serve")
                self.assertNotEqual(result.returncode, 0)
                self.assertRegex(result.stderr, "^jouletap: ")
                self.assertNotIn("SECRET", result.stderr)
