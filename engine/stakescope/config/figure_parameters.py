"""The options of a figure, which commands and `Result.figure` take. They are not part of a scenario."""

import re
from typing import Any

from stakescope.config.parameters import Parameter
from stakescope.config.value_types import BooleanType, NumberType, ValueType
from stakescope.errors import InputError

_INCHES_TYPE = NumberType(1, 40)
_SIZE_SEPARATOR_PATTERN = re.compile("[x×]", re.IGNORECASE)
_SIZE_FORMAT_MESSAGE = "must be a width and a height in inches, each from 1 to 40, such as 3.4x2.4"


class FigureSizeType(ValueType):
    """A width and a height in inches, as text such as "3.4x2.4" or as a pair of numbers."""

    metavar = "WxH"

    def parse_text(self, text: str) -> tuple[float, float]:
        return self.coerce_value(_SIZE_SEPARATOR_PATTERN.split(text))

    def coerce_value(self, value: Any) -> tuple[float, float]:
        if isinstance(value, str):
            return self.parse_text(value)
        try:
            width, height = map(_INCHES_TYPE.coerce_value, value)
        except InputError, TypeError, ValueError:
            raise InputError(_SIZE_FORMAT_MESSAGE) from None
        return width, height


FIGURE_SIZE_PARAMETER = Parameter(
    name="figure_size",
    default=None,
    label="",
    value_type=FigureSizeType(),
    help="The figure's size in inches, such as 3.4x2.4. Its text is fitted to that.",
)
BARE_PARAMETER = Parameter(
    name="bare",
    default=False,
    label="",
    value_type=BooleanType(),
    help="Draw the figure without its headline and footer.",
)
