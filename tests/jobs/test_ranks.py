"""jouletap run as a rank."""

import os
import re
import signal
import socket
import time
from pathlib import Path

from ranks import HELD, MARKING, SOCKETS, RankTest, quieten
from support import BUILD, NOBODY, PATIENCE, by_name, wait_for
from truth import live_cap


class Coverage(RankTest):
    def test_the_node_counts_once_whoever_ends_first(self):
        host = self.on_machine("two_sockets")
        quieten(host)
        truth = -host.joules(*SOCKETS)
        first = self.begin(self.slurm(0, "4"), "-o", "job", "--json", "result.json")
        keeper = self.keeper_of(first)
        host.set_watts("cpu0", 300)
        killed, early, last = (
            self.begin(self.slurm(i, "4"), "-o", "job", "--json", "result.json") for i in (1, 2, 3)
        )
        self.assertEqual(self.end(first), "")
        os.killpg(killed.pid, signal.SIGKILL)
        killed.wait()
        self.assertEqual(self.end(early), "")
        time.sleep(0.3)
        quieten(host)
        table = self.end(last)
        truth += host.joules(*SOCKETS)

        self.await_end(keeper)
        self.assertIn("1 of 4 on n1 vanished", table)
        self.assertIn("jouletap report job", table)
        (recording,) = self.recordings()
        self.assertEqual(self.report(recording), self.load())
        self.assert_true_total(self.report(), truth)
        self.assertEqual(self.load()["nodes"][0]["ranks"], 4)
        self.assertEqual(self.load()["exit_status"], 137)

    def test_a_rank_that_does_not_mark_has_its_part(self):
        idle = self.begin(self.slurm(0), "-o", "job")
        self.finish(self.launch(self.slurm(1), "-o", "job", MARKING, "+a", "300", "-a", "100"))
        self.end(idle)
        document = self.report()
        region = by_name(document["regions"])["a"]
        # An idle machine's estimate is constant.
        watts = region["joules"] / region["seconds"]
        self.assertAlmostEqual(watts / document["total"]["watts"], 0.5, delta=0.2)

    def test_ranks_that_miss_each_other_give_one_table(self):
        ranks = [self.begin(self.slurm(0), "-o", "job")]
        print(3, file=ranks[0].stdin, flush=True)
        time.sleep(0.1)
        ranks.append(self.begin(self.slurm(1), "-o", "job"))
        printed = self.end(ranks[1]) + self.finish(ranks[0]).stderr
        self.assertEqual(ranks[0].returncode, 3)
        self.assertEqual(self.report()["nodes"][0]["ranks"], 2)
        # Only a machine that stalls for seconds keeps them apart.
        self.assertEqual(printed.count("total "), len(self.recordings()) == 1, printed)

    def test_ranks_that_start_after_the_others_ended_are_added(self):
        host = self.on_machine("two_sockets")
        quieten(host)
        truth = -host.joules(*SOCKETS)
        for number in 0, 1:
            rank = self.begin(self.slurm(number), "-o", "job", "--json", "r.json")
            host.set_watts("cpu0", 300)
            time.sleep(0.1)
            quieten(host)
            # A signal spares the wait for the other rank.
            rank.terminate()
            self.assertNotIn("  total ", self.finish(rank).stderr)
        truth += host.joules(*SOCKETS)

        document = self.report()
        self.assert_true_total(document, truth)
        self.assertNotIn("partial", document["total"]["flags"])
        self.assertEqual((len(document["steps"]), document["nodes"][0]["ranks"]), (1, 2))
        parts = [self.load(f"r.n1.{number}.json")["total"]["joules"] for number in (0, 1)]
        self.assertAlmostEqual(sum(parts), document["total"]["joules"], 3)

    def test_a_killed_keeper_is_replaced(self):
        ranks = [self.begin(self.slurm(i), "-o", "job") for i in (0, 1)]
        keeper = self.keeper_of(ranks[0])
        signal.pidfd_send_signal(keeper, signal.SIGKILL)
        wait_for(lambda: len(self.recordings()) == 2)
        for rank in ranks:
            print(0, file=rank.stdin, flush=True)
        for rank in ranks:
            self.assertEqual(self.finish(rank).returncode, 0)
        flags = [self.report(file)["total"]["flags"] for file in self.recordings()]
        self.assertEqual(sum("truncated" in each for each in flags), 1)
        self.assertIn("truncated", self.report()["total"]["flags"])

    def test_killing_every_rank_leaves_nothing_but_the_recording(self):
        ranks = [self.begin(self.slurm(i), "-o", "job") for i in (0, 1)]
        keeper = self.keeper_of(ranks[0])
        for rank in ranks:
            os.killpg(rank.pid, signal.SIGKILL)
        self.await_end(keeper)
        (recording,) = self.recordings()
        self.assertEqual(self.report(recording)["exit_status"], 137)

    def test_a_time_limit_ends_the_recording_with_its_signal(self):
        ranks = [self.begin(self.slurm(i), "-o", "job") for i in (0, 1)]
        signal.pidfd_send_signal(self.keeper_of(ranks[0]), signal.SIGTERM)
        for rank in ranks:
            rank.terminate()
        self.assertEqual([rank.wait(PATIENCE) for rank in ranks], [-signal.SIGTERM] * 2)
        self.assertEqual(self.report()["exit_status"], 128 + signal.SIGTERM)
        self.assertNotIn("truncated", self.report()["total"]["flags"])

    def test_steps_and_nodes_are_kept_apart(self):
        places = [(step, node) for step in (0, 1) for node in (0, 1)]
        ranks = [self.begin(self.slurm(n, "1,1", step, n), "-o", "job") for step, n in places]
        printed = [self.end(rank) for rank in ranks]
        self.assertEqual([text.count("\n") for text in printed], [1, 0, 1, 0])
        self.assertEqual(len(self.recordings()), 4)
        self.assertEqual(len(self.report()["steps"]), 2)

    def test_a_name_that_another_user_holds_is_passed_over(self):
        if os.geteuid() != 0:
            self.skipTest("needs a second user")
        first = self.begin(self.slurm(0, "1,1"), "-o", "job")
        pid = re.search(
            r"Pid:\s+(\d+)", Path(f"/proc/self/fdinfo/{self.keeper_of(first)}").read_text()
        )
        own = {os.readlink(fd) for fd in Path(f"/proc/{pid[1]}/fd").iterdir() if int(fd.name) < 16}
        sockets = re.findall(r"(\d+) @(jouletap/\S+)", Path("/proc/net/unix").read_text())
        (name,) = {name for inode, name in sockets if f"socket:[{inode}]" in own}
        self.end(first)

        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as other:
            other.bind(f"\0{name}")
            os.seteuid(NOBODY)
            try:
                other.listen()
            finally:
                os.seteuid(0)
            ranks = [self.begin(self.slurm(i), "-o", "job") for i in (0, 1)]
            with other.accept()[0] as visit:
                self.assertEqual(visit.recv(1), b"")
        self.assertEqual(self.end(ranks[0]), "")
        self.assertIn("total ", self.end(ranks[1]))


