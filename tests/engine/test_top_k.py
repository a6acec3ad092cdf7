"""The adversary who selects the largest nodes by ranking its estimates."""

import re

import numpy as np
import pytest

import stakescope
from stakescope.config.options import LotteryOptions
from stakescope.numerics.top_k import simulate_top_k
from tests import reference


@pytest.mark.parametrize("observed", [1.0, 0.2])
def test_top_k_share_matches_per_slot_simulation(observed):
    stakes = np.array([0.3, 0.25, 0.2, 0.1, 0.1, 0.05])
    slots = 40
    shape = (6000, len(stakes), slots)
    generator = np.random.default_rng(3)
    is_observed = generator.random(shape) < observed
    is_win = generator.random(shape) < reference.compute_reference_win_probability(stakes, 0.5)[:, None]
    frequencies = (is_observed & is_win).sum(axis=2) / is_observed.sum(axis=2).clip(1)
    rankings = np.argsort(-frequencies + 1e-9 * generator.random(frequencies.shape))
    shares = (rankings[:, :2] < 2).mean(axis=1)

    result = simulate_top_k(LotteryOptions(slots=slots, active_slots=0.5, observed=observed), stakes, 2)
    assert result.share == pytest.approx(shares.mean(), abs=5 * result.share_error)
    assert result.jaccard == pytest.approx((shares / (2 - shares)).mean(), abs=5 * result.jaccard_error)
    assert result.share_error == pytest.approx(shares.std() / np.sqrt(result.run_count), rel=0.15)


def test_ties_are_broken_uniformly():
    result = simulate_top_k(LotteryOptions(observed=1e-9), np.linspace(0.02, 0.01, 50), 10)
    assert result.share == pytest.approx(10 / 50, abs=4 * result.share_error)


def test_sentence_reports_simulated_and_real_wins(write):
    path = write("pool,stake,blocks\na,40,300\nb,30,200\nc,20,400\nd,10,100\n")
    result = stakescope.nodes(stakes=path, largest=2, slots=2000)
    assert result.summary["real_largest_found"] == 0.5
    sentence = next(sentence for sentence in result.sentences if "picks out" in sentence)
    mean, error = map(float, re.search(r"(\S+) of the 2 largest.*± (\S+)", sentence).groups())
    assert mean == pytest.approx(2 * result.summary["largest_found"], abs=error)
    assert error == pytest.approx(2 * result.summary["largest_found_se"], rel=0.5)
    assert "give away 1." in sentence


@pytest.mark.parametrize(
    ("observed", "share", "jaccard"), [(1, 0.407, 0.259), (0.1, 0.236, 0.136), (0.01, 0.123, 0.067)]
)
def test_cardano_pools_match_reference_values(real_file, observed, share, jaccard):
    summary = stakescope.nodes(stakes=real_file("cardano_pools_with_blocks.csv"), observed=observed).summary
    assert summary["largest"] == 25
    assert summary["real_largest_found"] == 11 / 25
    assert summary["largest_found"] == pytest.approx(share, abs=4 * summary["largest_found_se"])
    assert summary["largest_jaccard"] == pytest.approx(jaccard, abs=4 * summary["largest_jaccard_se"])


@pytest.mark.parametrize(
    ("nodes", "observed", "share"), [(2000, 1, 0.922), (2000, 0.1, 0.7924), (50_000, 0.003, 0.0276)]
)
def test_default_seed_reproduces_released_shares(nodes, observed, share):
    assert stakescope.nodes(nodes=nodes, observed=observed).summary["largest_found"] == pytest.approx(share)
