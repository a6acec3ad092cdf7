"""Oversized input is rejected before it exhausts memory."""

import gzip
import subprocess
import sys
import zipfile

MEMORY_LIMITED_SCRIPT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
from stakescope_tui.cli.main import main
for line in sys.argv[1:]:
    sys.argv[1:] = line.split()
    assert main() == 2
"""


def test_oversized_input_prints_one_error_under_a_memory_limit(tmp_path):
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"a,1\n" * 10**6) * 1500)
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w") as workbook:
        workbook.writestr("xl/worksheets/sheet1.xml", "")
        workbook.filelist[0].file_size = 5 * 10**9
    (tmp_path / "edges.txt").write_text("1 2\n" * 4_000_001)
    (tmp_path / "steps.toml").write_text('[[steps]]\ntitle = "a"\n' * 101)
    (tmp_path / "runs.toml").write_text(
        "".join(f"{key} = {[*range(1, 1000)]}\n" for key in ("seed", "nodes", "epochs"))
    )
    limits_by_command = {
        "nodes --stakes bomb.csv.gz": "500,000,000 bytes",
        "nodes --stakes bomb.xlsx": "500,000,000 bytes",
        "handout bomb.csv.gz": "1,000,000 bytes",
        "observers --graph edges.txt": "4,000,000 lines",
        "handout steps.toml": "100 steps",
        "exposure --scenario runs.toml": "1,000 runs",
    }
    command = [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, *limits_by_command]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    lines = process.stderr.splitlines()
    for line, limit in zip(lines, limits_by_command.values(), strict=True):
        assert line.startswith(f"stakescope: past the limit of {limit}")
