"""jouletap profile --gpu, with stand-ins for CUDA's driver, CUPTI and NVML."""

import os
import shutil
from collections import Counter

import test_json
import test_traces
from ranks import RankTest
from support import BUILD, by_name, parse_json

FAKES = BUILD / "tests/gpu"
PROGRAM = FAKES / "cuda_program"
GEMM = "_Z8hot_gemmIfEvPT_i"
# The host is in "wait" all the while that the GPU works.
STEP = f"+forward [net x3 {GEMM}:400 . ] -forward +backward [net [grad thread x3 cool:400 . . ] ] "
STEP += "-backward +wait sync -wait 300"


class GpuTest(RankTest):
    verb = "profile"

    def setUp(self):
        super().setUp()
        self.use_libraries("fakes", "cuda", "cupti")
        self.environment.update(
            CUDA_VISIBLE_DEVICES="0", CUDA_HOME=str(self.folder), FAKE_CUDA_TRUTH="truth"
        )

    def use_libraries(self, *folders):
        self.environment["LD_LIBRARY_PATH"] = ":".join(str(FAKES / name) for name in folders)

    def profile(self, words, *options):
        arguments = ["--gpu", "--source", "nvml", *options, PROGRAM, *words.split()]
        self.result, document = self.with_json("profile", *arguments, machine="eight_gpus")
        return document

    def truth(self):
        joules = Counter()
        for name, amount in map(str.split, (self.folder / "truth").read_text().splitlines()):
            joules[name] += float(amount)
        return joules

    def assert_holds(self, figure, truth):
        """A long kernel's edges are each within an update, at a step of 500 W at most."""
        self.assertAlmostEqual(figure["joules"], truth, delta=min(figure["plus_minus"], 60))

    def gpu_of(self, document, region):
        return by_name(by_name(document["regions"])[region]["domains"])["gpu/0"]

    def warnings(self, document, kind="kernels"):
        return " ".join(one["text"] for one in document["warnings"] if one["kind"] == kind)


