"""Photograph the pages on sample data: `python -m docs.images.remake [FOLDER]`.

It writes the manual's two pictures. Given a folder, it puts every view there instead: light, dark and at phone width.
"""

import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from hitherto import Agent, Memory
from hitherto.settings import load
from support import sample_store
from support.fake_anthropic import KEY, FakeAnthropic, Say
from support.serving import chromium, serving

PICTURES = {"chat": "/ui/chat?session=chat-9", "inspector": "/ui/context?session=main"}
OTHER_CHATS = ("A week of easy dinners", "How do I mend a cracked book spine?", "Birthday ideas for Ana")
CHAT = {
    "Remind me, what did the movers quote?": "They quoted **€1,180**, under the reference MV-20417.",
    "Miso is coming in the car. How do I make the trip easier for her?": "She hates car journeys, and the drive to "
    "Porto takes about three hours, so:\n\n1. Leave her carrier open in the flat for a week, with her blanket in it.\n"
    "2. Cover it in the car, and belt it in.\n3. Put the net on the balcony **before** you let her out.",
}
LOOKS = {
    "light": {"viewport": {"width": 1200, "height": 900}},
    "dark": {"viewport": {"width": 1200, "height": 900}, "color_scheme": "dark"},
    "phone": {"viewport": {"width": 375, "height": 800}},
    "phone-dark-chinese": {"viewport": {"width": 375, "height": 800}, "color_scheme": "dark", "locale": "zh-CN"},
}


def main(folder: Path | None) -> None:
    with tempfile.TemporaryDirectory() as home, FakeAnthropic() as api:
        settings = load(home=home, anthropic_api_key=KEY, anthropic_base_url=api.url, model="claude-sonnet-5-6")
        with Memory(settings=settings) as memory:
            sample_store.fill(memory, api)
            for days, opening in enumerate(OTHER_CHATS):
                said = {"role": "user", "content": opening}
                memory.session(f"chat-{days}").append(said, at=datetime.now() - timedelta(days * 2, 600))
            for question, answer in CHAT.items():
                api.script.append(Say(answer))
                Agent(memory, session="chat-9").run(question)
            with serving(memory) as server, chromium() as browser:
                for look, options in LOOKS.items() if folder else [("light", LOOKS["light"])]:
                    page = browser.new_page(**options, device_scale_factor=1 if folder else 1.5)
                    page.goto(server.link)
                    for name, path in (sample_store.views(memory) | PICTURES).items() if folder else PICTURES.items():
                        page.goto(server.url + path)
                        if name == "chat" and not folder:
                            page.locator(".recalled summary").first.click()
                        target = folder / f"{look}-{name}.png" if folder else Path(__file__).with_name(f"{name}.png")
                        page.screenshot(path=target)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
