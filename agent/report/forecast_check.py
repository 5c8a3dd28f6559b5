"""Whether what a model wrote about the weather came from the weather tool."""

import re
from collections.abc import Sequence
from datetime import date

from hitherto.tools.registry import ToolResult

_FIGURE = re.compile(r"(?:(?<![\d°C℃])-)?\d+(?:\.\d+)?")  # the dash of a range is no minus
_DATE = re.compile(
    r"\d{4}-\d\d-\d\d|(?:\d{4}\s*年\s*)?\d+\s*月\s*\d+\s*[日号]|\b20\d\d\b"
    r"|(?:\d+(?:st|nd|rd|th)? )?\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\b(?:\.? \d+)?"
)


def lookups(results: Sequence[ToolResult], day: date, home: str | None) -> list[ToolResult]:
    """The calls for that day's weather at home. When no home is remembered, any city will do."""

    def wanted(result: ToolResult) -> bool:
        city = result.call.arguments.get("city")
        at_home = not city or not home or _town(city) == _town(home)
        return result.call.name == "get_weather" and result.call.arguments.get("date") == str(day) and at_home

    return list(filter(wanted, results))


def borne_out(written: str, results: Sequence[ToolResult]) -> bool:
    """Whether the text has figures, and one forecast has them all, exact or rounded."""
    figures = _figures(written)
    forecasts = [_figures(result.text) for result in results if not result.is_error]
    return bool(figures) and any(all(_among(figure, forecast) for figure in figures) for forecast in forecasts)


def _among(figure: float, forecast: list[float]) -> bool:
    return any(abs(figure - given) <= (0.5 if figure.is_integer() else 0) for given in forecast)


def _figures(text: str) -> list[float]:
    return [float(figure) for figure in _FIGURE.findall(_DATE.sub(" ", text).replace("−", "-").replace("零下", "-"))]


def _town(place: object) -> str:
    return str(place).partition(",")[0].strip().removesuffix("市").casefold()
