"""The value of every lesson placeholder in every view, compared with tests/golden/placeholders/."""

import re
import shutil

import pytest
import tomli_w

# Lesson steps whose placeholders have distinct values, so that an exchange of two of them shows.
STEPS = {
    "epoch": [
        {"chart": "near", "observed": 0.5, "epochs": 3, "play_to": 0.5},
        {"chart": "watched", "watch_stake": [1e-5], "tolerance": 0.2},
    ],
    "accuracy": [
        {"chart": "confidence near", "trials": 0, "epochs": 10, "cursor": 1.05e-4},
        {"chart": "measure wide", "trials": 0, "against": "slots", "observed": 0.5},
    ],
    "nodes": [
        {"chart": "simulated", "nodes": 300, "node": "n7", "observed": 0.1, "threshold": 0.001},
        {"chart": "real", "stakes": "pools.csv", "node": "poolc", "largest": 8},
    ],
    "exposure": [
        {"chart": "time", "nodes": 300, "stake": [0.01, 1.05e-4], "node": "0.0105%", "observed": 0.5},
        {"chart": "time", "nodes": 300, "stake": [0.005], "threshold": 0.001},
        {"chart": "time", "hostile_stake": 0.1},
    ],
    "observers": [{"chart": "estimates", "observers": 5, "observed": 0.5}],
    "threshold": [
        {"chart": "attacker", "nodes": 300, "hostile_stake": 0.2, "cursor": 0.001, "stake": [0.002]},
        {"chart": "attacker", "nodes": 300, "observed": 0.5},
    ],
    "luck": [
        {"chart": "forecast", "wins": [7, 11, 8, 6, 9, 5, 7, 4, 6, 3], "expected": 9},
        {"chart": "forecast", "stake": [0.0002]},
    ],
}


@pytest.fixture
def create_handout(run, tmp_path):
    """Run `stakescope handout` on a list of steps. It returns the exit status and the page or the error."""

    def create_handout(view, steps):
        lesson_path, page_path = tmp_path / "lesson.toml", tmp_path / "lesson.md"
        lesson_path.write_text(tomli_w.dumps({"version": 1, "view": view, "steps": steps}), encoding="utf-8")
        status, _, errors = run(f"handout '{lesson_path}' --output '{page_path}' --figures svg")
        if status:
            return status, errors
        return status, page_path.read_text(encoding="utf-8")

    return create_handout


@pytest.mark.parametrize("view", STEPS)
def test_placeholders_match_golden_file(view, create_handout, tmp_path, assert_matches_golden):
    shutil.copy("pools.csv", tmp_path)
    # The error for an unknown placeholder lists the view's placeholders, so a new one cannot be left out.
    _, error = create_handout(view, [{"text": "{zzzz}"}])
    names = sorted(re.search("or one of (.*)", error)[1].split(", "))
    text = "\n\n".join(f"{name} = {{{name}}}" for name in names)

    status, page = create_handout(view, [step | {"text": text} for step in STEPS[view]])

    assert status == 0, page
    lines = [line.replace("\\_", "_") for line in page.splitlines() if line]
    assert_matches_golden(f"placeholders/{view}.txt", "\n".join(lines).replace("\n## ", "\n\n## "))