class Gpus(RankTest):
    """Of eight, the job has three, and two ranks share one."""

    SEEN = (1, 4, 4, 6)

    def setUp(self):
        super().setUp()
        fakes = BUILD / "tests/gpu/fakes"
        if not (fakes / "libnvidia-ml.so.1").exists():
            self.skipTest("this build loads no libraries")
        self.environment["LD_LIBRARY_PATH"] = str(fakes)
        self.host = self.on_machine("eight_gpus")

    def seeing(self, gpu, rank, tasks):
        return {**self.slurm(rank, tasks), "CUDA_VISIBLE_DEVICES": str(gpu)}

    def check(self, fenced):
        host = self.host
        for gpu in range(8):
            # So each rank's own folder tells which GPUs it may not open.
            Path(f"{host.files}/nvml/{gpu}/handle.error").symlink_to(f"/proc/self/cwd/{gpu}")
        ranks = []
        for i, own in enumerate(self.SEEN):
            folder = self.folder / str(i)
            folder.mkdir()
            for gpu in set(range(8)) - {own} if fenced else ():
                (folder / str(gpu)).write_text("4 0")
            variables = {**self.slurm(i, "4"), "CUDA_VISIBLE_DEVICES": "0" if fenced else str(own)}
            ranks.append(self.launch(variables, "-o", self.folder / "job", *HELD, cwd=folder))
        for rank in ranks:
            self.await_command(rank)
        time.sleep(0.8)
        for rank in ranks:
            self.end(rank)

        document = self.report()
        self.assertNotIn("partial", document["total"]["flags"])
        gpus = {name: d for name, d in by_name(document["domains"]).items() if "gpu/" in name}
        self.assertEqual(set(gpus), {"gpu/1", "gpu/4", "gpu/6"})
        for gpu in self.SEEN:
            found, watts = gpus[f"gpu/{gpu}"], 300 + 10 * gpu
            self.assertGreater(found["joules"], watts * 0.8 / 2)
            slack = min(found["plus_minus"], live_cap(watts, document["seconds"]))
            self.assertLess(found["joules"] - slack, watts * document["seconds"])
        parts = [*gpus.values(), *(by_name(document["domains"])[name] for name in ("cpu", "mem"))]
        self.assertAlmostEqual(document["total"]["joules"], sum(p["joules"] for p in parts), 3)
        return sorted(domain["channel"].split(":")[0] for domain in gpus.values())

    def test_hidden_by_a_variable(self):
        self.assertEqual(self.check(fenced=False), ["nvml"] * 3)

    def test_kept_from_the_other_ranks(self):
        self.assertEqual(self.check(fenced=True), ["nvml", "ranks", "ranks"])

    def test_its_energy_goes_to_the_ranks_that_see_it(self):
        """The first rank has GPU 1 alone. The second shares GPU 4 with one that does not mark."""
        commands = [[MARKING, f"+{name}", "?over", f"-{name}"] for name in "ab"] + [HELD]
        ranks = [
            self.launch(self.seeing(gpu, i, "3"), "-o", "job", *commands[i])
            for i, gpu in enumerate((1, 4, 4))
        ]
        self.await_command(ranks[2])
        time.sleep(0.6)
        (self.folder / "over").touch()
        for rank in ranks:
            self.end(rank)

        document = self.report()
        a, b = (by_name(by_name(document["regions"])[name]["domains"]) for name in "ab")
        self.assertEqual([a["gpu/4"]["joules"], b["gpu/1"]["joules"]], [0, 0])
        self.assertGreater(a["gpu/1"]["joules"], 0)
        # Half, but for the edges of a sensor that moves ten times a second.
        self.assertTrue(
            0 < b["gpu/4"]["joules"] / by_name(document["domains"])["gpu/4"]["joules"] < 0.8
        )

    def test_brief_processes_get_nothing_of_a_gpu_that_they_do_not_see(self):
        """Most have gone, and their ancestry with them, before the keeper looks."""
        loop = f"for i in $(seq 100); do {MARKING} +a 1 -a; done"
        brief = self.launch(self.seeing(1, 0, "2"), "-o", "job", "sh", "-c", loop)
        other = self.begin(self.seeing(4, 1, "2"), "-o", "job")
        self.finish(brief)
        self.end(other)
        found = by_name(by_name(self.report()["regions"])["a"]["domains"])
        self.assertEqual(found["gpu/4"]["joules"], 0)
        self.assertGreater(found["gpu/1"]["joules"], 0)

    def test_a_late_rank_brings_another(self):
        options = ("-o", "job", "--json", "r.json")
        # These two expect no third, which spares the wait for it.
        ranks = [self.launch(self.seeing(1, i, "2"), *options, *HELD) for i in (0, 1)]
        for rank in ranks:
            self.await_command(rank)
        ranks.append(self.begin(self.seeing(4, 2, "3"), *options))
        for rank in ranks:
            self.end(rank)

        parts = [self.load(f"r.n1.{number}.json") for number in (0, 2)]
        for part, gpus in zip(parts, [{"gpu/1"}, {"gpu/1", "gpu/4"}]):
            self.assertEqual({name for name in by_name(part["domains"]) if "gpu/" in name}, gpus)
            self.assertIn("partial", part["total"]["flags"])
        joules = sum(part["total"]["joules"] for part in parts)
        self.assertAlmostEqual(self.report()["total"]["joules"], joules, 3)


