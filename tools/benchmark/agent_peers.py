"""Times a step of pymdp's agents, one for each line of input, so that they can alternate with R.

Usage: agent_peers.py DATA_FILE HORIZON REPLY_FILE

The file has a grid world's A, B and C. A line is "NumPy step" or "JAX step". A step observes the
first place, plans and acts. Its reply is the seconds taken, and the least expected free energy.
"""

import sys
import time

import equinox
import jax
import jax.numpy as jnp
import numpy as np
from pymdp.agent import Agent as JaxAgent
from pymdp.legacy import utils
from pymdp.legacy.agent import Agent as NumpyAgent

PLACES = 100


@equinox.filter_jit
def jax_step(agent: JaxAgent, observation: jax.Array) -> tuple[jax.Array, list[jax.Array]]:
    belief = agent.infer_states([observation], agent.D)
    posterior, worth = agent.infer_policies(belief)
    return worth, agent.update_empirical_prior(agent.sample_action(posterior), belief)


def numpy_step(agent: NumpyAgent) -> np.ndarray:
    agent.action = None
    agent.infer_states([0])
    _, worth = agent.infer_policies()
    agent.sample_action()
    return worth


def main(data_file: str, horizon: str, reply_file: str) -> None:
    numbers = np.fromfile(data_file)
    likelihood = numbers[: PLACES**2].reshape((PLACES, PLACES), order="F")
    moves = numbers[PLACES**2 : -PLACES].reshape((PLACES, PLACES, -1), order="F")
    arrays = [likelihood, moves, numbers[-PLACES:]]
    eager = NumpyAgent(*map(utils.to_obj_array, arrays), policy_len=int(horizon))
    compiled = JaxAgent(*[[jnp.asarray(x)] for x in arrays], policy_len=int(horizon), gamma=16.0)
    first = jnp.zeros((1, 1), jnp.int32)
    steps = {
        "NumPy": lambda: numpy_step(eager),
        "JAX": lambda: jax.block_until_ready(jax_step(compiled, first))[0],
    }
    with open(reply_file, "w", buffering=1) as replies:
        for line in sys.stdin:
            start = time.perf_counter()
            worth = steps[line.split()[0]]()
            print(time.perf_counter() - start, -float(worth.max()), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
