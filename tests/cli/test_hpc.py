"""The command on POWER9 and Cray nodes, and with PAPI's names."""

import unittest

from support import CommandTest, by_name
from truth import assert_draws

COUNTERS = "sys/cray/pm_counters/"


class LiveNodes(CommandTest):
    def check(self, machine: str, watts: dict[str, float]) -> None:
        _, result = self.with_json("run", "--", "sleep", "1", machine=machine)
        domains = by_name(result["domains"])
        self.assertEqual(result["total"]["basis"], "node")
        for name, truth in watts.items():
            with self.subTest(name):
                assert_draws(domains[name], truth, result["seconds"])

    def test_cray_ex(self) -> None:
        self.check("cray_ex", {"node": 2000, "cpu": 140, "gpu": 1720, "gpu/7": 490})

    def test_power9_export(self) -> None:
        self.check("power9_occ", {"node": 2025, "cpu/1": 99, "gpu": 1500})


class PapiNames(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write(COUNTERS + "power", "873 W\n")
        self.write(COUNTERS + "power_cap", "2500 W\n")

    def test_a_glob_adds_the_channels_under_their_own_names(self) -> None:
        _, result = self.with_json("run", "-e", "cray_pm:::PM_POWER*:NODE", "--", "true")
        channels = by_name(result["channels"])
        self.assertEqual(set(channels), {"cray:power", "cray:power_cap"})
        self.assertEqual(channels["cray:power_cap"]["value"], 2500)

    def test_a_slip_gets_the_nearest_name(self) -> None:
        result = self.jouletap("run", "-e", "cray_pm:::PM_POWER:NOD", "--", "true")
        self.assert_refused(result, 125, "'cray_pm:::PM_POWER:NODE'")


if __name__ == "__main__":
    unittest.main()
