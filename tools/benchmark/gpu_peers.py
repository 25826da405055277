"""Times the card's own copy and, if it is installed, CuPy. Prints CSV: case,seconds.

Usage: gpu_peers.py arrays ELEMENTS MATRIX_ORDER
       gpu_peers.py fft POINTS
"""

import ctypes
import importlib.util
import statistics
import sys
import time
from typing import Callable

RUNS = 7
BATCH = 10


def median_seconds(call: Callable[[], object], wait: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS + 1):
        start = time.perf_counter()
        for _ in range(BATCH):
            call()
        wait()
        times.append((time.perf_counter() - start) / BATCH)
    return statistics.median(times[1:])


def copy_seconds(size: int) -> float:
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        result = getattr(driver, name)(*arguments)
        if result != 0:
            sys.exit(f"{name} failed with CUDA error {result}")

    context = ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    buffers = [ctypes.c_uint64(), ctypes.c_uint64()]
    for buffer in buffers:
        call("cuMemAlloc_v2", ctypes.byref(buffer), ctypes.c_size_t(size))
    seconds = median_seconds(
        lambda: call("cuMemcpyDtoD_v2", *buffers, ctypes.c_size_t(size)),
        lambda: call("cuCtxSynchronize"),
    )
    for buffer in buffers:
        call("cuMemFree_v2", buffer)
    return seconds


def cupy_seconds(elements: int, order: int) -> dict[str, float]:
    import cupy

    a, b = cupy.random.random(elements), cupy.random.random(elements)
    single = a.astype("float32")
    m = a.reshape((1000, -1), order="F")
    column = cupy.random.random((1000, 1))
    x, y = cupy.random.random((order, order)), cupy.random.random((order, order))
    x32, y32 = x.astype("float32"), y.astype("float32")
    cases = {
        "add": lambda: a + b,
        "exp": lambda: cupy.exp(a),
        "cast": lambda: a.astype("float32"),
        "sum": a.sum,
        "sum_f32": single.sum,
        "max": a.max,
        "row_sums": lambda: m.sum(axis=1),
        "column_sums": lambda: m.sum(axis=0),
        "transpose": lambda: cupy.asfortranarray(m.T),
        "fused": lambda: cupy.exp(-a * a / 2) * b + 1,
        "cumsum": a.cumsum,
        "sort": lambda: cupy.sort(a),
        "broadcast": lambda: m * column,
        "slice": lambda: m[1:999].copy(order="F"),
        "matmul_f64": lambda: x @ y,
        "matmul_f32": lambda: x32 @ y32,
    }
    wait = cupy.cuda.Device().synchronize
    return {name: median_seconds(call, wait) for name, call in cases.items()}


def cupy_fft_seconds(points: int) -> dict[str, float]:
    import cupy

    z = cupy.random.random(points).astype("complex128")
    single = z.astype("complex64")
    wait = cupy.cuda.Device().synchronize
    return {
        "c128": median_seconds(lambda: cupy.fft.fft(z), wait),
        "c64": median_seconds(lambda: cupy.fft.fft(single), wait),
    }


def main() -> None:
    sizes = [int(argument) for argument in sys.argv[2:]]
    of_arrays = sys.argv[1] == "arrays"
    print("case,seconds")
    if of_arrays:
        print(f"copy,{copy_seconds(8 * sizes[0])}", flush=True)
    if importlib.util.find_spec("cupy"):
        measured = cupy_seconds(*sizes) if of_arrays else cupy_fft_seconds(*sizes)
        for name, seconds in measured.items():
            print(f"{name},{seconds}")


if __name__ == "__main__":
    main()