class Tracing(GpuTest):
    def test_work_goes_to_its_kernel_and_to_the_range_and_region_that_launched_it(self):
        document, truth = self.profile(STEP, "-o", "run.jtap"), self.truth()
        kernels, ranges = by_name(document["kernels"]), by_name(document["ranges"])
        self.assertEqual(list(kernels), ["hot_gemm<float>", "cool"])
        for figure in kernels["hot_gemm<float>"], self.gpu_of(document, "forward"):
            self.assert_holds(figure, truth[GEMM])
        for figure in kernels["cool"], ranges["net/grad"], self.gpu_of(document, "backward"):
            self.assert_holds(figure, truth["cool"])
        self.assert_holds(ranges["net"], truth.total())
        self.assertEqual(self.gpu_of(document, "wait")["joules"], 0)
        self.assertEqual((kernels["cool"]["launches"], ranges["net"]["launches"]), (3, 6))
        self.assertAlmostEqual(kernels["cool"]["gpu_seconds"], 1.3, delta=0.1 + 1e-6)

        work, whole = document["gpu_work"], by_name(document["domains"])["gpu/0"]["joules"]
        parts = work["idle_joules"] + sum(kernel["joules"] for kernel in kernels.values())
        self.assertAlmostEqual(parts, whole, 4)
        self.assertEqual((work["flags"], self.warnings(document)), ([], ""))
        self.assertNotIn("unsynchronised", self.result.stderr)
        self.assertRegex(self.result.stderr, r"\n  hot_gemm<float> +3 +1\.\d\d s ")
        self.assertRegex(self.result.stderr, r"\n  └─ grad +3 ")
        self.assertEqual(test_json.faults("profile", document), [])
        self.assertEqual(self.report("run.jtap"), document)

    def test_a_recording_that_is_cut_short_has_the_kernels_so_far(self):
        self.profile("hot:800 sync", "-o", "run.jtap")
        recording = self.folder / "run.jtap"
        recording.write_bytes(recording.read_bytes()[:-1])
        document = self.report("run.jtap")
        self.assertEqual(document["kernels"][0]["launches"], 1)
        self.assertIn("partial", document["gpu_work"]["flags"])

    def test_gpus_are_known_by_uuid_and_one_that_is_not_measured_is_left_out(self):
        self.environment["CUDA_VISIBLE_DEVICES"] = "3"
        document = self.profile("+a hot:800 -a device=1 elsewhere:1 sync 300")
        (kernel,) = document["kernels"]
        self.assert_holds(kernel, self.truth()["hot"])
        self.assert_holds(by_name(document["regions"][0]["domains"])["gpu/3"], self.truth()["hot"])
        self.assertIn("its GPU has no domain", self.warnings(document))

    def test_processes_that_follow_one_another_and_a_scripts_regions(self):
        script = f'"{self.program}" mark one; "$0" hot:500 sync; "$0" cool:1 sync; sleep 0.3'
        _, document = self.with_json(
            "profile", "--gpu", "sh", "-c", script, PROGRAM, machine="eight_gpus"
        )
        self.assertEqual([kernel["name"] for kernel in document["kernels"]], ["hot", "cool"])
        self.assert_holds(self.gpu_of(document, "one"), self.truth().total())

    def test_a_fork_and_a_reset_of_the_device_lose_nothing(self):
        # The pause lets our thread start: ASan's own locks do not survive a fork in mid-start.
        document = self.profile("hot:1 25 fork x5 hot:1 sync reset .")
        self.assertEqual((document["kernels"][0]["launches"], self.warnings(document)), (6, ""))

    def test_kernels_need_no_stack_samples(self):
        self.program = shutil.copy(self.program, self.folder)
        shutil.copy(BUILD / "profile-cupti.so", self.folder)
        document = self.profile("hot:1 sync", "--folded", "stacks", "--html", "page.html")
        if "profile" in document:
            self.skipTest("an installed plug-in was found")
        self.assertIn("no functions: ", self.warnings(document, "profile"))
        self.assertIn("GPU energy by kernel", (self.folder / "page.html").read_text())

    def test_perfetto_has_a_track_for_each_stream(self):
        if not shutil.which("protoc"):
            self.skipTest("needs protoc")
        self.profile("x2 hot:20 . stream=1 <b>\x1b:30 sync", "-o", "run.jtap")
        self.jouletap("export", "run.jtap", "-o", "run.pftrace")
        self.out, self.output_of = "run.pftrace", self.decode
        calls = test_traces.PerfettoTest.parse(self).calls
        found = sorted((call.tid, call.name) for call in calls)
        self.assertEqual(found, [("gpu/0 stream 7", "hot")] * 2 + [("gpu/0 stream 8", "<b>\\x1b")])
        self.assertTrue(all(call.end_ns - call.begin_ns >= 20e6 for call in calls))

    def decode(self, *command, **options):
        return self.execute(command, **options).stdout

    def test_pythons_own_measurement_loses_its_flag_too(self):
        if not os.environ.get("JOULETAP_PYTHON"):
            self.skipTest("a sanitized library cannot be loaded into Python")
        code = """if 1:
            import ctypes, json, time, jouletap
            cuda, length = ctypes.CDLL("libcuda.so.1"), ctypes.c_int64(800_000_000)
            cuda.cuInit(0)
            with jouletap.measure() as m:
                with jouletap.region("launch"):
                    parameters = (ctypes.c_void_p * 2)(None, ctypes.addressof(length))
                    cuda.cuLaunchKernel(b"hot", 1, 1, 1, 1, 1, 1, 0, None, parameters, None)
                cuda.cuCtxSynchronize()
                time.sleep(0.3)
            print(json.dumps(m.json))
        """
        self.environment["PYTHONPATH"] = str(BUILD / "python")
        python = [os.environ["JOULETAP_PYTHON"], "-B", "-S", "-c", code]
        inner = parse_json(
            self.simulate("eight_gpus", self.program, "profile", "--gpu", *python).stdout
        )
        self.assert_holds(self.gpu_of(inner, "launch"), self.truth()["hot"])
        self.assertNotIn("unsynchronised", self.gpu_of(inner, "launch")["flags"])
        alone = parse_json(self.simulate("eight_gpus", *python).stdout)
        self.assertIn("unsynchronised", self.gpu_of(alone, "launch")["flags"])


