"""Text that a coding tool sends in the user's name, parted from what they typed."""

import re

REASON = "It is text that the program added to a message."
_TAGS = (
    r"system[-_](?:reminder|instruction|notification)|ide_\w+|[\w-]+-hook|task-notification|teammate-message"
    r"|(?:environment|session)_context|user_(?:instructions|shell_command|action)|turn_aborted|subagent_notification"
    r"|recommended_plugins|new-diagnostics|mcp-resource[\w-]*|user-memory-input|hook_context|hook_prompt"
)
# One that is never closed counts only at the start of a line: elsewhere the user is writing about the tag.
_ELEMENT = re.compile(rf"<({_TAGS})(?: [^<>\n]*)?>.*?</\1>|^<(?:{_TAGS})>.*", re.DOTALL | re.MULTILINE)
_WHOLE = re.compile(
    r"""\s*(?: <(?:command-|local-command-|bash-|task-notification|skill>|image\ name=|/image>)
    | \[Request\ interrupted\ by\ user | \#\ AGENTS\.md\ instructions
    | Caveat:\ The\ messages\ below\ were\ generated
    | This\ session\ is\ being\ continued\ from\ a\ previous | Base\ directory\ for\ this\ skill:
    | Stop\ hook\ feedback:
    )""",
    re.VERBOSE,
)
_ANY_ELEMENT = re.compile(r"\s*<([a-z]+(?:[-_][a-z]+)+)(?: [^<>\n]*)?>.*</\1>\s*", re.DOTALL)
_COMMAND = re.compile(r"/[a-z][\w:-]*(?:\s|$)")


def is_command(text: str) -> bool:
    """Whether a prompt calls one of the program's own commands, as "/review" does and "/etc/hosts" does not."""
    return bool(_COMMAND.match(text))


def parted(blocks: list[str]) -> tuple[str, list[str]]:
    """Split a message into what the user typed and the pieces that the program added."""
    typed, added = [], []
    for place, text in enumerate(blocks, 1):
        # New tags appear with each version. They come as blocks of their own, ahead of what was typed.
        if _WHOLE.match(text) or (place < len(blocks) and _ANY_ELEMENT.fullmatch(text)):
            added.append(text.strip())
        else:
            added += [found[0].strip() for found in _ELEMENT.finditer(text)]
            typed.append(_ELEMENT.sub("", text))
    return "\n\n".join(typed).strip(), added
