"""--columns chooses and orders the columns in every output format."""

import json

import pytest

MEMO = "exposure --nodes 50 --summary --observed 1 --observed 0.1 --epochs 1 --epochs 2"


def get_json_rows(run, line):
    return json.loads(run(f"{line} --format json")[1])["rows"]


@pytest.mark.parametrize(
    ("line", "columns", "expected_names"),
    [
        ("epoch", "wins,node", ["wins", "node"]),
        ("epoch --summary", "declared", ["declared"]),
        ("exposure --stake 5M --total-stake 1B --nodes 50", "stake_amount", ["stake_amount"]),
        (MEMO, "'Exposed best, declared'", ["with_observed", "with_epochs", "exposed_best", "declared"]),
        (MEMO, "declared,epochs,with_observed", ["declared", "with_epochs", "with_observed"]),
    ],
)
def test_every_format_has_the_chosen_columns(line, columns, expected_names, run):
    chosen_line = f"{line} --columns {columns}"
    expected_rows = [[(name, row[name]) for name in expected_names] for row in get_json_rows(run, line)]
    assert [list(row.items()) for row in get_json_rows(run, chosen_line)] == expected_rows
    assert run(f"{chosen_line} --format csv")[1].splitlines()[0] == ",".join(expected_names)
    markdown_lines = run(f"{chosen_line} --format markdown")[1].splitlines()
    assert [text.count("|") - 1 for text in markdown_lines] == [len(expected_names)] * (
        2 + len(expected_rows)
    )
    table_lines = [text.split() for text in run(chosen_line)[1].splitlines()]
    assert markdown_lines[-1].replace("|", " ").split() in table_lines


def test_cells_keep_the_meaning_that_omitted_columns_give_them(run):
    line = "exposure --nodes 50 --stake 1e-5 --columns slots_to_infer_clamped --format markdown"
    assert run(line)[1].splitlines()[-1] == "| – |"  # under the minimum, so not "never"


def test_chosen_columns_are_not_dropped_in_a_narrow_terminal(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    out = run("nodes --nodes 3 --columns rank,declared,confidence_naive,simulated_wins")[1]
    assert out.splitlines()[-4].split() == ["rank", "declared", "naive", "wins"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("win", "no column 'win'; did you mean wins?"),
        ("zzz", "they have node, group, stake"),
        ("wins,wins", "names wins twice"),
        (",", "names no column"),
    ],
)
def test_invalid_columns_are_refused_before_any_output(columns, message, run, tmp_path):
    status, out, err = run(f"epoch --columns {columns} --figure {tmp_path / 'f.png'}")
    assert (status, out, err.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert message in err
