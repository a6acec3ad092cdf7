"""The parts of `--help` that no parameter declares: the examples, and the names of the flags' values."""

from stakescope.config.parameters import Parameter
from stakescope.config.value_types import AmountType, NumberType

EXAMPLES_BY_COMMAND: dict[str | None, dict[str, str]] = {
    None: {
        "Take the guided tour": "--tour",
        "Open the app on a 1% stake": "--view exposure --stake 1%",
    },
    "epoch": {
        "Follow one node while a tenth of the slots is observed": (
            "epoch --observed 10% --watch n700 --checkpoints 5"
        ),
        "List every node's wins and guesses as CSV": "epoch --all-nodes --format csv",
    },
    "accuracy": {
        "Compare a small stake with a large one": "accuracy --stake 0.01% --stake 1%",
        "Draw the exact curves": "accuracy --observed 10% --trials 0 --figure accuracy.png",
    },
    "nodes": {
        "See how well the 20 largest nodes are picked out": "nodes --largest 20 --observed 10%",
        "Use a real chain's stakes": "nodes --stakes pools.csv --preset cardano",
    },
    "exposure": {
        "Find how long a 1% stake stays private": "exposure --stake 1%",
        "The same for an amount, against an attacker in Blend": (
            "exposure --stake 5M --total-stake 21.8B --hostile-nodes 10%"
        ),
    },
    "mitigate": {
        "Find what keeps a 1% stake hidden for 30 days": "mitigate --stake 1% --duration 30d",
        "The same against an attacker in Blend": "mitigate --stake 1% --preset logos --hostile-nodes 10%",
    },
    "observers": {
        "Pool unequal observations through a hub": "observers --topology star --shares skewed",
        "Compare two rules": "observers --rule mle --rule average --summary",
    },
    "threshold": {
        "Choose a minimum against an attacker with 5% of the stake": "threshold --hostile-stake 5%",
        "See what it does for one stake on Logos": "threshold --preset logos --stake 0.3%",
    },
    "infer": {
        "Judge a pool's last five epochs": 'infer --wins "7 11 8 4 3" --expected 9',
        "Forecast the blocks of a stake": "infer --stake 5M --total-stake 21.8B --epochs 12",
    },
    "handout": {
        "Write a lesson that ships as slides": "handout luck --slides luck.pdf",
        "Write your own, with vector figures": "handout lesson.toml --output notes.md --figures svg",
    },
    "completion": {
        "Print the script for bash; ~/.bashrc can `eval` it": "completion bash",
        "Print the one for fish, for ~/.config/fish/completions/stakescope.fish": "completion fish",
    },
}
"""The arguments of each example by its purpose, for each command. The key None is the app."""

_VALUE_NAMES = {
    "cover_rate": "RATE",
    "coverage": "CHANCE",
    "epochs": "EPOCHS",
    "expected": "BLOCKS",
    "id_column": "COLUMN",
    "known_truth": "VALUE",
    "lesson": "LESSON",
    "level": "CHANCE",
    "observed_slots": "SLOTS",
    "panel": "NUMBER",
    "pin": "FLAGS",
    "records": "TABLE",
    "seed": "SEED",
    "slot_seconds": "SECONDS",
    "slots": "SLOTS",
    "stake_column": "COLUMN",
    "total_stake": "AMOUNT",
    "truth": "MEAN",
    "view_chart": "CHART",
    "view_node": "ID",
    "view_page": "NUMBER",
    "watch": "ID",
    "watch_rank": "RANK",
    "wins": "BLOCKS",
    "wins_column": "COLUMN",
}
"""The value names that say more than the value's type does, by parameter name."""


def get_value_name(parameter: Parameter) -> str:
    """Return the placeholder for the value of `parameter`, as in `--observed SHARE`."""
    value_type = parameter.value_type
    if parameter.name in _VALUE_NAMES:
        return _VALUE_NAMES[parameter.name]
    if isinstance(value_type, AmountType):
        return "STAKE"
    if isinstance(value_type, NumberType) and value_type.is_share:
        return "SHARE"
    if isinstance(value_type, NumberType) and value_type.is_integer:
        return "COUNT"
    if value_type.metavar == NumberType.metavar:
        return "NUMBER"
    if value_type.metavar == "TEXT":
        return parameter.name.upper()
    return value_type.metavar


def format_examples(command: str | None) -> str:
    """Return the epilog of the help of `command`, or an empty string if it has no examples."""
    lines = []
    for purpose, arguments in EXAMPLES_BY_COMMAND.get(command, {}).items():
        lines += [f"  # {purpose}", f"  stakescope {arguments}"]
    if not lines:
        return ""
    return "\n".join(["examples:", *lines])
