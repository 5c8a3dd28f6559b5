"""What a chat app sends to `/v1/chat/completions`, and what it means by it."""

import base64
import binascii
import re
from typing import Any, Literal

from pydantic import BaseModel, Field

from hitherto.library.agent import GOING_PRIVATE
from hitherto.memory import Exchange
from hitherto.memory.errors import InputError
from hitherto.memory.media.attachments import Attachment
from hitherto.memory.secrets import masking
from hitherto.memory.text import encodable

ASSISTANT, PLAIN = "hitherto", "hitherto-plain"
_NO_WORDS = "(See the attachment.)"
# Open WebUI begins its own tasks so. It also wraps the user's question like this when they attach a document.
_TASK = re.compile(
    r"\s*### Task:\s*(?!\s|Respond to the user query)(?:Generate|Suggest|Analyze|You are|.*<chat_history>)", re.S
)
_WRAPPED = re.compile(r"\s*### Task:\s*Respond to the user query")
_NAMING = re.compile(
    r"5-word-or-less title|conversation into a title|give this conversation a name|conversation summarizer"
    r"|\AAvailable Tools: .*return an empty string|擅长会话的助理.{0,30}总结为.{0,12}标题",
    re.IGNORECASE | re.DOTALL,
)
_TRANSCRIPT = re.compile(
    r"^\W*(?:user|human|assistant|ai)\W*:|\"role\"|```|<conversation", re.IGNORECASE | re.MULTILINE
)


class Part(BaseModel):
    type: str
    text: str = ""
    image_url: dict[str, Any] | str | None = None
    file: dict[str, Any] | None = None


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        texts = [self.content] if isinstance(self.content, str) else [part.text for part in self.content or ()]
        text = encodable("\n\n".join(filter(None, texts))).strip()
        return text or (_NO_WORDS if self.role == "user" and self._attached else "")

    def files(self) -> list[Attachment]:
        return [_attachment(part, number) for number, part in enumerate(self._attached, 1)]

    @property
    def _attached(self) -> list[Part]:
        return [part for part in self.content if part.type != "text"] if isinstance(self.content, list) else []


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class ChatRequest(BaseModel):
    """Other fields, such as `temperature` and the client's own `tools`, are ignored."""

    model: str = ASSISTANT
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    response_format: dict[str, Any] | None = None

    @property
    def system(self) -> str:
        return "\n\n".join(each.text for each in self.messages if each.role in ("system", "developer")).strip()

    @property
    def conversation(self) -> list[ChatMessage]:
        return [each for each in self.messages if each.role in ("user", "assistant") and each.text]

    @property
    def question(self) -> ChatMessage:
        spoken = [each for each in self.messages if each.role not in ("system", "developer")]
        if not spoken or spoken[-1].role != "user" or not spoken[-1].text:
            raise InputError("The last message must be the user's, and must not be empty.")
        return spoken[-1]

    @property
    def is_wrapped(self) -> bool:
        """Whether the client has put a document's text around the user's words."""
        return bool(_WRAPPED.match(self.question.text))

    @property
    def is_chore(self) -> bool:
        """Whether the client asks for itself: for a title, tags or a search query."""
        last = self.conversation[-1].text if self.conversation else ""
        if self.model == PLAIN or _TASK.match(last) or "topic_title" in str(self.response_format):
            return True
        quotes_a_chat = len(self.conversation) == 1 and _TRANSCRIPT.search(last)
        return bool(_NAMING.search(self.system) or (quotes_a_chat and _NAMING.search(last)))

    def history(self) -> list[Exchange]:
        """What came before the question, without the messages that the assistant would have refused to store."""
        found: list[Exchange] = []
        for message in self.conversation[:-1]:
            if message.role == "user":
                found.append(Exchange(message.text))
            else:
                last = found.pop() if found else Exchange()
                found.append(Exchange(last.asked, f"{last.answered}\n\n{message.text}".strip()))
        return [e for e in found if not GOING_PRIVATE.match(e.asked) and not masking.is_model_key(e.asked, alone=True)]


def _attachment(part: Part, number: int) -> Attachment:
    if part.type == "image_url":
        name, url = (
            f"picture {number}",
            part.image_url.get("url") if isinstance(part.image_url, dict) else part.image_url,
        )
    elif part.type == "file" and part.file:
        name, url = str(part.file.get("filename") or f"file {number}"), part.file.get("file_data")
    else:
        raise InputError(f"A message can have text, pictures and files, but no {part.type}.")
    if not isinstance(url, str) or not (found := re.match(r"data:[^,]*;base64,", url)):
        raise InputError(f"Send {name} itself, as a base64 data: URL. hitherto fetches no address for a client.")
    try:
        return Attachment.of(name, base64.b64decode(url[found.end() :]))
    except (binascii.Error, UnicodeError, ValueError) as error:
        raise error if isinstance(error, InputError) else InputError(f"{name} is not valid base64.") from None
