"""A stand-in for Open-Meteo's geocoding and forecast, in the shape of its documented replies. The data is made up."""

import json
from datetime import date
from urllib.parse import parse_qsl, urlsplit

from support.fake_anthropic import LoopbackServer

PLACES = {
    "en": [
        {"name": "Lisbon", "latitude": 38.7, "admin1": "Lisbon", "country": "Portugal", "population": 500_000},
        {"name": "Paris", "latitude": 33.7, "admin1": "Texas", "country": "United States", "population": 25_000},
        {"name": "Paris", "latitude": 48.9, "admin1": "Île-de-France", "country": "France", "population": 2_000_000},
        *(
            {"name": "Portland", "latitude": 40 + i, "admin1": state, "country": "United States", "population": 99 - i}
            for i, state in enumerate(["Oregon", *["Texas"] * 20, "Maine", "Michigan", "Missouri"])
        ),
    ],
    "zh": [
        {"name": "北京", "latitude": 30.7, "admin1": "重庆市", "country": "中国"},
        {"name": "北京市", "latitude": 39.9, "admin1": "北京市", "country": "中国", "population": 19_000_000},
    ],
}
DAILY = {
    "weather_code": 61,
    "temperature_2m_min": -2.4,
    "temperature_2m_max": 7.6,
    "precipitation_probability_max": 80,
    "wind_speed_10m_max": 14.2,
}


class FakeWeather(LoopbackServer):
    def __init__(self):
        self.forecasts, self.daily, self.down = [], dict(DAILY), False

    def get(self, handler):
        if self.down:
            return self.send(handler, 502, b"<h1>Bad Gateway</h1>", "text/html")
        url = urlsplit(handler.path)
        reply = {"/v1/search": self._search, "/v1/forecast": self._forecast}[url.path](dict(parse_qsl(url.query)))
        return self.send(handler, 400 if "error" in reply else 200, json.dumps(reply).encode())

    def _search(self, query):
        found = [place for place in PLACES[query.get("language", "en")] if place["name"] == query["name"]]
        found = found[: int(query.get("count", 10))]
        return {"generationtime_ms": 0.5} | ({"results": [p | {"longitude": 1.0} for p in found]} if found else {})

    def _forecast(self, query):
        self.forecasts.append(query)
        if "timezone" not in query:
            return {"error": True, "reason": "Timezone is required"}
        if (date.fromisoformat(query["end_date"]) - date.today()).days > 15:
            return {"error": True, "reason": "Parameter 'start_date' is out of allowed range"}
        return {
            "daily": {"time": [query["start_date"]]} | {name: [self.daily[name]] for name in query["daily"].split(",")}
        }
