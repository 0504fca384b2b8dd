"""For a machine with an idle NVIDIA GPU, and with jouletap, torch and CuPy installed.

Queues matrix products and compares the GPU's joules with NVML's counter, read here once the work is
done. Exits with 1 if a block that waits is off by more than its bound or 10 %, and one update.
"""

import ctypes
import os
import sys
import time

import cupy

import jouletap

SIZE, PRODUCTS, PERIOD = 8192, 150, 0.1

nvml, gpu = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
assert nvml.nvmlInit_v2() == 0
if nvml.nvmlDeviceGetHandleByUUID(
    os.getenv("CUDA_VISIBLE_DEVICES", "").encode(), ctypes.byref(gpu)
):
    assert nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(gpu)) == 0


def counter():
    millijoules = ctypes.c_ulonglong()
    assert nvml.nvmlDeviceGetTotalEnergyConsumption(gpu, ctypes.byref(millijoules)) == 0
    return millijoules.value / 1000


def check(name, matrix, wait):
    def queue():
        for _ in range(PRODUCTS):
            matrix @ matrix

    matrix @ matrix
    wait()
    good = True
    for sync in True, False:
        time.sleep(1)
        with jouletap.measure(sync=sync) as m:
            before = counter()
            with jouletap.region(f"{name} {'waited' if sync else 'queued'}", sync=sync):
                queue()
        wait()
        reference, ours = counter() - before, m.domains["gpu"]
        (region,) = m.regions.values()
        print(
            f"{name:6} sync={sync!s:5} {ours.joules:7.1f} ± {ours.plus_minus:5.1f} J in "
            f"{m.seconds:.2f} s, NVML {reference:7.1f} J; region "
            f"{region.domains['gpu'].joules:7.1f} J {sorted(region.domains['gpu'].flags)}"
        )
        slack = min(ours.plus_minus, reference / 10) + ours.watts * PERIOD
        good &= not sync or abs(ours.joules - reference) <= slack
    return good


def main():
    device = cupy.cuda.Device()
    good = check("cupy", cupy.random.rand(SIZE, SIZE, dtype="float32"), device.synchronize)
    del sys.modules["cupy"]  # so that only torch is waited for

    import torch

    return good & check("torch", torch.rand(SIZE, SIZE, device="cuda"), torch.cuda.synchronize)


if __name__ == "__main__":
    sys.exit(not main())
