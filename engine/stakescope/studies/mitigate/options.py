"""Display options of the mitigate study. Its result depends on the options of the exposure study."""

from dataclasses import dataclass

from stakescope.config.base_options import BaseOptions, declare_field
from stakescope.config.value_types import BooleanType


@dataclass(frozen=True, kw_only=True)
class MitigateDisplayOptions(BaseOptions):
    """The options that change the report but not the result."""

    designs: bool = declare_field(
        False,
        "Designs",
        BooleanType(),
        "List every design of minimum, hops, paths and fallback, instead of the single mitigations.",
        effect="rows",
    )
