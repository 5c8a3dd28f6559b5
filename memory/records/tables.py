"""Every table of the store, and what the export and erasure do with each of its columns.

A test holds this list against the schema and the export's lines, and plants a word in each `words` column to see it go.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    line: str | None  # the class in `archive` that carries its rows, if any does
    words: str = ""  # the columns that can hold the user's words, and that erasure cleans
    plain: str = ""  # the others, which hold ids, times, numbers or hitherto's own terms
    unexported: str = ""  # those of either sort that the line lacks, because an import works them out again


TABLES = {
    # Words in a `name` or a `file_name` are not cut like the others: erasure renames the session, or takes the note.
    "sessions": Table(
        "Session",
        "title source",
        "name id kind created_at updated_at messages file_name file_stamp project",
        unexported="messages file_stamp",
    ),
    "messages": Table(
        "Message",
        "text blocks recalled speaker reason",
        "seq id session role dateline origin at kind thinking_tokens outcome outdated_at unread sitting typed read_to",
        unexported="seq text blocks sitting read_to",
    ),
    "facts": Table(
        "Fact",
        "key folded_key text gist",
        "seq id lineage valid_from valid_to expires pinned origin saved_at kind day outside sensitive importance"
        " precision unread reviewed_at project",
        unexported="seq folded_key gist importance unread",
    ),
    "findings": Table("Finding", "text gist", "id state day replaces at kind", unexported="gist"),
    "digests": Table("Digest", "text", "id session first last method at", unexported="session"),
    "notes": Table(
        "Note",
        "key subject text",
        "seq id digest session position kind closed standing at",
        unexported="seq digest session position key",
    ),
    "todos": Table("Todo", "text", "id due repeat first_due source created_at done_at follow_up"),
    "files": Table("File", "data", "id media_type"),
    "plans": Table("Plan", "text", "seq session source at", unexported="seq session"),
    "prefixes": Table("Prefix", "system", "id model tools"),
    "frames": Table("Frame", plain="seq session layout anchor settled", unexported="seq session layout anchor"),
    "steps": Table(
        "Step",
        plain="seq session turn kind name outcome at seconds request_id input_tokens cache_read_tokens"
        " cache_write_tokens output_tokens cost frame through budget checksum",
        unexported="seq session",
    ),
    "exchanges": Table("Exchange", plain="seq parent chat session message asked answered at", unexported="seq"),
    "tombstones": Table("Tombstone", plain="id at"),
    # Exported with the item that each row belongs to.
    "provenance": Table(None, plain="seq item source start stop"),
    "subjects": Table(None, "name folded alias_of", "seq fact lasting"),
    # Made again from the records.
    "calls": Table(None, plain="session id name message result"),
    "passages": Table(None, plain="seq item start stop terms personal asks dated chinese question call"),
    "dates": Table(None, plain="passage first last"),
    "tallies": Table(None, words="speaker", plain="session month role messages"),
    "keywords": Table(None, words="terms"),
    "vectors": Table(None, words="vector", plain="passage"),
    "snapshots": Table(None, words="state data", plain="kind last"),
    "sieves": Table(None, words="bits", plain="id"),
    # The state of this one store: its indexes, calibration and scrubs. An import masks every secret again.
    "unmasked": Table(None, plain="item"),
    "meta": Table(None, plain="key value"),
}
