"""The threshold study: the hostile nodes, the observed share and the exposure at each minimum stake."""

import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stakescope
from stakescope.config.options import LotteryOptions, PopulationOptions
from stakescope.config.study_options import SimulationOptions
from stakescope.errors import InputError
from stakescope.model.blend import BlendNetwork, build_blend_network, find_strongest_threshold
from stakescope.model.lottery import compute_tolerance_band, compute_win_rate
from stakescope.model.population import Population
from stakescope.numerics.exact import compute_confidence, compute_naive_probability
from stakescope.readers.populations import load_population

STAKES = [40, 25, 10, 8, 7, 4, 3, 2, 0.6, 0.4]
PUBLISHED_LOGOS = {"preset": "logos", "paths": 1, "fallback": "off"}
LOGOS_EPOCH_SLOTS = 648_000


def test_observed_share_matches_lip_195_calculator():
    summary = stakescope.exposure(hostile_nodes=0.1, paths=2).summary
    assert summary["observed"] == pytest.approx(0.0006874561, rel=1e-7)


def test_exposure_times_match_lip_95_tables():
    keywords = {**PUBLISHED_LOGOS, "hostile_nodes": 0.1, "hops": 2}
    slots_to_link = stakescope.exposure(**keywords, level=0.5).rows["slots_to_link"][0]
    assert slots_to_link / LOGOS_EPOCH_SLOTS == pytest.approx(0.918, abs=5e-4)
    slots_to_infer = stakescope.exposure(**keywords).rows["slots_to_infer_normal"][0]
    assert slots_to_infer / LOGOS_EPOCH_SLOTS == pytest.approx(93.8, abs=0.05)


