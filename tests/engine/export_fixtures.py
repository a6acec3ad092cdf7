"""An invented file for each named export.

Every stake file gives three nodes the stakes 4, 3 and 1. Every block file has the wins in `WIN_FILES`.
"""

from tests.engine.reader_helpers import STAKES, build_cosmos_validator, build_records


def build_map(build_value):
    return {node_id: build_value(stake) for node_id, stake in STAKES.items()}


def build_beacon_validator(node_id, stake, status="active_ongoing"):
    return {
        "index": str(ord(node_id)),
        "balance": f"{stake}{ord(node_id):03}",
        "status": status,
        "validator": {"pubkey": node_id, "effective_balance": f"{stake}000", "activation_epoch": "0"},
    }


def build_solana_account(id_field, node_id, stake):
    return {id_field: node_id, "commission": 5, "activatedStake": stake * 2**60, "lastVote": 7 - stake}


STAKE_FILES = {
    "cardano-cli's stake snapshot": {
        "pools": build_map(lambda stake: {"stakeMark": 9, "stakeSet": stake, "stakeGo": 2}),
        "total": {"stakeMark": 27, "stakeSet": 8, "stakeGo": 6},
    },
    "cardano-cli's stake distribution, as text": (
        "      PoolId          Stake frac\n-----------------------------\n"
        "a   4.000e-3\nb   3.000e-3\nc 1.000e-3\n"
    ),
    "cardano-cli's stake distribution": {
        f"pool1{node_id}": {"numerator": stake, "denominator": 401} for node_id, stake in STAKES.items()
    },
    "Koios's list of pools": [
        {"pool_id_bech32": node_id, "pool_status": status, "active_stake": stake, "live_stake": "7"}
        for node_id, stake, status in (
            ("y", None, "registered"),
            ("a", "4", "registered"),
            ("b", "3", "retiring"),
            ("c", "1", "registered"),
            ("z", "9", "retired"),
        )
    ],
    "Blockfrost's list of pools": build_records(
        lambda node_id, stake: {
            "pool_id": node_id,
            "hex": node_id * 2,
            "active_stake": stake,
            "live_stake": 7,
        }
    ),
    "cardano-wallet's list of stake pools": build_records(
        lambda node_id, stake: {
            "id": node_id,
            "metrics": {"relative_stake": {"quantity": 6 * stake, "unit": "percent"}, "saturation": 0.4},
            "pledge": {"quantity": 90 - stake, "unit": "lovelace"},
        }
    ),
    "Solana's list of validators": {
        "totalActiveStake": 8 * 2**60,
        "stakeByVersion": {"1.0": {"currentActiveStake": 5}, "2.0": {"currentActiveStake": 3}},
        "validators": [
            *build_records(lambda node_id, stake: build_solana_account("identityPubkey", node_id, stake)),
            {"identityPubkey": "d", "activatedStake": 0},
            {"identityPubkey": "e", "activatedStake": None},
        ],
    },
    "Solana's list of validators, as text": (
        "   Identity  Vote Account  Commission  Last Vote  Root Slot  Skip Rate  Credits  Version"
        "  Active Stake\n"
        "  a  va    5%  940 (  0)  909 (  0)   0.00%  812  2.1.7   4.000000000 SOL (50.00%)\n"
        "  b  vb  100%  928 (-12)  897 (-12) 100.00%   64  2.1.7   3.000000000 SOL (37.50%)\n"
        "⚠️ c  vc    0%    -          -          -        0  unknown  1.000000000 SOL (12.50%)\n"
        "\nAverage Stake-Weighted Skip Rate: 42.86%\n\nActive Stake: 8 SOL\n\n"
        "Stake By Version:\n2.1.7 -    2 current validators (87.50%)\n"
    ),
    "Solana's getVoteAccounts": {
        "result": {
            "current": [
                build_solana_account("nodePubkey", "a", 4),
                build_solana_account("nodePubkey", "b", 3),
            ],
            "delinquent": [build_solana_account("nodePubkey", "c", 1)],
        }
    },
    "a Cosmos list of validators": {
        "validators": [
            *build_records(build_cosmos_validator),
            build_cosmos_validator("y", 9, "BOND_STATUS_UNBONDING"),
            build_cosmos_validator("z", 9, jailed=True),
        ],
        "pagination": {"next_key": None, "total": "5"},
    },
    "a Cosmos list of validators before SDK 0.40": [
        *build_records(lambda node_id, stake: build_cosmos_validator(node_id, stake, status=2)),
        build_cosmos_validator("z", 9, status=1),
    ],
    "a table with Cosmos's bond statuses": (
        "Moniker,Status,Voting power\na,Bonded,4\nb,Bonded,3\nz,Unbonded,9\nc,Bonded,1\n"
    ),
    "a Mina staking ledger": [
        {"pk": "a", "balance": "4", "token": "1", "permissions": {"stake": True}},
        {"pk": "x", "balance": "2", "token": "1", "delegate": "b", "permissions": {"stake": True}},
        {"pk": "b", "balance": "1", "token": "1", "delegate": "b", "permissions": {"stake": False}},
        {"pk": "y", "balance": "1", "token": "1", "delegate": "c", "permissions": {"stake": True}},
        {"pk": "z", "balance": "9", "token": "12", "permissions": {"stake": True}},
    ],
    "mina-indexer's delegations": build_records(
        lambda node_id, stake: {"pk": node_id, "count_delegates": 9 - stake, "total_delegated": stake}
    ),
    "NEAR's current validators": {
        "result": {
            "next_validators": [{"account_id": "a", "stake": "9"}],
            "current_validators": build_records(
                lambda node_id, stake: {
                    "account_id": node_id,
                    "public_key": f"e{node_id}",
                    "stake": str(stake * 10**30),
                    "num_produced_blocks": 5,
                    "shards": [0],
                }
            ),
            "prev_epoch_kickout": [{"account_id": "z", "reason": {"NotEnoughStake": {"stake": "1"}}}],
            "epoch_height": 12,
        }
    },
    "Sui's active validators": {
        "result": {
            "epoch": "31",
            "totalStake": "8",
            "activeValidators": build_records(
                lambda node_id, stake: {
                    "suiAddress": node_id,
                    "votingPower": "1000",
                    "nextEpochStake": "5",
                    "stakingPoolSuiBalance": str(stake),
                }
            ),
        }
    },
    "Avalanche's current validators": {
        "result": {
            "validators": build_records(
                lambda node_id, stake: {
                    "nodeID": f"NodeID-{node_id}",
                    "weight": "1",
                    "delegatorWeight": str(stake - 1),
                }
            )
        }
    },
    "TzKT's list of Tezos bakers": [
        {"address": node_id, "active": node_id != "z", "balance": 20 - stake, "bakingPower": stake}
        for node_id, stake in (STAKES | {"z": 9}).items()
    ],
    "the Ethereum beacon API's validators": {
        "finalized": True,
        "data": [*build_records(build_beacon_validator), build_beacon_validator("z", 9, "pending_queued")],
    },
    "Stakescope's own CSV": (
        "node,stake,slot,observed,wins,naive\na,0.5,9,9,1,0.4\nb,0.375,9,9,0,0\nc,0.125,9,9,0,0\n"
        "a,0.5,20,20,1,0.3\nb,0.375,20,20,0,0\nc,0.125,20,20,1,0.3\n"
    ),
}

