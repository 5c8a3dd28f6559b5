"""What `read_memory` gives of an attached file: its text by offset, or the picture again."""

from hitherto.memory import pictures
from hitherto.memory.messages import Copy, Message
from hitherto.memory.records.files import File
from hitherto.memory.views.views import Views
from hitherto.memory.window import showing
from hitherto.memory.window.journal import Journal
from hitherto.tools.registry import Quoted
from hitherto.tools.scope import Scope


def read(scope: Scope, file_id: str, offset: int) -> Quoted | None:
    for holder in _holders(scope):
        if file := holder.file(file_id):
            if file.is_picture:
                return _shown(scope, holder, [file])
            return Quoted(showing.from_offset(file, holder.file_parts(file), offset, scope.room, scope.cost))
    return None


def pictures_of(scope: Scope, message: Message) -> Quoted:
    """The picture that a message stands for, or those of its turn."""
    journal, store = _holders(scope)
    holder = journal if journal.find(message.id) else store
    own = holder.file(message.session)
    return _shown(
        scope, holder, [file for file in ([own] if own else holder.files_of_turn(message)) if file.is_picture]
    )


def _holders(scope: Scope) -> tuple[Journal, Views]:
    """A private conversation has files of its own."""
    return scope.journal, scope.memory.views


def _shown(scope: Scope, holder: Journal | Views, found: list[File]) -> Quoted:
    parts = [part for file in found for part in holder.file_parts(file)]
    blocks = [pictures.block(holder.file_data(file.id), scope.room // len(found)) for file in found]
    return Quoted([Copy(part.id, f"[{part.id}] {part.text}") for part in parts], blocks)
