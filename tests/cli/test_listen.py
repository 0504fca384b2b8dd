"""jouletap serve --listen, as a scraper on loopback sees it."""

from __future__ import annotations

import contextlib
import grp
import http.client
import os
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from support import BUILD, NOBODY, PATIENCE, SIMULATE, SKIPPED, CommandTest

CPU = 'jouletap_energy_joules_total{domain="cpu/0",estimated="false"}'
CGROUPS = "jouletap_cgroup_energy_joules_total"

Samples = dict[str, float]


def descendants(pid: int) -> list[int]:
    children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return [pid for child in children for pid in (child, *descendants(child))]


def status_field(pid: int, name: str) -> int:
    return int(re.findall(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def sum_of(samples: Samples, metric: str) -> float:
    return sum(value for name, value in samples.items() if name.startswith(metric))


class WithoutPluginTest(CommandTest):
    def test_the_missing_library_is_named(self) -> None:
        self.become_ordinary_user()  # with a copy of the command alone
        result = self.jouletap("serve", "--listen", "nowhere")
        if "nowhere" in result.stderr:
            self.skipTest("the plug-in is within reach")
        self.assert_refused(result, 1, "--listen", "libmicrohttpd")


class ListenTest(CommandTest):
    def setUp(self) -> None:
        if not (BUILD / "serve-http.so").exists():
            self.skipTest("built without libmicrohttpd")
        super().setUp()

    def serve(self, *options: str, port: int = 0) -> subprocess.Popen[str]:
        address = f"127.0.0.1:{port}"
        process = self.start(
            [SIMULATE, "services", self.program, "serve", "--listen", address, *options]
        )
        line = process.stderr.readline()
        if "fuse" in line.lower() and process.wait() == SKIPPED:
            self.skipTest(line)
        self.addCleanup(self.stop, process)
        self.assertRegex(line, r"^jouletap: metrics are at http://127\.0\.0\.1:\d+/metrics$")
        self.port = int(re.findall(r":(\d+)/", line)[0])
        return process

    def stop(self, process: subprocess.Popen[str]) -> None:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
            result = self.finish(process)
            self.assertEqual((result.returncode, result.stderr), (0, ""))

    def scrape(self) -> Samples:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode("utf-8").split("\n")
        connection.close()
        pairs = [line.rsplit(" ", 1) for line in lines[:-1] if not line.startswith("#")]
        self.assertEqual(len(pairs), len(dict(pairs)))
        return {name: float(value) for name, value in pairs}

    def scrape_until(self, condition: Callable[[Samples], object]) -> Samples:
        deadline = time.monotonic() + PATIENCE
        while not condition(samples := self.scrape()):
            self.assertLess(time.monotonic(), deadline, samples)
            time.sleep(0.02)
        return samples

    def listener(self, process: subprocess.Popen[str]) -> int:
        """The service's second child, which comes after the collector."""
        return descendants(process.pid)[2]

    def test_scraping_faster_shows_nothing_finer(self) -> None:
        """Not even if the listener's user could read the fast table."""
        group = grp.getgrgid(os.getegid() if os.geteuid() else NOBODY).gr_name
        user = ["--user", "nobody"] if os.geteuid() == 0 else []
        process = self.serve("--fast-group", group, "--interval", "2ms", *user)
        self.scrape_until(lambda samples: sum_of(samples, CGROUPS))
        start, scrapes = time.monotonic(), []
        while time.monotonic() < start + 1.2:
            scrapes.append(self.scrape())
        seconds = time.monotonic() - start

        joules = [samples[CPU] for samples in scrapes if CPU in samples]
        shares = {sum_of(samples, CGROUPS) for samples in scrapes} - {0}
        self.assertEqual(joules, sorted(joules))
        self.assertLessEqual(len(set(joules)), 10 * seconds + 3)
        self.assertLessEqual(len(shares), seconds + 3)
        if os.geteuid() == 0:
            listener = self.listener(process)
            self.assertEqual(status_field(listener, "Uid"), NOBODY)
            tables = re.findall(r"/run/jouletap/(\S+)", Path(f"/proc/{listener}/maps").read_text())
            self.assertEqual(set(tables), {"live"})

    def test_cgroups_get_their_shares_under_names_that_are_text(self) -> None:
        self.environment["JOULETAP_IDLE"] = "50W"
        self.serve()
        samples = self.scrape_until(lambda samples: sum_of(samples, CGROUPS) > 300)
        for name, part in (
            ("(idle)", 0.25),
            ("/system.slice/db.service", 0.5),
            (r"/odd \"\\\\x0a\\xff", 0.25),
        ):
            joules = samples[f'{CGROUPS}{{cgroup="{name}",estimated="false",method="model"}}']
            self.assertAlmostEqual(joules / sum_of(samples, CGROUPS), part, delta=0.08)

    def test_counters_outlast_a_new_collector(self) -> None:
        process = self.serve()
        before = self.scrape_until(lambda samples: sum_of(samples, CGROUPS))
        os.kill(descendants(process.pid)[0], signal.SIGHUP)

        def has_risen(samples: Samples) -> bool:
            for name in samples.keys() & before.keys():
                self.assertTrue("_total" not in name or samples[name] >= before[name], name)
            return sum_of(samples, CGROUPS) > sum_of(before, CGROUPS) + 100

        self.scrape_until(has_risen)

    def test_bad_requests_leave_no_memory_behind(self) -> None:
        process = self.serve()
        self.scrape_until(lambda samples: sum_of(samples, CGROUPS))

        def bad_requests() -> None:
            clients = []
            for request in (b"GET /met", b"GET /" + b"x" * 50000, b"\xff\0\r\n\r\n") * 60:
                clients.append(socket.create_connection(("127.0.0.1", self.port)))
                with contextlib.suppress(ConnectionError):
                    clients[-1].sendall(request)
            self.scrape_until(lambda samples: CPU in samples)
            for client in clients:
                client.close()

        kibibytes = status_field(self.listener(process), "VmRSS")
        for _ in range(4):
            bad_requests()
        # 64 connections' worth, where 720 were made. Sanitizers hold on to freed memory.
        if not re.search(rb"__[at]san_init", Path(self.program).read_bytes()):
            self.assertLess(status_field(self.listener(process), "VmRSS"), kibibytes + 1500)

    def test_a_restart_gets_the_same_port(self) -> None:
        process = self.serve()
        with socket.create_connection(("127.0.0.1", self.port)):
            self.scrape()
            self.stop(process)
        self.serve(port=self.port)
        self.scrape_until(lambda samples: CPU in samples)

    def test_a_bad_address_is_refused(self) -> None:
        for address in ("9877", ":9877", "127.0.0.1", "::1:9877", "nohost:9877", "[127.0.0.1]:1"):
            result = self.jouletap("serve", "--listen", address)
            self.assert_refused(result, 2, f"'{address}'", "such as 127.0.0.1:9877")
        for port in ("", "65536", "-1", "80x"):
            result = self.jouletap("serve", "--listen", f"127.0.0.1:{port}")
            self.assert_refused(result, 2, "port must be a number")

    def test_a_busy_address_is_refused_before_anything_starts(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as busy:
            address = f"127.0.0.1:{busy.getsockname()[1]}"
            result = self.jouletap("serve", "--listen", address)
        self.assert_refused(result, 1, address, "another program")
        self.assertEqual(list(self.sysroot.iterdir()), [])

    def test_a_bad_idle_power_ends_the_service(self) -> None:
        self.environment["JOULETAP_IDLE"] = "lots"
        result = self.simulate("services", self.program, "serve", "--listen", "127.0.0.1:0")
        self.assertEqual(result.returncode, 1)
        self.assertIn("idle power 'lots'", result.stderr)
