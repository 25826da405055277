"""Times SciPy's signal functions, one call for each line of input, so that they alternate with R.

Usage: signal_peers.py DATA_FILE REPLY_FILE

A line is "CHANNELS CASE". Its reply is the seconds taken and the mean of the result's magnitudes.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
from scipy import fft, ndimage, signal

CHANNELS = 8

B, A = signal.butter(4, 0.2)
SOS = signal.butter(8, 0.2, output="sos")
TAPS = np.sin(np.arange(1, 256) ** 2)


def square(count: int) -> np.ndarray:
    return np.sin(np.arange(1, count**2 + 1) ** 2).reshape(1, count, count)


def images(x: np.ndarray) -> np.ndarray:
    side = int(np.sqrt(x.shape[1]))
    return x[:, : side**2].reshape(-1, side, side)


# Where SciPy has several ways, each case takes the quickest that we found. NumPy holds R's columns
# as rows.
CASES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "iir": lambda x: signal.lfilter(B, A, x),
    "sos": lambda x: signal.sosfilt(SOS, x),
    "zero_phase": lambda x: signal.sosfiltfilt(SOS, x),
    "short_fir": lambda x: np.array([np.convolve(row, TAPS[:15])[: len(row)] for row in x]),
    "long_fir": lambda x: signal.oaconvolve(x, TAPS[None], axes=1)[:, : x.shape[1]],
    "stft": lambda x: signal.stft(x, nperseg=1024)[2],
    "istft": lambda z: signal.istft(z)[1],
    "welch": lambda x: signal.welch(x, nperseg=1024)[1],
    "up": lambda x: signal.resample_poly(x, 160, 147, axis=1),
    "down": lambda x: signal.resample_poly(x, 1, 3, axis=1),
    "small_kernel": lambda x: ndimage.convolve(images(x), square(5), mode="constant"),
    "large_kernel": lambda x: signal.fftconvolve(images(x), square(31), "same", axes=(1, 2)),
}


def main(data_file: str, reply_file: str) -> None:
    samples = np.fromfile(data_file).reshape(CHANNELS, -1)
    spectra = CASES["stft"](samples)
    with open(reply_file, "w", buffering=1) as replies, fft.set_workers(2):
        for line in sys.stdin:
            channels, case = line.split()
            data = (spectra if case == "istft" else samples)[: int(channels)]
            start = time.perf_counter()
            value = CASES[case](data)
            print(time.perf_counter() - start, np.mean(np.abs(value)), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
