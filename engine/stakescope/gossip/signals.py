"""Factory functions that select the `Signal` subclass for the options."""

from stakescope.arrays import FloatArray
from stakescope.gossip.base_signal import Signal
from stakescope.gossip.family_signals import SyntheticSignal
from stakescope.gossip.options import GossipOptions
from stakescope.gossip.recorded_signals import RecordedFamilySignal, RecordedStakeSignal
from stakescope.gossip.stake_signals import StakeSignal


def build_signal(options: GossipOptions) -> Signal:
    """Return a signal whose samples are drawn with the seed in `options`."""
    if options.observer_data.is_stake:
        return StakeSignal(options)
    return SyntheticSignal(options)


def build_recorded_signal(options: GossipOptions, totals: FloatArray) -> Signal:
    """Return the signal with the given (Σξ, sample count) of each observer, of shape (observers, 2)."""
    if options.observer_data.is_stake:
        return RecordedStakeSignal(options, totals)
    return RecordedFamilySignal(options, totals)