class Output(RankTest):
    def test_nodes_print_a_line_and_have_their_own_json(self):
        ranks = [
            self.begin(self.slurm(rank, "2,1", node=rank // 2), "--json", "r.json")
            for rank in range(3)
        ]
        printed = [self.end(rank) for rank in ranks]
        self.assertEqual(printed[0], "")
        self.assertRegex(
            printed[1],
            r"\An1: (~[\d.]+ \([\d.]+ to [\d.]+\)|< [\d.]+) m?J in .*, 2 ranks \(estimate.*\)\n\Z",
        )
        self.assertRegex(printed[2], r"\An2: .*, 1 rank .*\n\Z")
        self.assertEqual(
            {file.name for file in self.folder.glob("r.*")}, {"r.n1.json", "r.n2.json"}
        )
        self.assertEqual(self.load("r.n1.json")["nodes"][0]["ranks"], 2)

    def test_refusals(self):
        (self.folder / "file").touch()
        for arguments, status, words in (
            (["--json", "-", "true"], 125, "cannot share --json -"),
            (["--json", "no/r.json", "true"], 125, "cannot write to no/r.n1.json"),
            (["-o", "file", "true"], 125, "Not a directory"),
            (["--source", "powrcap", "true"], 125, "powercap"),
            (["-o", "job", "./absent"], 127, "cannot run './absent'"),
        ):
            with self.subTest(words):
                result = self.finish(self.launch(self.slurm(0, "1,1"), *arguments))
                self.assert_refused(result, status, words)
        self.assertFalse((self.folder / "job").exists())

    def test_a_late_failure_of_ours_ends_no_other_node(self):
        for tasks, status in ("1,1", 0), ("2", 125):
            (self.folder / "out").mkdir()
            ranks = [self.begin(self.slurm(i, tasks), "--json", "out/r.json") for i in (0, 1)]
            (self.folder / "out").rmdir()
            self.end(ranks[0])
            last = self.finish(ranks[1], "0\n")
            self.assertIn("cannot write to out/r.", last.stderr)
            self.assertEqual(last.returncode, status)

    def test_what_is_not_a_parallel_step_is_an_ordinary_run(self):
        for change in (
            {"SLURM_STEP_ID": ""},
            {"SLURM_STEP_ID": "4294967290"},
            {"SLURM_PTY_PORT": "1"},
            {"SLURM_PROCID": "-1"},
            self.slurm(0, "1"),
        ):
            with self.subTest(change):
                result = self.finish(
                    self.launch({**self.slurm(0), **change}, "-o", "r.jtap", "true")
                )
                self.assertIn("total ", result.stderr)
                self.assertTrue((self.folder / "r.jtap").is_file())


class WithoutTheWrapper(RankTest):
    def mark(self, *words, output="r.jtap", **variables):
        environment = {**self.environment, **variables, "JOULETAP_OUTPUT": output}
        return self.start([MARKING, *words], env=environment)

    def calls(self, path):
        return {region["name"]: region["calls"] for region in self.report(path)["regions"]}

    def test_ranks_share_their_node(self):
        ranks = [self.mark("+a", "200", "-a", output="job", **self.slurm(i)) for i in (0, 1)]
        for rank in ranks:
            self.assertEqual(self.finish(rank).stderr, "")
        self.assertEqual(self.calls("job"), {"a": 2})

    def test_an_exec_at_once_leaves_a_recording(self):
        self.finish(self.mark("+a", "exec"))
        self.assertIn("truncated", self.report("r.jtap")["total"]["flags"])

    def test_processes_forked_before_the_first_marker_lose_nothing(self):
        self.finish(self.mark("fork", "+a", "-a", ".", "+b", "-b"))
        (later,) = self.folder.glob("r-*.jtap")
        self.assertEqual(self.calls(later), {"b": 1})
        self.assertIn("truncated", self.report("r.jtap")["total"]["flags"])

    def test_they_share_a_file_while_its_owner_lives(self):
        parent = self.mark("detach", "?r.jtap", "+b", "-b", ".", "+a", "-a", "wait")
        self.finish(parent)
        self.assertEqual(self.calls("r.jtap"), {"a": 1, "b": 1})
