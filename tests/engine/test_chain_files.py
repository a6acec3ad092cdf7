"""A simulated chain in the shapes of the public files, which covers their code paths without them."""

import csv
import io
import json
from collections import Counter

import numpy as np
import pytest

import stakescope

POOLS = 1500
SLOTS = 432_000
ACTIVE_SLOTS = 0.05
KEPT = 0.945
_RANDOM = np.random.default_rng(2)
AMOUNTS = np.minimum(_RANDOM.lognormal(28, 2.5, POOLS), 7e13).astype(np.int64)
"""Many pools stand at a cap, as on Cardano."""
SHARES = AMOUNTS / AMOUNTS.sum()
IDS = [_RANDOM.bytes(28).hex() for _ in range(POOLS)]


def format_csv(header, rows):
    csv.writer(file := io.StringIO()).writerows([header.split(), *rows])
    return file.getvalue()


def sample_wins(seed, slots, shares=SHARES):
    return np.random.default_rng(seed).binomial(slots, 1 - (1 - ACTIVE_SLOTS) ** shares)


def read_shares(path):
    rows = stakescope.nodes(stakes=path).rows
    return dict(zip(rows["node"], rows["stake"], strict=True))


@pytest.fixture
def pools_with_blocks(write):
    blocks = sample_wins(1, 312_500)
    rows = [
        (name, 3.1, amount, 0.98, block_counts, amount // 90)
        for name, amount, block_counts in zip(IDS, AMOUNTS, blocks, strict=True)
    ]
    retired = [(f"pool1retired{index}", 0, 0, 0, 0, 0) for index in range(30)]
    return write(format_csv("id roa stake luck blocks pledge", rows + retired)), blocks


def test_pools_with_blocks_match_the_model(pools_with_blocks):
    path, blocks = pools_with_blocks
    assert read_shares(path) == pytest.approx(dict(zip(IDS, SHARES, strict=True)))
    result = stakescope.infer(path, total_wins="sum").summary
    assert result["wins"] == blocks.sum() and result["observed"] == pytest.approx(312_500, rel=0.02)
    assert result["covered"] > 0.94 and result["within"] == pytest.approx(result["predicted"], abs=0.05)


def test_largest_pools_match_their_block_ranking(pools_with_blocks):
    path, blocks = pools_with_blocks
    capped = AMOUNTS.max() == AMOUNTS
    result = stakescope.nodes(stakes=path, largest=int(capped.sum())).summary
    cutoff = np.sort(blocks)[-capped.sum()]  # Pools that tie at the cutoff may rank either way.
    assert (
        (blocks[capped] > cutoff).mean() <= result["real_largest_found"] <= (blocks[capped] >= cutoff).mean()
    )
    assert result["largest_found"] == pytest.approx(result["real_largest_found"], abs=0.1)


@pytest.mark.parametrize("threshold", [3.3e-5, 1e-3])
def test_threshold_study_uses_a_stake_file(write, threshold):
    path = write(format_csv("pool_id amount", zip(IDS, AMOUNTS, strict=True)))
    result = stakescope.threshold(
        stakes=path, preset="logos", paths=1, fallback="off", threshold=threshold
    ).summary
    honest = (threshold <= SHARES).sum()
    hostile = int(0.1 / threshold + 1e-9)
    share = hostile / (honest + hostile)
    assert (result["honest_nodes"], result["hostile_nodes"], result["shut_out"]) == (
        honest,
        hostile,
        POOLS - honest,
    )
    assert result["observed"] == pytest.approx((1 - (1 - share) ** 4) * share**3)
    assert result["strongest_threshold"] == pytest.approx(
        max(SHARES, key=lambda value: value * (value <= SHARES).sum())
    )


def test_validator_names_are_kept_and_namesakes_stay_apart(write):
    names = [
        "Go",
        "🦑 Kraken",
        "[bold]Stake[/]",
        'One, "Two"',
        "Anonymous",
        "=SUM(A1)",
        "Anonymous",
        "p2p.org",
    ]
    result = read_shares(write(format_csv("address tokens", zip(names, range(80, 0, -10), strict=True))))
    assert list(result.values()) == pytest.approx([value / 360 for value in range(80, 0, -10)])
    assert all(name in shown for name, shown in zip(names, result, strict=True))


def test_delegations_are_summed_by_pool(write):
    pools = np.random.default_rng(3).integers(70, size=100)
    records = [
        {
            "stake_address": f"stake1u{IDS[index]}",
            "pool_id": f"pool1{IDS[pool]}",
            "amount": str(AMOUNTS[index]),
        }
        for index, pool in enumerate(pools)
    ]
    sums = {f"pool1{IDS[pool]}": AMOUNTS[:100][pools == pool].sum() / AMOUNTS[:100].sum() for pool in pools}
    assert read_shares(write(json.dumps(records, indent=1), "delegations.json")) == pytest.approx(sums)


def test_block_list_is_counted_by_pool(write):
    producers = [f"pool1{IDS[index]}" for index in np.random.default_rng(4).choice(POOLS, 1000, p=SHARES)]
    records = [
        {
            "abs_slot": 65_000_000 - 20 * index,
            "block_height": 7_000_000 - index,
            "block_size": 900 + index,
            "epoch": 349,
            "epoch_slot": 300_000 - 20 * index,
            "hash": IDS[index],
            "op_cert_counter": 9,
            "pool": pool,
            "tx_count": index % 9,
        }
        for index, pool in enumerate(producers)
    ]
    rows = stakescope.infer(write(json.dumps(records), "blocks.json"), total_wins="sum").rows
    assert dict(zip(rows["node"], rows["wins"], strict=True)) == Counter(producers)


def test_healthy_pools_that_lose_blocks_are_not_flagged(write):
    """In its first epochs, only part of this chain's slots are in the lottery."""
    rows = []
    late_rows = []
    for epoch in range(210, 400):
        block_counts = sample_wins(epoch, round(SLOTS * KEPT * min(1, (epoch - 209) / 48)))
        for pool in np.argsort(-SHARES)[:8]:
            row = (IDS[pool], epoch, AMOUNTS[pool], block_counts[pool], AMOUNTS.sum())
            rows.append((*row, max(21_000, block_counts.sum()), block_counts.sum()))
            if epoch >= 258:
                late_rows.append(row)
    header = "pool epoch stake blocks total_active_stake"
    summary = stakescope.infer(
        write(format_csv(f"{header} epoch_blocks epoch_non_obft_blocks", rows))
    ).summary
    assert summary["flagged_low"] == 0 and summary["covered"] > 0.94
    without_totals = write(format_csv(header, late_rows), "late.csv")
    assert stakescope.infer(without_totals).summary["flagged_low"] == 0
    assert stakescope.infer(without_totals, kept=1).summary["flagged_low"] >= 4
