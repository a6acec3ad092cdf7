"""Random sampling, exact sums and searches for the leader lottery.

The docstrings in this package use the symbols of LIP 192 (see docs/model.md):

    α   a node's share of the total stake        α₀  the threshold: the minimum declared stake
    f   the share of slots that have a leader    φ   the win probability per slot, 1 − (1 − f)^α
    T   the number of slots                      q   the probability that a slot is observed
    m   the observed slots, Binomial(T, q)       k   the observed wins, Binomial(m, φ)
    γ   the relative tolerance of an estimate    δ   the confidence level

A node's `hazard` is −log(1 − φ), which equals α times the win rate −log(1 − f). Its `odds` are
k / (m − k), the observed wins divided by the observed losses. `confidence` is the probability that an
estimate lies within α(1 ± γ).

Notation: α is a node's share of all stake; α₀ is the minimum stake; γ is the relative tolerance of an
estimate; δ is the confidence level; φ is a node's win probability in one slot; f is the share of slots with
a leader; q is the share of slots observed.
"""
