"""What hooks capture from a coding agent, and how a later import of its transcript knows those messages.

A hook is not told the ids that the transcript will have. So a prompt's id comes from its words and from how often its
conversation has had them, and an answer's from its prompt. An import works out the same ids, and finds each message
or its tombstone.
"""

from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import injected_text
from hitherto.memory.importers.records import Conversation, Said
from hitherto.memory.importers.storing.intake import Intake
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.messages import ERASED
from hitherto.memory.records import log, tombstones
from hitherto.memory.records.projects import Project
from hitherto.memory.secrets import masking
from hitherto.memory.storage.database import Database
from hitherto.memory.text import LIMITS, clip, encodable

_STEM = 10  # characters of an id that depend only on the words
_DISTINCTIVE = 20  # characters. Shorter words, such as "go on", are said again and again
_SAME_MOMENT = timedelta(minutes=2)


class Capture:
    """One conversation of a coding agent, in one project."""

    def __init__(self, db: Database, product: str, outside_id: str, project: Project) -> None:
        self._db, self._intake = db, Intake(db, Tally(), dry_run=False)
        whole = Conversation.of(product, outside_id, project.root.name, None, project=project)
        self._outside = self._conversation = whole
        if db.value("SELECT project != ? FROM sessions WHERE id = ?", project.id, whole.id):  # it has changed folder
            self._conversation = replace(whole, id=derived_id("session", whole.id, project.id))

    @property
    def session(self) -> str | None:
        """It has no name before its first message."""
        name: str | None = self._db.value("SELECT name FROM sessions WHERE id = ?", self._conversation.id)
        return name

    @staticmethod
    def typed(prompt: str) -> str:
        """What the user wrote of a prompt. As in the chat, a model's API key is not taken."""
        text, _ = injected_text.parted([encodable(prompt)])
        return "" if injected_text.is_command(text) or masking.is_model_key(text, alone=True) else text

    def add(self, role: str, text: str) -> str | None:
        """Log a message and return its id. An event that is delivered twice is stored once."""
        text = clip(encodable(text).strip(), LIMITS["message"])
        with self._db.write():
            if not text or self._intake.forgotten(self._outside.id, self._conversation.id):
                return None
            session = self._intake.session(self._conversation, datetime.now().astimezone())
            last = next(log.backwards(self._db, session), None)
            if last and (last.role, last.text) == (role, text):
                return last.id
            made = _answer_id(last.id) if role == "assistant" and last and last.role == "user" else None
            if made is None or _is_taken(self._db, made):
                ids = (_id(self._outside.id, role, text, number) for number in count(1))
                made = next(each for each in ids if not _is_taken(self._db, each))
            # With nothing `typed`, no words from another program become an instruction until the user accepts them.
            return log.append(self._db, session, {"role": role, "content": text}, message_id=made, typed=0)


class CapturedCopies:
    """Follows one transcript, and finds what the hooks stored of each message."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._seen: Counter[str] = Counter()
        self._answer: str | None = None  # which stands for all the replies of the turn that is being read
        self._prompt: tuple[str, str] | None = None  # the id that the last prompt's words give, and that of its copy
        self._replied = False  # since that prompt

    def id_of(self, said: Said) -> str | None:
        """The id of the hook's copy, which is in the store or was erased."""
        first = _id(said.conversation.id, said.role, said.text, 1)
        if said.role == "user":
            if self._prompt and self._prompt[0] == first and self._is_sent_again(said, self._prompt[1]):
                return self._prompt[1]
            self._answer = self._prompt = None
        self._replied = said.role != "user"
        if _is_taken(self._db, said.id):  # an import came first
            return None
        if self._answer:
            return self._answer
        self._seen[first] += 1
        made = _id(said.conversation.id, said.role, said.text, self._seen[first])
        copy = made if _is_taken(self._db, made) else self._before_a_fork(said, made[:_STEM])
        if copy and said.role == "user":
            prompt, answer = log.find(self._db, copy), _answer_id(copy)
            erased = prompt is None or ERASED in prompt.text
            self._answer = answer if _is_taken(self._db, answer) else copy if erased else None
            self._prompt = first, copy
        return copy

    def _is_sent_again(self, said: Said, copy: str) -> bool:
        """A prompt that was interrupted and repeated is twice in the transcript, and the hooks stored it once."""
        if not (self._replied and _is_taken(self._db, _answer_id(copy))):
            return True
        answer = log.find(self._db, _answer_id(copy))
        return answer is not None and answer.at > said.at.astimezone()

    def _before_a_fork(self, said: Said, stem: str) -> str | None:
        """A resumed conversation repeats its messages under a new id."""
        distinctive = len(said.text) >= _DISTINCTIVE
        for stored in log.starting_with(self._db, stem) if distinctive else ():
            if abs(stored.at - said.at.astimezone()) < _SAME_MOMENT or ERASED in stored.text:
                return stored.id
        sql = "SELECT id FROM tombstones WHERE id BETWEEN ?1 AND ?1 || '~'"
        erased: str | None = self._db.value(sql, stem) if distinctive else None
        return erased


def _id(conversation: str, role: str, text: str, number: int) -> str:
    words = "".join(encodable(text).split())
    return derived_id("message", "hook", role, words)[:_STEM] + derived_id("message", conversation, str(number))[-5:]


def _answer_id(prompt_id: str) -> str:
    return derived_id("message", "answer to", prompt_id)


def _is_taken(db: Database, item: str) -> bool:
    return bool(db.value("SELECT 1 FROM messages WHERE id = ?", item) or tombstones.among(db, [item]))
