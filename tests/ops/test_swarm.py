import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tcoot_jax.ops.swarm import Particles, Swarm

SHIFT = np.array([[1.3], [-2.1]])


def rastrigin(x):
    return (x**2 + 10 * (1 - jnp.cos(2 * np.pi * x))).sum(axis=0)


def ackley(x):
    bowl = 20 * jnp.exp(-0.2 * jnp.sqrt((x**2).mean(axis=0)))
    return 20 + np.e - bowl - jnp.exp(jnp.cos(2 * np.pi * x).mean(axis=0))


def schwefel(x):
    x = x + 420.9687
    return (418.9829 - x * jnp.sin(jnp.sqrt(jnp.abs(x)))).sum(axis=0)


def search(fitness, low=-5.0, high=5.0, swarm=Swarm(), keys=10, **options):  # noqa: B008
    bounds = np.full(2, low), np.full(2, high)
    run = jax.vmap(lambda key: swarm.maximise(fitness, *bounds, key, **options))
    return jax.jit(run)(jax.random.split(jax.random.key(0), keys))


@pytest.mark.parametrize(
    ("cost", "low", "high"), [(rastrigin, -5, 5), (ackley, -32, 32), (schwefel, -900, 70)]
)
def test_it_finds_the_optimum_among_many_peaks(cost, low, high):
    found = search(lambda x: -cost(x - SHIFT), low, high)
    # Schwefel's second-best peak is at the far end of the range, and wins about 1 search in 100.
    assert (np.abs(found.position - SHIFT.T).max(axis=1) < 1e-4 * (high - low)).sum() >= 9


def test_nan_never_wins():
    found = search(lambda x: jnp.where(x[0] > 1, jnp.nan, x[0]), guess=jnp.full(2, 3.0))
    assert (found.position[:, 0] <= 1).all()
    np.testing.assert_allclose(found.fitness, 1, atol=1e-3)


def test_with_nothing_but_nan_the_guess_stands():
    found = search(lambda x: x[0] * jnp.nan, guess=jnp.array([1.0, 2.0]))
    assert (found.position == np.array([1, 2])).all() and (found.fitness == -np.inf).all()


def test_it_stops_when_it_stalls_or_runs_out_of_generations():
    flat = search(lambda x: 0 * x[0], swarm=Swarm(patience=7))
    capped = search(lambda x: -rastrigin(x), swarm=Swarm(generations=5))
    assert (flat.generations == 7).all() and (capped.generations == 5).all()


def test_particles_stay_in_range():
    assert (search(lambda x: x.sum(axis=0)).position == 5).all()


def test_equation_10_by_hand():
    # Particle 1 leads, from 6. Halfway through the generations ω is 0.65.
    particles = Particles(
        *jnp.array([[[1.0, 5.0]], [[2.0, -1.0]], [[3.0, 6.0]]]), jnp.array([1, 2])
    )
    swarm = Swarm(particles=2, generations=11, own_pull=2.0, swarm_pull=1.0)
    chances = jnp.array([[[0.5, 0.25]], [[0.1, 1.0]]])
    wanted = [[0.65 * 2 + 2 * 0.5 * 2 + 0.1 * 5, -0.65 + 2 * 0.25 * 1 + 1]]
    np.testing.assert_allclose(swarm.velocity(particles, 5, chances), wanted, rtol=1e-6)
