import numpy as np
import pytest

from avatar.limits import som
from avatar.limits.sphere import unit
from tests.limits.shapes import Cone, degrees_between

CONE = Cone(60, 0)
SAMPLES = CONE.sample(4000, np.random.default_rng(0))
QUERIES = unit(np.random.default_rng(1).normal(size=(300, 4)))


@pytest.fixture(scope="module")
def nodes():
    return som.train_som(SAMPLES)


def test_the_lattice_is_ordered_and_covers_the_samples(nodes):
    lattice = nodes.T.reshape(25, 25, 4)
    assert degrees_between(lattice[1:], lattice[:-1]).max() < 12
    assert degrees_between(lattice[:, 1:], lattice[:, :-1]).max() < 12
    assert degrees_between(som.interpolate(nodes, SAMPLES, som.WINNER, 0), SAMPLES).mean() < 2


def test_signs_do_not_matter(nodes):
    one_sign = som.train_som(SAMPLES * np.sign(SAMPLES[:, 3:]))
    assert degrees_between(one_sign.T, nodes.T).max() < 0.1
    answers = som.interpolate(nodes, QUERIES, som.GEOMETRIC, 2)
    np.testing.assert_allclose(som.interpolate(nodes, -QUERIES, som.GEOMETRIC, 2), -answers)


def test_winner_and_averages_match_their_definitions(nodes):
    nearest = nodes.T[np.argsort(-np.abs(QUERIES @ nodes), axis=1)[:, :3]].astype(float)
    nearest *= np.sign(np.einsum("ni,nki->nk", QUERIES, nearest))[..., None]
    weights = 1 / np.linalg.norm(nearest - QUERIES[:, None], axis=2, keepdims=True)
    expected = {
        som.WINNER: nearest[:, 0],
        som.AVERAGE: nearest.sum(1),
        som.WEIGHTED: (weights * nearest).sum(1),
    }
    for method, answer in expected.items():
        np.testing.assert_allclose(som.interpolate(nodes, QUERIES, method, 2), unit(answer), atol=1e-5)


def test_geometric_interpolation_is_nearer_than_the_winner(nodes):
    winner, geometric = (
        degrees_between(som.interpolate(nodes, SAMPLES, method, 2), SAMPLES)
        for method in (som.WINNER, som.GEOMETRIC)
    )
    assert (geometric < winner + 1e-3).all()
    assert geometric.mean() < 0.6 * winner.mean()
