"""A day's forecast from Open-Meteo, whose data is under CC BY 4.0."""

import datetime
import re
from typing import Any

from hitherto.memory import is_chinese
from hitherto.memory.errors import HithertoError, NotFoundError
from hitherto.memory.network import proxies
from hitherto.memory.store import Memory
from hitherto.tools.registry import Tool, tool
from hitherto.tools.scope import Scope

FORECAST_URL = "https://api.open-meteo.com"
GEOCODING_URL = "https://geocoding-api.open-meteo.com"
_FIGURES = {
    "temperature_2m_min": "low {}°C",
    "temperature_2m_max": "high {}°C",
    "precipitation_probability_max": "{}% chance of precipitation",
    "wind_speed_10m_max": "wind up to {} km/h",
}
_SKIES = {  # by WMO code
    "clear": (0,),
    "mainly clear": (1,),
    "partly cloudy": (2,),
    "overcast": (3,),
    "fog": (45, 48),
    "drizzle": (51, 53, 55),
    "freezing rain": (56, 57, 66, 67),
    "rain": (61, 63),
    "heavy rain": (65, 82),
    "snow": (71, 73, 77, 85),
    "heavy snow": (75, 86),
    "showers": (80, 81),
    "thunderstorm": (95, 96, 99),
    "heavy thunderstorm": (97,),
}
_NAME = r"(?:St\. )?[^\W\da-z][\w'’-]*(?: (?:(?:de|da|del|am|upon) )?[^\W\da-z][\w'’-]*)*"
_HOME_IN_SENTENCE = (
    re.compile(
        r"(?:住在|住于|定居在?|搬[到去]了?|家在|城市[是为：]|位于|(?<!现)在(?!.?住))([^，。；！,.;的]+?)(?:了|居住|生活|[，。；！,.;的]|$)"
    ),
    re.compile(rf"(?:\b(?:in|to|is)|:) (?:now )?({_NAME}(?:, {_NAME})?)"),
    re.compile(r"\b(?:in|to|is) ([^.]+)"),
)


def weather_tool(forecast_url: str | None = None, geocoding_url: str | None = None) -> Tool:
    """With only `forecast_url`, that server is asked for places too, so nothing goes elsewhere."""
    forecasts = f"{(forecast_url or FORECAST_URL).rstrip('/')}/v1/forecast"
    places = f"{(geocoding_url or forecast_url or GEOCODING_URL).rstrip('/')}/v1/search"

    def get_weather(scope: Scope, city: str | None = None, date: datetime.date | None = None) -> str:
        """Forecast for a day, up to 15 ahead. Defaults: home_city, today."""
        city = city or home_city(scope.memory)
        if not city:
            raise NotFoundError("No home_city is remembered. Ask the user which city, or pass one.")
        place, day = _locate(places, city), str(date or scope.now.date())
        where = {"latitude": place["latitude"], "longitude": place["longitude"], "timezone": "auto"}
        reply = _get(forecasts, **where, daily=",".join(["weather_code", *_FIGURES]), start_date=day, end_date=day)
        return f"{day}, {_label(place)}: {_described(reply.get('daily', {}), day)}. Source: Open-Meteo.com"

    return tool(get_weather)


def home_city(memory: Memory) -> str | None:
    """The place in the `home_city` fact, which is often a whole sentence."""
    for fact in memory.facts():
        if (fact.key or "").casefold() == "home_city":
            found = filter(None, (pattern.search(fact.text) for pattern in _HOME_IN_SENTENCE))
            return next((match[1] for match in found), fact.text).strip(" .。")
    return None


def _locate(url: str, city: str) -> dict[str, Any]:
    """The most populous place of that name, within the region that follows a comma. Villages share cities' names."""
    name, *regions = (part.strip() for part in re.split("[,，]", city))
    chinese = is_chinese(name)
    spellings = [name, name.removesuffix("市") if name.endswith("市") else f"{name}市"] if chinese else [name]
    found: list[dict[str, Any]] = []
    for spelling in spellings:
        found += _get(url, name=spelling, count=100, language="zh" if chinese else "en").get("results", [])
    if not found:
        raise NotFoundError(f"No place is called {name!r}. Pass the city's name alone, or its English name.")
    found.sort(key=lambda place: -(place.get("population") or 0))
    for region in filter(None, regions):
        if not (within := _within(found, region)):
            choices = "; ".join(list(dict.fromkeys(map(_label, found)))[:8])
            raise NotFoundError(f"Cannot tell which {name} is in {region!r}. Pass one of these: {choices}.")
        found = within
    return found[0]


def _within(places: list[dict[str, Any]], region: str) -> list[dict[str, Any]]:
    """The places in a region that is named in full, or else shortened in a way that fits only one region."""
    wanted = region.casefold().replace(".", "")
    wanted = "united states" if wanted in ("us", "usa", "america", "united states of america") else wanted
    letters = ".*".join(map(re.escape, wanted)) if len(wanted) == 2 else re.escape(wanted)  # TX, UK, Calif, 辽宁
    matches: dict[str, list[dict[str, Any]]] = {}
    for place in places:
        for part in ("admin1", "admin2", "country"):
            named = str(place.get(part) or "").casefold().replace(".", "")
            coded = part == "country" and wanted == str(place.get("country_code")).casefold()
            if named == wanted or coded or (part != "admin2" and re.match(letters, named)):
                matches.setdefault(named, []).append(place)
    return matches.get(wanted) or (next(iter(matches.values())) if len(matches) == 1 else [])


def _label(place: dict[str, Any]) -> str:
    return ", ".join(dict.fromkeys(filter(None, map(place.get, ("name", "admin1", "country")))))


def _described(daily: dict[str, list[Any]], day: str) -> str:
    values = {name: column[0] for name, column in daily.items() if column and column[0] is not None}
    parts = [sky for sky, codes in _SKIES.items() if values.get("weather_code") in codes]
    parts += [wording.format(values[name]) for name, wording in _FIGURES.items() if name in values]
    if values.get("time") != day or not parts:
        raise NotFoundError(f"The weather service has no forecast for {day}.")
    return ", ".join(parts)


def _get(url: str, **query: str | float) -> dict[str, Any]:
    import httpx2

    try:
        response = httpx2.get(url, params=query, timeout=15, **proxies.client_options(url))
        reply: dict[str, Any] = response.json()
    except httpx2.HTTPError as error:
        raise HithertoError(f"Cannot reach the weather service at {httpx2.URL(url).host}.") from error
    except ValueError:
        raise HithertoError(f"The weather service sent no data (status {response.status_code}).") from None
    if not response.is_success:
        raise HithertoError(f"The weather service refused: {reply.get('reason', response.status_code)}")
    return reply
