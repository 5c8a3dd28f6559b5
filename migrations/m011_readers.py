"""Notes and PDFs have new readers, so what the old ones stored is read again."""

from sqlite_utils import Database

_ANY_PDF = """SELECT 1 FROM sessions s WHERE kind = 'file'
OR (file_name IS NOT NULL AND EXISTS (SELECT 1 FROM messages WHERE session = s.name AND speaker = '[document]'))"""


def apply(db: Database) -> None:
    db.execute("UPDATE sessions SET file_stamp = '' WHERE file_stamp IS NOT NULL")
    db.execute(f"INSERT OR REPLACE INTO meta SELECT 'stale_pdfs', 'true' WHERE EXISTS ({_ANY_PDF})")
