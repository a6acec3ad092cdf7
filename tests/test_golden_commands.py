"""Text output of the commands, compared with tests/golden/commands/.

The command lines are chosen to reach each branch of the reports' sentences. None prints a value that is only
rounding error, so the files do not depend on the processor.
"""

import pytest

FIRST_ROW_COUNT = 14
LAST_ROW_COUNT = 4
RING = "--graph inputs/ring.txt"
SAMPLES = "--data inputs/gaussian-samples.csv --signal gaussian"

COMMAND_LINES = {
    "epoch": [
        "epoch",
        "epoch --observed 10% --epochs 3 --top 1 --near 1 --watch n700 --watch-stake 1e-5 --checkpoints 2",
        "epoch --preset cardano --top 2 --near 2",
        "epoch --threshold 1%",
        "epoch --preset cardano --slots 3000",
        "epoch --nodes 4 --top 0 --near 0 --all-nodes",
        "epoch --stakes inputs/stakes-only.csv --threshold 600 --top 1 --near 2 --duration 36h",
        "epoch --hostile-stake 10% --top 1 --near 1",
        "epoch --hostile-nodes 30% --top 1 --near 1",
        "epoch --top 0 --near 0",
    ],
    "accuracy": [
        "accuracy --trials 0",
        "accuracy --stake 1.05e-4 --stake 1% --observed 10% --trials 200",
        "accuracy --preset cardano --stake 0.1% --trials 0",
        "accuracy --threshold 50% --stake 60% --trials 0",
        "accuracy --threshold 50% --stake 60% --epochs 1000 --trials 0",
        "accuracy --against slots --stake 0.1% --trials 0",
        "accuracy --quantity win-probability --stake 0.1% --trials 0",
    ],
    "nodes": [
        "nodes --nodes 200",
        "nodes --nodes 1",
        "nodes --nodes 6 --preset cardano --largest 1 --observed 0.1%",
        "nodes --nodes 6 --threshold 90%",
        "nodes --stakes pools.csv --threshold 1% --largest 3 --observed 10%",
        "nodes --stakes pools.csv --largest 1",
        "nodes --stakes inputs/misfit.csv --total-wins sum",
        "nodes --stakes pools.csv --observed-slots 100",
    ],
    "exposure": [
        "exposure",
        "exposure --nodes 100 --stake 5e-5 --stake 1.05e-4 --stake 1.12e-4 --stake 0.1% --stake 1e-13",
        "exposure --nodes 100 --preset logos --stake 0.3% --stake 2.25% --watch-rank 40",
        "exposure --nodes 100 --level 30%",
        "exposure --nodes 100 --stake 1.05e-4 --level 10%",
        "exposure --nodes 100 --stake 0.012% --epochs 30",
        "exposure --nodes 100 --stake 1.05e-4 --observed 10% --tolerance 50%",
        "exposure --nodes 100 --preset cardano --stake 5M --total-stake 21.8B --duration 18w",
        "exposure --hostile-stake 10% --stake 0.02% --stake 1%",
        "exposure --nodes 100 --hostile-nodes 30% --stake 0.1%",
        "exposure --nodes 100 --hostile-stake 10% --threshold 0",
        "exposure --preset logos --hostile-stake 10% --stake 0.1%",
        "exposure --nodes 100 --hostile-nodes 30% --fallback on --stake 0.1% --stake 20%",
        "exposure --stakes inputs/stakes-only.csv --watch delta --sweep observed",
        "exposure --nodes 100 --sweep epochs",
        "exposure --nodes 100 --sweep threshold",
    ],
    "mitigate": [
        "mitigate --explain",
        "mitigate --preset logos --stake 0.3% --duration 1y",
        "mitigate --preset logos --hostile-stake 10% --duration 1y",
        "mitigate --preset logos --hostile-nodes 10% --stake 0.1% --duration 2y --designs",
        "mitigate --nodes 100 --stake 5e-5 --stake 1.05e-4 --watch-rank 40 --observed 10%",
        "mitigate --hostile-stake 90% --honest-nodes many --cover-rate 10 --duration 20y",
        "mitigate --hostile-stake 10% --cover-rate 0.001 --designs --format markdown",
        "mitigate --preset logos --stake 0.1% --hostile-stake 1% --duration 1y --format markdown",
        "mitigate --level 30% --level 80%",
    ],
    "observers": [
        "observers",
        "observers --observers 4 --rule weighted --topology star --shares skewed",
        "observers --observers 6 --rule average --rounds 2 --tolerance 1% --checkpoints 2",
        "observers --observers 4 --rule stream --rounds 40",
        "observers --observers 4 --rule mle --tolerance 0.1% --watch-rank 3",
        "observers --observers 4 --rule online --weights plain --signal gaussian --rounds 20 --trials 50",
        "observers --observers 4 --rule online --signal poisson --rounds 20 --checkpoints 2",
        "observers --observers 4 --rule fast --signal gaussian --truth 0 --rounds 4 --checkpoints 1",
        "observers --observers 4 --rule average --weights plain --tolerance 50% --trials 50",
        "observers --observers 4 --rule heuristic --topology star --rounds 3 --checkpoints 1",
        "observers --observers 4 --rule mle --tolerance 0.1% --watch-rank 1000 --rounds 3",
        "observers --observers 4 --observed 1e-9",
        "observers --observers 4 --rule fast --observed 3e-6 --rounds 1 --trials 50",
        f"observers {RING} {SAMPLES} --rule average --weights plain",
        f"observers {RING} --data inputs/observed-wins.csv",
    ],
    "threshold": [
        "threshold",
        "threshold --nodes 200 --stake 0.001% --stake 0.0105% --stake 0.05% --hostile-stake 30%",
        "threshold --nodes 200 --honest-nodes many",
        "threshold --nodes 200 --honest-nodes many --threshold 0",
        "threshold --nodes 200 --hostile-stake 0.005%",
        "threshold --nodes 200 --hostile-stake 0.02% --honest-nodes many --stake 0.0105% --tolerance 90%",
        "threshold --nodes 200 --hostile-nodes 30%",
        "threshold --nodes 200 --observed 10%",
        "threshold --nodes 200 --stake 1.05e-4 --level 10%",
        "threshold --nodes 200 --preset logos --stake 0.1%",
        "threshold --stakes inputs/stakes-only.csv --threshold 5% --stake 7%",
    ],
    "infer": [
        "infer --wins 8 --expected 9",
        "infer --wins 3 --expected 9",
        "infer --wins 0 --expected 50",
        "infer --wins 22 --expected 9",
        "infer --wins 900 --expected 2.5",
        "infer --wins '9 12 5 8 11' --expected 9 --kept 94.5%",
        "infer --wins '7 11 8 6 9 5 4 4 3 2' --expected 9",
        "infer --wins '0 0 0 0 0 9 10 9' --expected 9",
        "infer --wins 21 --observed-slots 432000 --level 90% --threshold 0.1%",
        "infer --wins 21 --total-wins 10000 --stake 0.3%",
        "infer --wins 2 --stake 0.1% --preset mina",
        "infer --stake 5M --total-stake 21.8B",
        "infer --expected 40",
        "infer --stake 0.001% --duration 30d",
        "infer inputs/stake-history.csv --total-stake 1M",
        "infer inputs/expected-blocks.csv --watch nobody",
        "infer pools.csv --total-wins sum --watch poolc",
        "infer pools.csv --preset mina --observed-slots 600",
        "infer history.csv",
        "infer inputs/expected-blocks.csv --watch failing --watch lucky",
        "infer inputs/blocks-only.csv",
        "infer inputs/blocks-only.csv --observed-slots 432000 --watch steady",
        "infer inputs/blocks-only.csv --total-wins 21000",
        "infer inputs/leader-slots.csv",
        "infer inputs/misfit.csv --total-wins sum",
    ],
    "comparisons": [
        "epoch --top 1 --near 1 --seed 1 --seed 2",
        "epoch --summary --observed 100% --observed 10% --epochs 1 --epochs 10",
        "accuracy --stake 0.1% --trials 0 --preset paper --preset logos",
        "nodes --summary --stakes '' --stakes pools.csv --stakes inputs/stakes-only.csv",
        "exposure --nodes 100 --observed 100% --observed 10%",
        "observers --summary --observers 4 --rule mle --rule average",
        "threshold --summary --nodes 200 --hostile-stake 5% --hostile-stake 20%",
        "infer --wins 3 --expected 9 --kept 50% --kept 100%",
        "epoch --summary --nodes 50 " + " ".join(f"--seed {seed}" for seed in range(9)),
    ],
    "markdown": [
        "epoch --top 1 --near 1 --format markdown",
        "accuracy --stake 0.1% --trials 200 --format markdown",
        "nodes --stakes pools.csv --format markdown",
        "exposure --nodes 100 --observed 100% --observed 10% --format markdown",
        "exposure --nodes 100 --summary --epochs 1 --epochs 10 --format markdown",
        "observers --observers 4 --format markdown",
        "threshold --nodes 200 --format markdown",
        "infer history.csv --format markdown",
    ],
}


def truncate_table(output):
    """Replace the middle rows of the output's last paragraph, its table, with their count."""
    sentences, separator, table = output.rstrip().rpartition("\n\n")
    rows = table.splitlines()
    omitted_count = len(rows) - FIRST_ROW_COUNT - LAST_ROW_COUNT
    if omitted_count > 1:
        rows[FIRST_ROW_COUNT:-LAST_ROW_COUNT] = [f"[{omitted_count} rows omitted]"]
    return sentences + separator + "\n".join(rows)


@pytest.mark.parametrize("group", COMMAND_LINES)
def test_command_output_matches_golden_file(group, run, monkeypatch, assert_matches_golden):
    monkeypatch.delenv("COLUMNS", raising=False)
    transcripts = []
    for command_line in COMMAND_LINES[group]:
        status, output, errors = run(command_line)
        transcript = f"$ stakescope {command_line}\n{truncate_table(output + errors)}"
        if status:
            transcript += f"\n[exit status {status}]"
        transcripts.append(transcript)
    assert_matches_golden(f"commands/{group}.txt", "\n\n\n".join(transcripts))