class Troubles(GpuTest):
    def assert_runs_untraced(self, reason):
        document = self.profile("+a hot:10 sync -a", "-o", "run.jtap")
        self.assertIn(reason, self.warnings(document))
        self.assertIn(reason, self.result.stderr)
        self.assertIn("unsynchronised", self.gpu_of(document, "a")["flags"])
        self.assertNotIn("kernels", document)
        self.assertIn("hot", self.truth())
        self.assertCountEqual(self.report("run.jtap")["warnings"], document["warnings"])

    def test_cupti_is_missing(self):
        self.environment["HIDE_CUPTI"] = "1"
        self.assert_runs_untraced("libcupti.so was not found")

    def test_cupti_is_too_old(self):
        self.use_libraries("fakes", "cuda")
        (self.folder / "lib64").mkdir()
        (self.folder / "lib64/libcupti.so").symlink_to(FAKES / "cuda/libcuda.so.1")
        self.assert_runs_untraced("cupti")

    def test_cupti_is_found_in_the_toolkit(self):
        self.use_libraries("fakes", "cuda")
        (self.folder / "extras/CUPTI").mkdir(parents=True)
        (self.folder / "extras/CUPTI/lib64").symlink_to(FAKES / "cupti")
        self.assertEqual(self.profile("hot:1 sync")["kernels"][0]["name"], "hot")

    def test_cupti_is_taken(self):
        self.environment["FAKE_CUPTI"] = "taken"
        self.assert_runs_untraced("CUPTI is taken by another tool")

    def test_cupti_fails(self):
        self.environment["FAKE_CUPTI"] = "broken"
        self.assert_runs_untraced("CUPTI_ERROR_NOT_INITIALIZED")

    def test_another_tools_injection_is_left_alone(self):
        self.environment["CUDA_INJECTION64_PATH"] = "/opt/other.so"
        self.assert_runs_untraced("/opt/other.so")

    def test_a_program_without_cuda_on_a_machine_without_a_gpu(self):
        _, document = self.with_json("profile", "--gpu", "true")
        self.assertIn("none was seen", self.warnings(document))

    def assert_partial(self, document, words):
        self.assertIn(words, self.warnings(document))
        self.assertIn("partial", document["gpu_work"]["flags"])
        self.assertIn("unsynchronised", self.gpu_of(document, "a")["flags"])

    def test_records_are_dropped(self):
        self.environment["FAKE_CUPTI"] = "dropping"
        self.assert_partial(self.profile("+a x15 hot:1 . -a sync"), "too late (2 times)")

    def test_the_program_does_not_wait_for_its_kernels(self):
        self.assert_partial(self.profile("+a hot:1 sync hot:60000 -a"), "had no times")

    def test_a_profiler_that_takes_cupti_over_is_left_its_buffers(self):
        words = "+a hot:1 sync 300 profiler x1000 hot:0 . sync 200 say now x10 hot:1 60 . -a sync"
        self.assert_partial(self.profile(words), "another profiler took CUPTI over")
        self.assertLessEqual(self.result.stdout.split("now")[1].count("buffer"), 1)

    def test_an_exit_inside_cupti_does_not_hang(self):
        self.environment["FAKE_CUPTI"] = "exiting"
        words = ["+a", "hot:1", "sync", "1000", "hot:1"]
        command = [self.program, "profile", "--gpu", "--json", "result.json", PROGRAM, *words]
        self.assertEqual(self.simulate("eight_gpus", *command).returncode, 3)
        self.assert_partial(self.load(), "did not report its last kernels")

    def test_the_program_is_killed(self):
        words = ["+a", "hot:1", "sync", "1000", "hot:60000", "-a", "crash"]
        command = [self.program, "profile", "--gpu", "--json", "result.json", PROGRAM, *words]
        self.assertEqual(self.simulate("eight_gpus", *command).returncode, 137)
        self.assert_partial(self.load(), "did not report its last kernels")


class Jobs(GpuTest):
    def test_ranks_and_steps_are_added_up_by_name(self):
        self.on_machine("eight_gpus")
        for step, size in (0, 2), (1, 1):
            ranks = [
                self.launch(
                    {**self.slurm(rank, str(size), step), "CUDA_VISIBLE_DEVICES": str(rank)},
                    *[
                        "--gpu",
                        "-o",
                        "job",
                        PROGRAM,
                        "+a",
                        "[r",
                        "hot:800",
                        "]",
                        "-a",
                        "sync",
                        "300",
                    ],
                )
                for rank in range(size)
            ]
            printed = "".join(self.finish(rank).stderr for rank in ranks)
            self.assertIn(f"divided among {size} kernel launch", printed)
        document, truth = self.report(), self.truth()["hot"]
        (kernel,), (one_range,) = document["kernels"], document["ranges"]
        self.assertEqual((kernel["launches"], document["gpu_work"]["gpus"]), (3, 3))
        for figure in kernel, one_range, by_name(document["regions"][0]["domains"])["gpu"]:
            self.assertAlmostEqual(figure["joules"], truth, delta=min(figure["plus_minus"], 150))
        self.assertEqual(self.warnings(document) + self.warnings(document, "unsynchronised"), "")
