"""Helpers that the tests of the readers share."""

import json

from stakescope.config.options import ReaderOptions
from stakescope.readers import stakes

STAKES = {"a": 4, "b": 3, "c": 1}
EXPECTED_SHARES = {"a": 0.5, "b": 0.375, "c": 0.125}


def read_population(path, **options):
    """Read the file anew: a test may rewrite it within the resolution of its modification time."""
    stakes._last_population.clear()
    return stakes.read_stakes(path, ReaderOptions(**options))


def read_shares(path, **options):
    """Return the relative stakes by node id, the largest first."""
    population = read_population(path, **options)
    return dict(zip(population.get_node_ids(range(len(population))), population.stakes.tolist(), strict=True))


def build_records(build_record):
    return [build_record(node_id, stake) for node_id, stake in STAKES.items()]


def serialize_content(content):
    return content if isinstance(content, str | bytes) else json.dumps(content)


def build_cosmos_validator(node_id, stake, status="BOND_STATUS_BONDED", jailed=False):
    return {
        "operator_address": node_id,
        "consensus_pubkey": {"@type": "ed25519", "key": f"k{node_id}"},
        "jailed": jailed,
        "status": status,
        "tokens": str(stake),
        "delegator_shares": f"{stake + 1}.000000",
        "description": {"moniker": "Same", "identity": "AA" if stake > 1 else ""},
        "unbonding_height": "0",
        "commission": {"commission_rates": {"rate": "0.05"}},
        "min_self_delegation": "1",
        "unbonding_ids": [],
    }
