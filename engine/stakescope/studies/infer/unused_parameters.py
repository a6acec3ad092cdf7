"""Find the parameters that had no effect on a result.

`InferOptions.get_unused_parameters` finds those that can be identified before any file is read.
"""

from stakescope.studies.infer.inline_values import ROLE_BY_PARAMETER, can_take_inline_values
from stakescope.studies.infer.luck_report import is_forecast
from stakescope.studies.infer.options import NO_SCORE_REASON, NO_WINDOW_REASON
from stakescope.studies.infer.result import InferResult


def find_unused_parameters(result: InferResult) -> dict[str, str]:
    """Return the reason for each parameter that the win counts show to have no effect."""
    unused = _find_unused_lottery_parameters(result) | _find_unused_file_parameters(result)
    if not result.score:
        unused["tolerance"] = NO_SCORE_REASON
    if not result.luck:
        unused["kept"] = "there is no record to judge"
    elif result.is_judged_by_chain_totals:
        unused["kept"] = "the chain's totals already allow for lost blocks"
    if is_forecast(result):
        unused |= dict.fromkeys(("coverage", "threshold"), "there are no wins to estimate from")
    return unused


def _find_unused_lottery_parameters(result: InferResult) -> dict[str, str]:
    observed_slots = result.options.win_counts.observed_slots
    unused = {}
    if result.window_source != "epoch" and (result.has_given_expectation or observed_slots):
        unused["slots"] = "no epoch is taken to have that length"
    if result.window_source is None:
        unused |= dict.fromkeys(("active_slots", "threshold"), NO_WINDOW_REASON)
    if result.luck and result.uses_default_kept_share:
        # These parameters determine whether CARDANO_KEPT_SHARE applies.
        unused.pop("active_slots", None)
        if not observed_slots:
            unused.pop("slots", None)
    return unused


def _find_unused_file_parameters(result: InferResult) -> dict[str, str]:
    counts = result.counts
    unused = {}
    if not counts.truncation_reason:
        unused["whole_history"] = "the file does not look like a first page"
    if not result.options.blocks_path:
        return unused
    if result.stake is None:
        unused |= dict.fromkeys(("total_stake", "stake_column"), "no stakes are set against the wins")
    for name, role in ROLE_BY_PARAMETER.items():
        if role not in counts.user_supplied_roles:
            unused[name] = "it is for one node's wins that have no stake or expected wins of their own"
    if len(result.options.stake) not in (1, len(result.wins)) and can_take_inline_values(counts):
        unused["stake"] = "give one, or one for each epoch"
    return unused
