"""The lines of an export of format 1, as today's. It had provenance and kinds only in its text, like its store."""

import re
from typing import Any

from hitherto.migrations.m004_provenance import copies_in, note_id


def upgraded(line: dict[str, Any], *, backstage: bool) -> dict[str, Any]:
    """`backstage` is whether the session that the line belongs to is."""
    match line:
        case {"type": "fact", "source": source}:
            return line | {"sources": [source] if source else []}
        case {"type": "session", "source": source} if "kind" not in line:
            if re.fullmatch("m_[a-z2-7]{10,13}", str(source)):
                return line | {"kind": "backstage", "source": None, "sources": [source]}
            return line | {"kind": "import" if source else "chat"}
        case {"type": "message", "role": role, "preface": str(preface), "content": content, "searchable": searchable}:
            dateline, recalled = copies_in(role, preface, content)
            kind = "said" if searchable else "backstage" if backstage else "aside"
            return line | {"dateline": dateline, "recalled": recalled, "kind": kind}
        case {"type": "windows", "digests": list(digests)}:
            return line | {"digests": [digest | {"notes": _notes(digest)} for digest in digests]}
    return line


def _notes(digest: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"id": note_id(digest["id"], i), "at": digest["at"]} | note for i, note in enumerate(digest["notes"])]
