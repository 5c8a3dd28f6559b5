"""Photograph the inspector on sample data: `python -m docs.images.remake [FOLDER]`.

It writes the README's picture. Given a folder, it puts every view there instead: light, dark and at phone width.
"""

import sys
import tempfile
from pathlib import Path

from hitherto import Memory
from hitherto.settings import load
from support import sample_store
from support.fake_anthropic import KEY, FakeAnthropic
from support.serving import chromium, serving

LOOKS = {
    "light": {"viewport": {"width": 1200, "height": 900}},
    "dark": {"viewport": {"width": 1200, "height": 900}, "color_scheme": "dark"},
    "phone": {"viewport": {"width": 375, "height": 900}},
}


def main(folder: Path | None) -> None:
    with tempfile.TemporaryDirectory() as home, FakeAnthropic() as api:
        settings = load(home=home, anthropic_api_key=KEY, anthropic_base_url=api.url, model="claude-sonnet-5-6")
        with Memory(settings=settings) as memory:
            sample_store.fill(memory, api)
            with serving(memory) as server, chromium() as browser:
                for look, options in LOOKS.items() if folder else [("light", LOOKS["light"])]:
                    page = browser.new_page(**options, device_scale_factor=1 if folder else 1.5)
                    page.goto(server.link)
                    for name, path in sample_store.views(memory).items() if folder else [("", "/ui/context")]:
                        page.goto(server.url + path)
                        target = folder / f"{look}-{name}.png" if folder else Path(__file__).with_name("inspector.png")
                        page.screenshot(path=target)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
