"""The pages, key metrics, selection and lesson placeholders of the exposure study."""

from collections.abc import Sequence

from stakescope.config.options import STAKE_TYPE
from stakescope.model.estimators import CLAMPED
from stakescope.output.formatting import format_number, format_percent, format_probability, format_stake
from stakescope.output.overview import Overview
from stakescope.output.report import Report, Selection
from stakescope.studies.exposure.compute import ExposureResult, TargetStake
from stakescope.studies.exposure.options import ExposureOptions
from stakescope.studies.exposure.overviews import (
    build_population_overview,
    build_stake_overview,
    build_times_overview,
)
from stakescope.studies.presentation import (
    IdSelector,
    Page,
    PageChart,
    PlaceholderContext,
    Presentation,
    find_displayed_id_index,
)
from stakescope.studies.shared.placeholders import (
    format_minimum_placeholder,
    format_observed_placeholder,
    format_time_placeholder,
    format_tolerance_placeholder,
)
from stakescope.studies.shared.stake_exposure import StakeExposure
from stakescope.studies.shared.stake_exposure_report import (
    describe_hidden_times,
    format_exposure_time,
    format_list_time,
    format_peak_confidence,
)

type _Context = PlaceholderContext[ExposureResult]


def _get_target(context: _Context) -> TargetStake:
    return context.result.get_target(context.selection.index)


def _build_stake_page(context: _Context) -> Overview:
    return build_stake_overview(context.result, _get_target(context))


def _build_population_page(context: _Context) -> Overview:
    return build_population_overview(context.result)


def _build_times_page(context: _Context) -> Overview:
    return build_times_overview(context.result, _get_target(context))


STAKE_PAGE = Page(PageChart("time"), build_overview=_build_stake_page)
POPULATION_PAGE = Page(
    PageChart("observed", is_slow=True),
    PageChart("epochs", is_slow=True),
    build_overview=_build_population_page,
)
TIME_TABLE_PAGE = Page(build_overview=_build_times_page)


def _format_key_metrics(result: ExposureResult, report: Report, selection: Selection) -> dict[str, str]:
    exposure = result.get_target(selection.index).exposure
    return {
        "first known, clamped": format_exposure_time(exposure, exposure.slots_to_first_infer),
        "with the list": format_list_time(exposure),
        "nodes exposed": format_number(result.exposed_nodes[CLAMPED.name], 3),
        "peak chance": format_peak_confidence(exposure, result.options.level),
        "stake exposed": format_percent(result.exposed.stake_shares[CLAMPED.name]),
        "by a blind guess": format_number(result.exposed_nodes["blind"], 3),
        "declared nodes": f"{result.declared_count:,}",
    }


def _get_stake_ids(result: ExposureResult) -> list[str]:
    """Return the id of each watched node, and the formatted stake for each stake without a node."""
    return [
        target.node_id or STAKE_TYPE.format_for_display(target.exposure.stake) for target in result.targets
    ]


class _StakeSelector(IdSelector[ExposureResult]):
    """Selects one examined stake. Its error lists them, since they are only a part of the population."""

    def resolve_selection(
        self, result: ExposureResult, node_ids: Sequence[str], cursor: float | None
    ) -> Selection:
        if not node_ids:
            return Selection()
        return Selection(find_displayed_id_index(self.get_ids(result), node_ids[0]))


def _get_exposure(context: _Context) -> StakeExposure:
    return _get_target(context).exposure


def _format_confidence(context: _Context) -> str:
    target = _get_target(context)
    return format_probability(target.privacy.confidence[target.exposure.search.estimator.name])


def _format_time_to_infer(context: _Context) -> str:
    target = _get_target(context)
    return _format_duration(context, target.privacy.slots_to_infer[target.exposure.search.estimator.name])


def _format_duration(context: _Context, slots: int | None) -> str:
    exposure = _get_exposure(context)
    if exposure.is_above_cover_limit:
        return "(no time can be given: Blend does not hide this stake)"
    return format_exposure_time(exposure, slots)


PRESENTATION = Presentation[ExposureOptions, ExposureResult](
    pages=(STAKE_PAGE, POPULATION_PAGE, TIME_TABLE_PAGE),
    format_key_metrics=_format_key_metrics,
    selector=_StakeSelector(_get_stake_ids),
    placeholders={
        "finding": lambda context: describe_hidden_times(_get_exposure(context)),
        "stake": lambda context: format_stake(_get_exposure(context).stake),
        "chance": _format_confidence,
        "time_to_know": _format_time_to_infer,
        "time_to_link": lambda context: _format_duration(context, _get_exposure(context).slots_to_link),
        "first_known": lambda context: _format_duration(context, _get_exposure(context).slots_to_first_infer),
        "first_known_best": lambda context: format_list_time(_get_exposure(context)),
        "peak_chance": lambda context: format_peak_confidence(
            _get_exposure(context), context.result.options.level
        ),
        "declared": lambda context: f"{context.result.declared_count:,}",
        "exposed": lambda context: format_number(context.result.exposed_nodes[CLAMPED.name]),
        "exposed_best": lambda context: format_number(context.result.exposed_nodes["best"]),
        "exposed_blind": lambda context: format_number(context.result.exposed_nodes["blind"]),
        "exposed_stake": lambda context: format_percent(context.result.exposed.stake_shares[CLAMPED.name]),
        "observed": format_observed_placeholder,
        "minimum": format_minimum_placeholder,
        "tolerance": format_tolerance_placeholder,
        "time": format_time_placeholder,
    },
)
