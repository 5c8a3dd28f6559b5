"""`Memory.views`: every view, bound to one store."""

from hitherto.memory.records.files import Files
from hitherto.memory.storage.database import Database
from hitherto.memory.views.conversations import Conversations
from hitherto.memory.views.fact_list import FactList
from hitherto.memory.views.messages import Messages
from hitherto.memory.views.overview import Overview
from hitherto.memory.views.portrait import Subjects
from hitherto.memory.views.requests import Requests
from hitherto.memory.views.timeline import Timeline
from hitherto.memory.views.transcript import Transcript
from hitherto.memory.views.usage import Usage


class Views:
    def __init__(self, db: Database) -> None:
        self.overview = Overview(db)
        self.facts = FactList(db)
        self.subjects = Subjects(db)
        self.conversations = Conversations(db)
        self.messages = Messages(db)
        self.transcript = Transcript(db)
        self.timeline = Timeline(db)
        self.files = Files(db)
        self.requests = Requests(db)
        self.usage = Usage(db)
