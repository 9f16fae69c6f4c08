import numpy as np
import pytest

from quat_gpu_node.imu.noise import allan_deviation, cluster_sizes, fit_noise


def resting(seed, seconds, rate=10, density=2e-4, walk=2e-5):
    white, steps = np.random.default_rng(seed).normal(size=(2, seconds * rate))
    return 0.01 + white * density * rate**0.5 + steps.cumsum() * walk / rate**0.5


def test_the_curve_is_that_of_the_definition():
    values = resting(0, 4000)
    means = (np.convolve(values, np.ones(size) / size, "valid") for size in cluster_sizes(len(values)))
    expected = [
        np.sqrt(np.mean((mean[size:] - mean[:-size]) ** 2) / 2)
        for size, mean in zip(cluster_sizes(len(values)), means, strict=True)
    ]
    np.testing.assert_allclose(allan_deviation(values), expected, rtol=1e-9)


def noise_of(values, rate=10):
    return fit_noise(cluster_sizes(len(values)) / rate, allan_deviation(values), len(values) / rate)


def test_two_hours_give_the_density_and_the_random_walk_within_their_bounds():
    fits = [noise_of(resting(seed, 7200)) for seed in range(30)]
    for terms, truth, share in (
        ([f.density for f in fits], 2e-4, 0.05),
        ([f.random_walk for f in fits], 2e-5, 0.3),
    ):
        values, bounds = np.transpose([(term.value, term.bound) for term in terms])
        np.testing.assert_allclose(values, truth, rtol=share)
        assert (np.abs(values - truth) < bounds).mean() >= 0.9


def test_white_noise_has_no_other_terms_and_a_constant_no_noise():
    noise = noise_of(resting(0, 600, walk=0))
    assert noise.density.value == pytest.approx(2e-4, rel=0.05)
    assert (noise.bias_instability, noise.random_walk) == (None, None)
    assert noise_of(np.ones(999)) is None
