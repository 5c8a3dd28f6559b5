"""`Memory.views`: every view, bound to one store."""

from functools import partial

from hitherto.memory.records import digests, facts, files, log, sessions, subjects, trace
from hitherto.memory.storage.database import Database
from hitherto.memory.views import digest_notes, fact_list, overview, portrait, requests, spend, timeline, transcript


class Views:
    def __init__(self, db: Database) -> None:
        self.counts = partial(overview.counts, db)
        self.is_empty = partial(overview.is_empty, db)
        self.names_something = partial(overview.names_something, db)

        self.facts = partial(fact_list.page, db)
        self.subject = partial(portrait.subject, db)
        self.subjects = partial(subjects.counts, db)
        self.subjects_in = partial(subjects.named_in, db)
        self.basis = partial(portrait.basis, db)
        self.saved_from = partial(facts.saved_from, db)

        self.sessions = partial(overview.sessions, db)
        self.sessions_page = partial(overview.sessions_page, db)
        self.session = partial(overview.session, db)
        self.session_named = partial(sessions.named, db)

        self.message = partial(log.find, db)
        self.around = partial(log.around, db)
        self.turn_of = partial(log.turn_of, db)
        self.last_said = partial(overview.last_said, db)
        self.said_on = partial(overview.said_on, db)
        self.typed = partial(overview.typed, db)
        self.transcript = partial(transcript.page, db)
        self.unanswered = partial(transcript.unanswered, db)
        self.place_of = partial(transcript.place_of, db)
        self.by_digest = partial(transcript.by_digest, db)

        self.select = partial(timeline.select, db)
        self.timeline = partial(timeline.page, db)
        self.outline = partial(timeline.outline, db)
        self.latest = partial(timeline.latest, db)
        self.is_long = partial(timeline.is_long, db)

        self.file = partial(files.find, db)
        self.files_given_with = partial(files.given_with, db)
        self.file_data = partial(files.data, db)
        self.file_parts = partial(files.parts, db)
        self.files_of_turn = partial(files.of_turn, db)

        self.note = partial(digests.get_note, db)
        self.notes_of = partial(digest_notes.of_digest, db)

        self.context = partial(overview.context, db)
        self.tokens_in_use = partial(overview.tokens_in_use, db)
        self.request = partial(requests.request, db)
        self.last_request = partial(requests.last_of_turn, db)
        self.requests = partial(requests.page, db)
        self.requests_beside = partial(requests.beside, db)
        self.after_compaction = partial(requests.after_compaction, db)
        self.overflows = partial(requests.overflows, db)

        self.spend = partial(spend.page, db)
        self.steps_p95 = partial(spend.steps_p95, db)
        self.turns = partial(trace.turns, db)
        self.latest_turn = partial(trace.latest_turn, db)
        self.steps = partial(trace.numbered, db)
