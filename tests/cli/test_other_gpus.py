"""A command that turns to a GPU which the total leaves out."""

import struct
import time

from support import BUILD, CommandTest, by_name

# Long enough for several looks, even on a busy machine.
STAY = "sleep 0.7"
NODES = "sys/class/kfd/kfd/topology/nodes"


class GpuTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.add_host()

    def add_gpus(self, driver, vendor):
        """Three, at 0000:10:00.0, 0000:11:00.0 and 0000:12:00.0. Yields each index and address."""
        for index in range(3):
            address = f"0000:1{index}:00.0"
            self.write(f"sys/bus/pci/drivers/{driver}/{address}/vendor", f"{vendor}\n")
            yield index, address

    def warnings_of(self, document):
        texts = [warning["text"] for warning in document["warnings"] if warning["kind"] == "gpus"]
        self.assertEqual("partial" in document["total"]["flags"], bool(texts), document["warnings"])
        return "\n".join(texts)

    def run_script(self, script, *options):
        _, document = self.with_json("run", *options, "sh", "-c", f"{script}; {STAY}")
        return self.warnings_of(document)


class Amd(GpuTest):
    def setUp(self):
        super().setUp()
        for index, address in self.add_gpus("amdgpu", "0x1002"):
            # Revision 1.4, with 100 W and no energy.
            metrics = struct.pack("=HBB6xH12xq", 32, 1, 4, 100, -1)
            self.write(f"sys/bus/pci/drivers/amdgpu/{address}/gpu_metrics", metrics)
            self.write(f"{NODES}/{index}/gpu_id", f"{5000 + index}\n")
            place = f"simd_count 440\nlocation_id {(0x10 + index) << 8}\ndomain 0\n"
            self.write(f"{NODES}/{index}/properties", place)
        self.environment["ROCR_VISIBLE_DEVICES"] = "0"

    def test_a_variable_that_names_another_gpu_is_in_the_result_and_the_recording(self):
        command = ["env", "ROCR_VISIBLE_DEVICES=2", *STAY.split()]
        result, document = self.with_json("run", "-o", "run.jtap", *command)
        self.assertIn("ROCR_VISIBLE_DEVICES=2", result.stderr)
        self.assertRegex(self.warnings_of(document), "ROCR_VISIBLE_DEVICES=2, .* gpu/2")
        self.assertIn("partial", by_name(document["domains"])["gpu"]["flags"])
        _, replayed = self.with_json("report", "run.jtap")
        self.assertEqual(self.warnings_of(replayed), self.warnings_of(document))

    def test_choosing_among_the_counted_gpus_is_no_fault(self):
        self.environment["ROCR_VISIBLE_DEVICES"] = "0,2"
        choices = ["ROCR_VISIBLE_DEVICES=2", "ROCR_VISIBLE_DEVICES=-1", "HIP_VISIBLE_DEVICES=1"]
        script = "".join(f"{choice} {STAY} & " for choice in choices) + f"env -i {STAY}"
        self.assertEqual(self.run_script(script), "")

    def test_all_gpus_leaves_none_out(self):
        self.assertEqual(self.run_script("export ROCR_VISIBLE_DEVICES=2", "--all-gpus"), "")

    def queue(self, pid, gpu_id):
        folder = f"root/sys/class/kfd/kfd/proc/{pid}/queues/{gpu_id}"
        return f"mkdir -p {folder}; echo {gpu_id} >{folder}/gpuid"

    def test_a_queue_tells_whatever_the_variables_say(self):
        script = "; ".join([self.queue("$$", 5000), self.queue("$$", 5002), self.queue(1, 5001)])
        self.assertIn("used gpu/2, which", self.run_script(script))

    def test_busy_time_tells_and_an_open_file_does_not(self):
        self.write(
            "idle",
            "drm-pdev:\t0000:11:00.0\ndrm-engine-gfx:\t0 ns\n"
            "drm-engine-capacity-gfx:\t2\ndrm-total-cycles-ccs:\t77\n",
        )
        self.write("busy", "pos:\t0\ndrm-pdev:\t0000:12:00.0\ndrm-engine-gfx:\t81 ns\n")
        script = (
            "mkdir -p root/proc/$$/fd root/proc/$$/fdinfo; cd root/proc/$$; "
            "cp ../../idle fdinfo/4; ln -s /dev/dri/renderD129 fd/4; "
            "cp ../../busy fdinfo/5; ln -s /dev/dri/renderD130 fd/5"
        )
        self.assertIn("used gpu/2, which", self.run_script(script))

    def test_a_gpus_energy_goes_to_the_regions_of_the_process_that_uses_it(self):
        program = BUILD / "tests/regions/marking_program"
        script = (
            f"{program} +a -a 300 +load '*600' -load & {program} +a -a 300 +train 600 -train 100 & "
            f"{self.queue('$!', 5000)}; wait"
        )
        began = int(time.time()) - 1
        self.jouletap("run", "-o", "run.jtap", "sh", "-c", script)
        rows = "".join(f"{began + t / 10},0,100\n" for t in range(200))
        (self.folder / "log.csv").write_text(f"timestamp,index,power.draw [W]\n{rows}")
        self.jouletap("import", "log.csv", "-o", "log.jtap")
        _, report = self.with_json("report", "run.jtap", "--with", "log.jtap")
        regions = by_name(report["regions"])
        for domain in "gpu/0", "sensor/log/gpu/0":
            load, train = (by_name(regions[name]["domains"])[domain] for name in ("load", "train"))
            self.assertAlmostEqual(train["watts"], 100, delta=10)
            self.assertLess(load["joules"], 0.1 * train["joules"])

    def test_the_node_of_a_parallel_job_follows_its_ranks(self):
        self.environment.update(
            OMPI_COMM_WORLD_RANK="0",
            OMPI_COMM_WORLD_SIZE="1",
            OMPI_COMM_WORLD_LOCAL_RANK="0",
            OMPI_COMM_WORLD_LOCAL_SIZE="1",
        )
        self.jouletap("run", "-o", "job", "sh", "-c", f"ROCR_VISIBLE_DEVICES=2 {STAY}")
        _, document = self.with_json("report", "job")
        self.assertIn("ROCR_VISIBLE_DEVICES=2", self.warnings_of(document))

    def test_compare_warns_too(self):
        commands = [f"ROCR_VISIBLE_DEVICES={gpu} sleep 0.3" for gpu in (0, 2)]
        _, document = self.with_json(
            "compare", "--runs", "2", "--repeat", "1", "--warmup", "0", *commands
        )
        warnings = {warning["kind"]: warning["text"] for warning in document["warnings"]}
        self.assertIn("ROCR_VISIBLE_DEVICES=2", warnings["gpus"])


class Nvidia(GpuTest):
    def test_contexts_of_the_commands_own_processes_tell(self):
        fakes = BUILD / "tests/gpu/fakes"
        if not (fakes / "libnvidia-ml.so.1").exists():
            self.skipTest("needs a build with dlopen")
        self.environment.update(LD_LIBRARY_PATH=str(fakes), CUDA_VISIBLE_DEVICES="0")
        for index, address in self.add_gpus("nvidia", "0x10de"):
            self.write(f"nvml/{index}/address", address)
            self.write(f"nvml/{index}/power", "100000")
        self.write("nvml/1/compute", "1")
        self.assertEqual(self.run_script("echo $$ >root/nvml/0/compute"), "")
        for kind in "compute", "graphics":
            script = f"{STAY} & echo 1 $! >root/nvml/2/{kind}"
            self.assertIn("used gpu/2, which", self.run_script(script))
