"""What `read_memory` gives of an attached file: its text by offset, or its pictures again."""

from hitherto.memory import File, Files, Journal, excerpt_from_offset, file_as_pictures
from hitherto.memory.media.attachments import is_pictured
from hitherto.memory.messages import Block, Copy, Message
from hitherto.tools.registry import Quoted
from hitherto.tools.scope import Scope


def read(scope: Scope, file_id: str, offset: int) -> Quoted | None:
    for holder in _holders(scope):
        if file := holder.find(file_id):
            if file.media_type and all(is_pictured(part.text) for part in holder.parts(file)):
                return _shown(scope, holder, [file])
            reader = scope.reader(own=isinstance(holder, Journal))
            return Quoted(excerpt_from_offset(file, holder.parts(file), offset, scope.room, scope.cost, reader.text))
    return None


def pictures_of(scope: Scope, message: Message) -> Quoted:
    """The picture that a message stands for and those after it, or the pictures of its turn."""
    own_files, stored_files = _holders(scope)
    holder = own_files if scope.journal.find(message.id) else stored_files
    if own := holder.find(message.session):
        return _shown(scope, holder, [own] if is_pictured(message.text) else [], message.seq)
    return _shown(scope, holder, holder.of_turn(message))


def _holders(scope: Scope) -> tuple[Files, Files]:
    """The files of this session, and those of the store. They differ only for a private conversation."""
    return scope.journal.files, scope.memory.views.files


def _shown(scope: Scope, holder: Files, files: list[File], first: int = 0) -> Quoted:
    found = {
        file: parts
        for file in files
        if file.media_type
        and (parts := [part for part in holder.parts(file) if part.seq >= first and is_pictured(part.text)])
    }
    lines: list[Copy] = []
    blocks: list[Block] = []
    for file, parts in found.items():
        labels, shown = file_as_pictures(file, holder.data(file.id), parts, scope.room // len(found))
        lines, blocks = lines + labels, blocks + shown
    return Quoted(lines, blocks)
