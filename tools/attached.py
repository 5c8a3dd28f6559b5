"""What `read_memory` gives of an attached file: its text by offset, or its pictures again."""

from hitherto.memory.attachments import is_pictured
from hitherto.memory.messages import Block, Copy, Message
from hitherto.memory.records.files import File
from hitherto.memory.views.views import Views
from hitherto.memory.window import showing
from hitherto.memory.window.journal import Journal
from hitherto.tools.registry import Quoted
from hitherto.tools.scope import Scope


def read(scope: Scope, file_id: str, offset: int) -> Quoted | None:
    for holder in _holders(scope):
        if file := holder.file(file_id):
            if file.media_type and all(is_pictured(part.text) for part in holder.file_parts(file)):
                return _shown(scope, holder, [file])
            reader = scope.reader(own=isinstance(holder, Journal))
            return Quoted(
                showing.from_offset(file, holder.file_parts(file), offset, scope.room, scope.cost, reader.text)
            )
    return None


def pictures_of(scope: Scope, message: Message) -> Quoted:
    """The picture that a message stands for and those after it, or the pictures of its turn."""
    journal, store = _holders(scope)
    holder = journal if journal.find(message.id) else store
    if own := holder.file(message.session):
        return _shown(scope, holder, [own] if is_pictured(message.text) else [], message.seq)
    return _shown(scope, holder, holder.files_of_turn(message))


def _holders(scope: Scope) -> tuple[Journal, Views]:
    """A private conversation has files of its own."""
    return scope.journal, scope.memory.views


def _shown(scope: Scope, holder: Journal | Views, files: list[File], first: int = 0) -> Quoted:
    found = {
        file: parts
        for file in files
        if file.media_type
        and (parts := [part for part in holder.file_parts(file) if part.seq >= first and is_pictured(part.text)])
    }
    lines: list[Copy] = []
    blocks: list[Block] = []
    for file, parts in found.items():
        labels, shown = showing.as_pictures(file, holder.file_data(file.id), parts, scope.room // len(found))
        lines, blocks = lines + labels, blocks + shown
    return Quoted(lines, blocks)
