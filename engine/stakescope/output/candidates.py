"""The list of possible answers to a question about a file, as the command line and the app show it."""

from stakescope.output.formatting import format_stake, get_display_width, sanitize_text, truncate_text
from stakescope.readers.table import Candidate

_GAP = "  "
_MIN_NAME_WIDTH = 8


def format_candidates(candidates: list[Candidate], width: int) -> list[str]:
    """Return one aligned line of at most `width` cells for each candidate: its name, samples and result."""
    names = [sanitize_text(candidate.name) for candidate in candidates]
    samples = [sanitize_text("; ".join(candidate.sample_values)) for candidate in candidates]
    results = list(map(_describe_result, candidates))
    available_width = width - max(map(len, results)) - 2 * len(_GAP)
    name_width = min(max(map(get_display_width, names)), max(_MIN_NAME_WIDTH, 2 * available_width // 3))
    sample_width = min(max(map(get_display_width, samples)), max(1, available_width - name_width))
    return [
        _GAP.join([_fit_text(name, name_width), _fit_text(sample, sample_width), result])
        for name, sample, result in zip(names, samples, results, strict=True)
    ]


def _describe_result(candidate: Candidate) -> str:
    if candidate.largest_share is None:
        return "no result yet"
    return f"largest share {format_stake(candidate.largest_share)}"


def _fit_text(text: str, width: int) -> str:
    text = truncate_text(text, width)
    return text + " " * (width - get_display_width(text))
