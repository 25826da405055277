"""Times JAX's value and gradient, one call for each line of input, so that it can alternate with R.

Usage: gradient_peers.py DATA_FILE REPLY_FILE

A line is "JAX CASE". Its reply is the seconds taken, the value and the gradient.
"""

import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln


def logistic(beta: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    eta = x @ beta
    return jnp.sum(jnp.log1p(jnp.exp(eta)) - y * eta)


def negative_binomial(theta: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    size = jnp.exp(theta[10])
    eta = x @ theta[:10]
    log_total = jnp.log(size + jnp.exp(eta))
    ways = gammaln(y + size) - gammaln(size) - gammaln(y + 1)
    return -jnp.sum(ways + size * (theta[10] - log_total) + y * (eta - log_total))


def main(data_file: str, reply_file: str) -> None:
    jax.config.update("jax_enable_x64", True)
    columns = np.fromfile(data_file).reshape(12, -1)
    x = jnp.asarray(np.ascontiguousarray(columns[:10].T))
    beta = np.linspace(-0.3, 0.3, 10) / 2
    cases = {
        "logistic": (logistic, beta, columns[10]),
        "negative_binomial": (negative_binomial, np.append(beta, 0.5), columns[11]),
    }
    calls = {
        name: (jax.jit(jax.value_and_grad(model)), jnp.asarray(at), jnp.asarray(y))
        for name, (model, at, y) in cases.items()
    }
    with open(reply_file, "w", buffering=1) as replies:
        for line in sys.stdin:
            call, at, y = calls[line.split()[1]]
            start = time.perf_counter()
            value, gradient = jax.block_until_ready(call(at, x, y))
            print(time.perf_counter() - start, value, *np.asarray(gradient), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
