"""JSON output of the released commands. A later release may add keys, but may not change a number."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.terminal import STAKESCOPE_EXECUTABLE

GOLDEN_DIRECTORY = Path(__file__).parent.resolve() / "golden"
EXPECTED_OUTPUTS = json.loads((GOLDEN_DIRECTORY / "results.json").read_text())


def assert_json_matches(actual, expected, path=""):
    """Assert that `actual` contains `expected`, with keys in the same order except in the scenario."""
    if isinstance(expected, dict):
        if path != "/scenario":
            assert [key for key in actual if key in expected] == list(expected), path
        for key, expected_value in expected.items():
            assert_json_matches(actual[key], expected_value, f"{path}/{key}")
    elif isinstance(expected, list):
        for index, (actual_item, expected_item) in enumerate(zip(actual, expected, strict=True)):
            assert_json_matches(actual_item, expected_item, f"{path}/{index}")
    elif isinstance(expected, float):
        # Processors round sums and eigenvalues differently, and a converged error is only rounding error.
        absolute_tolerance = 1e-9 if path.endswith("final_error") else 0
        assert actual == pytest.approx(expected, rel=1e-9, abs=absolute_tolerance), path
    else:
        assert (type(actual), actual) == (type(expected), expected), path


@pytest.mark.parametrize("command_line", EXPECTED_OUTPUTS)
def test_json_output_matches_golden_file(command_line):
    command = [STAKESCOPE_EXECUTABLE, *command_line.split(), "--format", "json"]
    output = subprocess.check_output(command, text=True, cwd=GOLDEN_DIRECTORY)
    actual = json.loads(output.replace(f"{GOLDEN_DIRECTORY}/", ""))
    assert_json_matches(actual, EXPECTED_OUTPUTS[command_line])
