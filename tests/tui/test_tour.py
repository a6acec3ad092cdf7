"""What the tour teaches: its arithmetic, the order of its terms, and the claims in its fixed text."""

import math
import re

import pytest

from stakescope_tui.lessons.evaluation import EvaluatedStep
from stakescope_tui.lessons.files import BUILTIN_LESSONS, load_lesson

NAIVE_WORKING_PATTERN = re.compile(r"ln\(1 − (\d+)/([\d,]+)\) ÷ ln\(1 − (\d+)%\) = ([\d.]+)%")


@pytest.fixture(scope="module")
def steps_by_title():
    return {step.title: EvaluatedStep.compute(step) for step in load_lesson(BUILTIN_LESSONS["tour"]).steps}


@pytest.fixture(scope="module")
def tour_text(steps_by_title):
    return "\n".join(f"{step.question}\n{step.text}" for step in steps_by_title.values())


def get_number(step, name):
    return float(step.render_text("{" + name + "}", 1.0).removesuffix("%"))


def get_hidden_slots(step):
    return step.state.result.get_target(None).exposure.slots_to_first_infer


def test_calculator_gives_each_naive_guess(tour_text):
    workings = NAIVE_WORKING_PATTERN.findall(tour_text)
    assert len(workings) == 2
    for wins, slots, active_percent, shown_percent in workings:
        win_rate = int(wins) / int(slots.replace(",", ""))
        estimate = math.log(1 - win_rate) / math.log(1 - int(active_percent) / 100)
        assert f"{100 * estimate:.3g}" == shown_percent


def test_small_node_is_missed_by_naive_and_found_by_the_clamp(steps_by_title):
    naive_step = steps_by_title["Your turn"]
    clamp_step = steps_by_title["The minimum and the clamp"]
    naive, minimum, clamped = map(
        float, re.search(r"max\(([\d.]+)%, ([\d.]+)%\) = ([\d.]+)%", clamp_step.text).groups()
    )
    stake = get_number(clamp_step, "stake")
    assert (naive, stake) == (get_number(naive_step, "naive"), get_number(naive_step, "stake"))
    assert clamped == max(naive, minimum)
    assert abs(clamped / stake - 1) < 0.1 < abs(naive / stake - 1) < 0.12
    assert abs(get_number(steps_by_title["Small stakes only take longer"], "naive") / stake - 1) < 0.1


def test_mitigations_delay_by_the_stated_amounts(steps_by_title):
    plain_slots = get_hidden_slots(steps_by_title["How long a stake stays hidden"])
    assert get_hidden_slots(steps_by_title["What helps: hide the wins"]) == pytest.approx(
        10 * plain_slots, rel=0.1
    )
    assert get_hidden_slots(steps_by_title["What helps: split the stake"]) > plain_slots
    assert get_number(steps_by_title["What hiding cannot fix"], "clamped_chance") > 90


@pytest.mark.parametrize(
    ("term", "definition"),
    [
        ("nodes?", "computers called nodes"),
        ("slots?", "Time is cut into slots"),
        ("f", "slots with a winner is f"),
        ("adversary", "An adversary, who"),
        ("naive", "The naive guess is\nln"),
        ("epochs?", "counts time in epochs"),
        ("right", "We call a guess right"),
        ("minimum", "holds a minimum stake"),
        ("clamped", "The clamped guess is max"),
        ("known|hidden", "Call a stake known"),
        ("stake list", "The stake list has all amounts"),
    ],
)
def test_term_first_appears_in_its_definition(tour_text, term, definition):
    start_index = tour_text.index(definition)
    assert start_index <= re.search(rf"\b({term})\b", tour_text).start() < start_index + len(definition)


def test_a_prediction_follows_at_most_three_other_steps(steps_by_title):
    pattern = "".join("?" if step.question else "." for step in steps_by_title.values())
    assert "...." not in pattern
