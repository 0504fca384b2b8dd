"""As much of CuPy as tests/python/on_gpu.py and jouletap use, on the stand-in for CUDA's driver."""

import ctypes
from types import SimpleNamespace

driver = ctypes.CDLL("libcuda.so.1")
driver.cuInit(0)
NAME = b"hot_product"


class Matrix:
    def __init__(self, *_, **__):
        self.length = ctypes.c_int64(10_000_000)

    def __matmul__(self, _):
        parameters = (ctypes.c_void_p * 2)(None, ctypes.addressof(self.length))
        driver.cuLaunchKernel(NAME, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)


def synchronize(*_):
    driver.cuCtxSynchronize()


random = SimpleNamespace(rand=Matrix)
cuda = SimpleNamespace(
    Device=lambda: SimpleNamespace(synchronize=synchronize),
    driver=SimpleNamespace(ctxGetCurrent=lambda: 1),
    runtime=SimpleNamespace(deviceSynchronize=synchronize),
)
