"""The changes to a scenario that add a node to the watch lists or remove it."""

from stakescope.config.options import WatchOptions
from stakescope.config.parameters import Scenario
from stakescope.studies.epoch.compute import EpochResult
from stakescope_tui.widgets.node_picker import NodeChoice


def update_watch_lists(result: EpochResult, choice: NodeChoice, scenario: Scenario) -> Scenario:
    """Return `watch`, `watch_rank` and `watch_stake` with the node removed, or added as the last id."""
    watch_lists = result.options.watch_lists
    population = result.population

    def matches_choice(options: WatchOptions) -> bool:
        return population.find_watched_nodes(options) == [choice.node]

    (chosen_id,) = population.get_node_ids([choice.node])
    aliases = {node_id for node_id in watch_lists.watch if matches_choice(WatchOptions(watch=(node_id,)))}
    node_ids = [node_id for node_id in scenario["watch"] if node_id != chosen_id and node_id not in aliases]
    if choice.should_watch:
        node_ids.append(chosen_id)

    # The scenario may hold amounts where the options hold shares.
    stakes = []
    for typed_stake, share in zip(scenario["watch_stake"], watch_lists.watch_stake, strict=False):
        if not matches_choice(WatchOptions(watch_stake=(share,))):
            stakes.append(typed_stake)

    return {
        "watch": tuple(node_ids),
        "watch_rank": tuple(rank for rank in scenario["watch_rank"] if rank != choice.node + 1),
        "watch_stake": tuple(stakes),
    }
