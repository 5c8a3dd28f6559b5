"""Where chat.completions servers differ. No name or address tells them apart, so it is learnt from their complaints."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Dialect:
    # Ollama and DeepSeek ignore the newer name without a word, while a server that wants it says so.
    cap: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    json: Literal["json_schema", "json_object", "text"] = "json_schema"
    reasoning: Literal["optional", "required", "refused"] = "optional"  # in earlier replies
    signs_calls: bool = False  # Gemini wants a thought signature with the calls of each reply
    opens_thinking: bool = False  # its template ends in <think>, so a reply begins with reasoning and no tag

    def after(self, complaint: str, sent: Mapping[str, Any]) -> "Dialect":
        """The dialect to try next, which is this one if the complaint is about something else."""
        if "max_tokens" in sent and "max_completion_tokens" in complaint:
            return replace(self, cap="max_completion_tokens")
        if "response_format" in sent and re.search("response_format|json_schema|json_object|strict", complaint):
            return replace(self, json="json_object" if self.json == "json_schema" else "text")
        if re.search("thought[_ ]?signature", complaint, re.IGNORECASE):
            return replace(self, signs_calls=True)
        if re.search(r"reasoning(?:[_ ]content|_details|\b(?![ .]effort))", complaint):
            wanted = re.search("passed back|missing|required", complaint, re.IGNORECASE)
            return replace(self, reasoning="required" if wanted else "refused")
        return self