WIN_FILES = {
    "cardano-cli's leadership schedule": (
        "   SlotNo              UTC Time\n---------------------------------\n"
        "   90100       2031-02-03 04:05:06 UTC\n   90700       2031-02-03 04:15:06 UTC\n",
        [2],
    ),
    "cncli's leaderlog": (
        {
            "status": "ok",
            "epoch": 41,
            "epochSlots": 2,
            "epochSlotsIdeal": 6.48,
            "poolId": "f00d",
            "sigma": 3e-4,
            "activeStake": 3 * 10**12,
            "totalActiveStake": 10**16,
            "assignedSlots": [{"slot": 9070, "slotInEpoch": 70}, {"slot": 9900, "slotInEpoch": 900}],
        },
        [2],
    ),
    "CNTools' block summary": (
        "|==========================================================|\n"
        "| Epoch | Leader | Ideal | Luck | Adopted | Confirmed | Missed |\n"
        "|==========================================================|\n"
        "| 72    | 6      | 5.5   | 109% | 4       | 3         | 2      |\n"
        "| 71    | 5      | 5.4   | 93%  | 5       | 5         | 0      |\n"
        "|==========================================================|\n\n"
        "[h] Home | [b] Block View | [*] Refresh\n",
        [4, 5],
    ),
    "Koios's pool history": (
        [
            {"epoch_no": epoch, "active_stake": "77", "active_stake_pct": 0.2, "block_cnt": wins}
            for epoch, wins in ((9, 41), (8, 38))
        ],
        [41, 38],
    ),
    "Blockfrost's pool history": (
        [
            {"epoch": epoch, "blocks": wins, "active_stake": "77", "active_size": 0.002, "rewards": "60"}
            for epoch, wins in ((8, 38), (9, 41))
        ],
        [38, 41],
    ),
    "a Cardano history with counts of non-OBFT blocks": (
        "pool,epoch,blocks,epoch_blocks,epoch_non_obft_blocks\na,1,2,900,300\na,2,5,900,700\n",
        [2, 5],
    ),
    "Solana's block production": (
        "\n  Identity     Leader Slots  Blocks Produced    Skipped Slots        Skip Rate\n"
        "  Fir1                  12               11                1            8.33%\n"
        "  Yew2                   8                4                4           50.00%\n\n"
        "  Epoch 9 total:        20               15                5           25.00%\n"
        "  (using data from 20 slots: 5000 to 5019)\n\n\n"
        "  Slot       Identity Pubkey\n  5000       Fir1\n  5001       Fir1     SKIPPED\n",
        [11, 4],
    ),
    "Solana's block production by slot": (
        "  Slot       Identity Pubkey\n  5000       Fir1\n  5001       Fir1   SKIPPED\n  5002       Fir1\n"
        "  5003       Yew222 SKIPPED\n  5004       Yew222\n",
        [2, 1],
    ),
    "Solana's getBlockProduction": (
        {
            "result": {
                "value": {
                    "byIdentity": {"fir": [12, 11], "yew": [8, 4]},
                    "range": {"firstSlot": 1, "lastSlot": 20},
                }
            }
        },
        [11, 4],
    ),
    "MinaExplorer's performance history": (
        "Epoch | Pool Total | Slots Won | Canonical Blocks |\n---|---|---|---|\n"
        "3 | 1,200,000 | 17 | 9 |\n4 | 1,300,000 | 21 | 14 |\n",
        [17, 21],
    ),
    "Tezos baking rights": (
        [
            {"level": level, "delegate": baker, "round": round_number}
            for level, bakers in ((70, "xy"), (71, "yx"), (72, "xz"))
            for round_number, baker in enumerate(bakers)
        ],
        [2, 1],
    ),
}
