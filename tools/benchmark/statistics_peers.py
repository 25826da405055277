"""Times NumPy's medians, one call for each line of input, so that they can alternate with R.

Usage: statistics_peers.py DATA_FILE REPLY_FILE

A line is "NumPy CASE". Its reply is the seconds taken and the result's mean.
"""

import sys
import time

import numpy as np

ROWS = 2000

# NumPy holds R's columns as rows.
AXES: dict[str, int | None] = {"whole": None, "columns": 1, "rows": 0}


def main(data_file: str, reply_file: str) -> None:
    matrix = np.fromfile(data_file).reshape(-1, ROWS)
    with open(reply_file, "w", buffering=1) as replies:
        for line in sys.stdin:
            axis = AXES[line.split()[1]]
            start = time.perf_counter()
            value = np.median(matrix, axis=axis)
            print(time.perf_counter() - start, np.mean(value), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