@pytest.mark.parametrize(("peers", "hops", "paths"), [(4, 3, 1), (1, 1, 1), (2, 2, 3)])
def test_observed_share_matches_simulated_messages(peers, hops, paths):
    result = stakescope.threshold(
        stakes=STAKES, threshold=0.02, hostile_stake=0.13, peers=peers, hops=hops, paths=paths
    )
    nodes = ["honest"] * sum(stake >= 2 for stake in STAKES) + ["hostile"] * (13 // 2)
    generator = np.random.default_rng(2)
    message_count = 20_000
    observed_count = 0
    for node_indices in generator.integers(len(nodes), size=(message_count, peers + paths * hops)).tolist():
        kinds = [nodes[index] for index in node_indices]
        routes = [kinds[peers + path * hops :][:hops] for path in range(paths)]
        if "hostile" in kinds[:peers] and any("honest" not in route for route in routes):
            observed_count += 1
    share = result.summary["observed"]
    standard_error = math.sqrt(share * (1 - share) / message_count)
    assert observed_count / message_count == pytest.approx(share, abs=4 * standard_error)


@pytest.mark.parametrize(
    ("threshold", "honest", "hostile", "observed", "exposed", "days", "excluded", "many_nodes_share"),
    [
        (3.3e-5, 708, 3030, 0.531925, 185, 16, 671, 0.0922),
        (1e-4, 566, 1000, 0.255947, 128, 33, 813, 0.0944),
        (1e-3, 325, 100, 0.00857204, 14, 978, 1054, 0.1205),
    ],
)
def test_cardano_stakes_give_reference_values(
    real_file, threshold, honest, hostile, observed, exposed, days, excluded, many_nodes_share
):
    keywords = {"stakes": real_file("cardano_stakes.csv"), **PUBLISHED_LOGOS, "threshold": threshold}
    summary = stakescope.threshold(**keywords, stake=0.003).summary
    assert summary["honest_nodes"] == honest
    assert summary["hostile_nodes"] == hostile
    assert summary["shut_out"] == excluded
    assert summary["observed"] == pytest.approx(observed, rel=2e-6)
    assert round(summary["exposed_nodes"]) == exposed
    assert round(summary["slots_to_infer"] / 86_400) == days
    assert summary["strongest_threshold"] == pytest.approx(2.45252e-3, rel=2e-6)
    many_nodes_summary = stakescope.threshold(**keywords, honest_nodes="many").summary
    assert round(many_nodes_summary["hostile_share"], 4) == many_nodes_share


def test_rows_match_exposure_at_same_threshold():
    keywords = {"nodes": 200, "hostile_stake": 0.2, "stake": 0.004}
    rows = stakescope.threshold(**keywords).rows
    for row in range(0, len(rows["threshold"]), 4):
        threshold = rows["threshold"][row]
        exposure = stakescope.exposure(**keywords, threshold=threshold)
        counts = exposure.summary["exposed_nodes"]
        assert rows["observed"][row] == exposure.summary["observed"]
        assert rows["exposed_nodes"][row] == pytest.approx(counts["clamped"])
        assert rows["newly_exposed"][row] == pytest.approx(counts["clamped"] - counts["naive"], abs=1e-9)
        assert rows["shut_out"][row] == 200 - exposure.summary["declared"] == 200 - rows["honest_nodes"][row]
        time_column = "slots_to_infer_clamped" if threshold <= keywords["stake"] else "slots_to_infer"
        assert rows["slots_to_infer"][row] == exposure.rows[time_column][0]


@pytest.mark.parametrize("keywords", [{}, {"tolerance": 0.6, "slots": 3000}, {"slots": 40, "observed": 0.9}])
def test_exposed_nodes_match_sum_over_all_declared_nodes(keywords):
    stakes = load_population(PopulationOptions(nodes=5000)).stakes
    rows = stakescope.threshold(nodes=5000, **keywords).rows
    for threshold, observed, exposed in zip(
        rows["threshold"], rows["observed"], rows["exposed_nodes"], strict=True
    ):
        lottery = LotteryOptions.from_scenario(keywords | {"threshold": threshold, "observed": observed})
        declared_stakes = stakes[: np.count_nonzero(stakes >= threshold)]
        low, high = compute_tolerance_band(declared_stakes, lottery.tolerance)
        low[low < threshold] = -1
        probabilities = compute_naive_probability(
            lottery,
            declared_stakes,
            lottery.slots,
            observed,
            low,
            high,
            compute_win_rate(lottery.active_slots),
        )
        assert exposed == pytest.approx(probabilities.sum(), rel=1e-12)
        confidence = compute_confidence(lottery, declared_stakes, lottery.slots)
        np.testing.assert_array_equal(confidence["clamped"], probabilities)


@pytest.mark.parametrize("adversary", [{"hostile_stake": 0.2}, {"observed": 0.3}], ids=str)
def test_costs_match_exposure_threshold_sweep(adversary):
    threshold_rows = stakescope.threshold(nodes=50, **adversary).rows
    exposure_rows = stakescope.exposure(nodes=50, sweep="threshold", **adversary).rows
    common_thresholds, threshold_indices, exposure_indices = np.intersect1d(
        threshold_rows["threshold"], exposure_rows["threshold"], return_indices=True
    )
    assert len(common_thresholds) > 8
    for name in ("newly_exposed", "shut_out"):
        assert (
            threshold_rows[name][threshold_indices].tolist() == exposure_rows[name][exposure_indices].tolist()
        )


@given(st.lists(st.integers(1, 50), min_size=1, max_size=30))
def test_strongest_threshold_maximizes_locked_stake(amounts):
    stakes = np.sort(amounts)[::-1] / sum(amounts)
    thresholds = (find_strongest_threshold(Population(stakes)), *np.linspace(0, 1, 500), *stakes)
    locked_stakes = [threshold * (stakes >= threshold).sum() for threshold in thresholds]
    assert locked_stakes[0] == pytest.approx(max(locked_stakes))


def test_cover_limit_matches_reference_values():
    network = BlendNetwork(15_000, 5000, 0.25)
    assert network.compute_cover_limit(1, 1 / 30, 1) == pytest.approx(0.00147, abs=5e-6)
    assert network.compute_cover_limit(1, 1 / 30, 2) == pytest.approx(0.000737, abs=5e-7)
    assert math.isnan(BlendNetwork(10, 5, 1 / 3).compute_cover_limit(1, 1 / 30, 1))


@pytest.mark.parametrize("command", [stakescope.threshold, stakescope.exposure])
def test_sentences_give_no_time_above_cover_limit(command):
    cover_limit = stakescope.threshold().summary["cover_limit"]
    above_text = " ".join(command(hostile_stake=0.1, stake=cover_limit * 1.01).sentences)
    assert "Blend does not hide" in above_text
    assert not re.search(r"hidden for|known in", above_text)
    below_text = " ".join(command(hostile_stake=0.1, stake=cover_limit * 0.99).sentences)
    assert "Blend does not hide" not in below_text
    assert "hidden for" in below_text


def test_first_sentence_matches_summary():
    result = stakescope.threshold(stakes=STAKES, threshold=0.02, hostile_stake=0.3)
    assert result.summary["strongest_threshold"] == 0.25
    assert result.sentences[0].startswith("Adding 30% to the honest stake, an attacker who observes")
    assert "At a minimum of 2%, the attacker runs 65% of the nodes" in " ".join(result.sentences)
    assert "weakest at a minimum of 25%, which shuts out 80% of stakers" in result.sentences[0]
    assert "each honest staker runs one node" in result.sentences[0]
    assert "has no node" in stakescope.threshold(stakes=STAKES).sentences[0]
    many_nodes_result = stakescope.threshold(honest_nodes="many")
    assert many_nodes_result.summary["strongest_threshold"] is None
    assert "buys nothing" in many_nodes_result.sentences[0]
    assert many_nodes_result.rows["hostile_share"][0] == pytest.approx(0.1 / 1.1, rel=0.01)


def test_zero_threshold_gives_attacker_unlimited_nodes():
    attacker = SimulationOptions.from_scenario({"hostile_stake": 0.01, "threshold": 0}).attacker
    assert build_blend_network(attacker, Population(np.ones(1)), 0).hostile_share == 1
    summary = stakescope.threshold(preset="cardano").summary
    assert (summary["observed"], summary["hostile_nodes"], summary["shut_out"]) == (1, None, 0)


@pytest.mark.parametrize("command", ["epoch", "accuracy", "nodes", "exposure", "observers"])
@pytest.mark.parametrize("adversary", [{"hostile_nodes": 0.5}, {"hostile_stake": 0.1}], ids=str)
def test_attacker_gives_same_rows_as_its_observed_share(command, adversary):
    function = getattr(stakescope, command)
    derived = function(**adversary)
    for name, values in function(observed=derived.summary["observed"]).rows.items():
        if name != "above_cover_limit":
            np.testing.assert_array_equal(derived.rows[name], values)
    assert any("an attacker" in sentence for sentence in derived.sentences)


@pytest.mark.parametrize("adversary", [{"hostile_nodes": 1e-4}, {"hostile_stake": 1e-5}], ids=str)
def test_negligible_observed_share_never_links_or_infers(adversary):
    for command in ("exposure", "threshold"):
        result = getattr(stakescope, command)(**adversary)
        assert result.summary["observed"] < 1e-9
        assert "never" in " ".join(result.sentences)
        for name in ("slots_to_link", "slots_to_infer"):
            slots = result.summary[name] if command == "threshold" else result.rows[name][0]
            assert slots is None or not slots > 0  # "never" is NaN in the rows
    for command in ("epoch", "accuracy", "nodes", "observers"):
        assert getattr(stakescope, command)(**adversary).summary["observed"] < 1e-9


def test_two_adversaries_are_rejected_unless_keyword_overrides_file(write):
    for first, second in (("observed", "hostile_nodes"), ("hostile_nodes", "hostile_stake")):
        with pytest.raises(InputError, match="give one of them"):
            stakescope.exposure(**{first: 0.1, second: 0.2})
        with pytest.raises(InputError, match="give one of them"):
            stakescope.exposure(scenario=write(f"{first} = 0.1\n{second} = 0.2\n", "both.toml"))
    scenario_path = write("hostile_stake = 0.1\n", "stake.toml")
    np.testing.assert_array_equal(
        stakescope.exposure(scenario=scenario_path, observed=0.3).rows["slots_to_link"],
        stakescope.exposure(observed=0.3).rows["slots_to_link"],
    )
    assert stakescope.exposure(scenario=scenario_path, hostile_nodes="100%").summary["observed"] == 1


def test_quoted_threshold_excludes_no_more_nodes_than_stated():
    result = stakescope.threshold()
    quoted_threshold = re.search(r"weakest at a minimum of (\S+%)", result.sentences[0])[1]
    strongest = stakescope.threshold(threshold=result.summary["strongest_threshold"]).summary
    quoted = stakescope.threshold(threshold=quoted_threshold).summary
    assert 0 <= strongest["shut_out"] - quoted["shut_out"] <= 2


def test_markdown_summary_formats_exposed_nodes_as_count(run):
    summary = stakescope.threshold().summary
    output = run("threshold --summary --format markdown")[1]
    assert f" {summary['exposed_nodes']:.4g} " in output
    assert "naive" not in output


def test_small_threshold_limits_attacker_when_honest_stakers_run_many_nodes():
    result = stakescope.threshold(nodes=50, threshold=0, honest_nodes="many")
    assert result.rows["hostile_share"][0] < 0.1 < result.summary["hostile_share"]
    assert "more than a small minimum buys nothing" in result.sentences[0]


@pytest.mark.parametrize(
    ("threshold", "excluded_text", "declared_text"),
    [
        (0.2, "1 of 3 stakers is shut out", "2 of 3 nodes (67%) reach the"),
        (0.5, "2 of 3 stakers are shut out", "1 of 3 nodes (33%) reaches the"),
    ],
)
def test_verbs_agree_with_excluded_and_declared_counts(threshold, excluded_text, declared_text):
    keywords = {"stakes": [60, 30, 10], "threshold": threshold}
    assert excluded_text in " ".join(stakescope.threshold(**keywords).sentences)
    assert declared_text in " ".join(stakescope.nodes(**keywords).sentences)
