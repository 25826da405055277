"""Times JAX and numexpr, one call for each line of input, so that they can alternate with R.

Usage: fusion_peers.py DATA_FILE ROWS REPLY_FILE

A line is "PEER CASE". Its reply is the seconds taken and the sum of the result's squares.
"""

import sys
import time
from typing import Callable

import jax
import jax.numpy as jnp
import numexpr
import numpy as np

CHAIN = "((a*b + 1.5)*a - b/3)*(a - b) + 2*a - b"


def jax_cases(a: np.ndarray, b: np.ndarray, m: np.ndarray) -> dict[str, Callable[[], object]]:
    def compiled(fn: Callable[..., jax.Array], *arrays: np.ndarray) -> Callable[[], object]:
        resident = [jnp.asarray(array) for array in arrays]
        last = fn(*resident)
        # JAX is at its best when it may write over its last result, and needs no fresh pages.
        jitted = jax.jit(lambda _, *rest: fn(*rest), donate_argnums=0, keep_unused=True)

        def call() -> jax.Array:
            nonlocal last
            last = jitted(last, *resident).block_until_ready()
            return last

        return call

    return {
        "chain": compiled(lambda a, b: ((a * b + 1.5) * a - b / 3) * (a - b) + 2 * a - b, a, b),
        "bump": compiled(lambda a, b: jnp.exp(-a * a / 2) * b + 1, a, b),
        "squares": compiled(lambda a: jnp.sum((a - 0.5) ** 2), a),
        "softmax": compiled(lambda m: jax.nn.softmax(m, axis=1), m),
        "logsumexp": compiled(lambda m: jax.nn.logsumexp(m, axis=1), m),
    }


def numexpr_cases(a: np.ndarray, b: np.ndarray, m: np.ndarray) -> dict[str, Callable[[], object]]:
    def evaluate(text: str, **more: np.ndarray) -> np.ndarray:
        return numexpr.evaluate(text, {"a": a, "b": b, "m": m, **more})

    def softmax() -> np.ndarray:
        e = evaluate("exp(m - top)", top=m.max(axis=1, keepdims=True))
        return evaluate("e / total", e=e, total=e.sum(axis=1, keepdims=True))

    def logsumexp() -> np.ndarray:
        top = m.max(axis=1, keepdims=True)
        return top[:, 0] + np.log(evaluate("exp(m - top)", top=top).sum(axis=1))

    return {
        "chain": lambda: evaluate(CHAIN),
        "bump": lambda: evaluate("exp(-a*a/2)*b + 1"),
        "squares": lambda: evaluate("sum((a - 0.5)**2)"),
        "softmax": softmax,
        "logsumexp": logsumexp,
    }


def main(data_file: str, rows: str, reply_file: str) -> None:
    jax.config.update("jax_enable_x64", True)
    numexpr.set_num_threads(2)
    a, b = np.fromfile(data_file).reshape(2, -1)
    # Each peer gets the order of elements that is its own.
    m = np.ascontiguousarray(a.reshape(-1, int(rows)).T)
    cases = {"jax": jax_cases(a, b, m), "numexpr": numexpr_cases(a, b, m)}
    with open(reply_file, "w", buffering=1) as replies:
        for line in sys.stdin:
            peer, case = line.split()
            start = time.perf_counter()
            value = cases[peer][case]()
            seconds = time.perf_counter() - start
            flat = np.asarray(value).ravel()
            print(seconds, np.einsum("i,i", flat, flat), file=replies)
            del value, flat


if __name__ == "__main__":
    main(*sys.argv[1:])
