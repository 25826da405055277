"""Times SciPy and JAX, one call for each line of input, so that they can alternate with R.

Usage: distribution_peers.py DATA_FILE REPLY_FILE

A line is "PEER CASE". Its reply is the seconds taken and the result's mean.
"""

import sys
import time
from types import ModuleType
from typing import Callable

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
import scipy.stats

# Each takes the counts, the means, the probabilities, the positive numbers and the scores.
Cases = dict[str, Callable[..., object]]


def shared_cases(stats: ModuleType, special: ModuleType) -> Cases:
    return {
        "dpois": lambda k, mu, p, x, z: stats.poisson.logpmf(k, mu),
        "dnbinom": lambda k, mu, p, x, z: stats.nbinom.logpmf(k, 3, 3 / (3 + mu)),
        "dbinom": lambda k, mu, p, x, z: stats.binom.logpmf(k, 200, p),
        "dgamma": lambda k, mu, p, x, z: stats.gamma.logpdf(x, 2.5, scale=mu),
        "pgamma": lambda k, mu, p, x, z: special.gammainc(2.5, x),
        "pchisq": lambda k, mu, p, x, z: special.gammainc(2.5, mu / 2),
        "pbeta": lambda k, mu, p, x, z: special.betainc(2.5, 4.2, p),
    }


def scipy_cases() -> Cases:
    generator = np.random.default_rng(1)
    return shared_cases(scipy.stats, scipy.special) | {
        "pt": lambda k, mu, p, x, z: scipy.special.stdtr(7.5, z),
        "besselK": lambda k, mu, p, x, z: scipy.special.kv(1.2, x),
        "rgamma": lambda k, mu, p, x, z: generator.standard_gamma(mu),
        "rpois": lambda k, mu, p, x, z: generator.poisson(mu),
    }


def jax_t(z: jax.Array) -> jax.Array:
    tail = jax.scipy.special.betainc(3.75, 0.5, 7.5 / (7.5 + z * z)) / 2
    return jnp.where(z < 0, tail, 1 - tail)


def jax_cases() -> Cases:
    key = jax.random.key(1)
    cases = shared_cases(jax.scipy.stats, jax.scipy.special) | {
        "pt": lambda k, mu, p, x, z: jax_t(z),
        "rgamma": lambda k, mu, p, x, z: jax.random.gamma(key, mu),
        "rpois": lambda k, mu, p, x, z: jax.random.poisson(key, mu),
    }
    return {name: jax.jit(case) for name, case in cases.items()}


def main(data_file: str, reply_file: str) -> None:
    jax.config.update("jax_enable_x64", True)
    vectors = list(np.fromfile(data_file).reshape(5, -1))
    peers = {"SciPy": (scipy_cases(), vectors), "JAX": (jax_cases(), [*map(jnp.asarray, vectors)])}
    with open(reply_file, "w", buffering=1) as replies:
        for line in sys.stdin:
            peer, case = line.split()
            cases, data = peers[peer]
            start = time.perf_counter()
            value = jax.block_until_ready(cases[case](*data))
            print(time.perf_counter() - start, np.mean(np.asarray(value)), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
