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
    reasoning: Literal["optional", "required", "refused"] = "optional"  # as `reasoning_content` in earlier replies

    def after(self, complaint: str, sent: Mapping[str, Any]) -> "Dialect":
        """The dialect to try next, which is this one if the complaint is about something else."""
        if "max_tokens" in sent and "max_completion_tokens" in complaint:
            return replace(self, cap="max_completion_tokens")
        if "response_format" in sent and re.search("response_format|json_schema|json_object", complaint):
            return replace(self, json="json_object" if self.json == "json_schema" else "text")
        if re.search("reasoning[_ ]content", complaint):
            wanted = re.search("passed back|missing|required", complaint, re.IGNORECASE)
            return replace(self, reasoning="required" if wanted else "refused")
        return self
