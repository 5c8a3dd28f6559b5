"""Small files in other products' formats, and what a store made of them."""

import io
import json
import zipfile

from hitherto import Memory
from hitherto.memory.importers.tally import Tally

MARCH = 1709290800.5


def node(parent, role, *parts, content=None, **fields):
    content = content or {"content_type": "text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **fields}}


def chatgpt(name, *texts):
    mapping = {f"n{i}": node(f"n{i - 1}", ("user", "assistant")[i % 2], text) for i, text in enumerate(texts)}
    return {"id": name, "title": name, "create_time": MARCH, "current_node": f"n{len(texts) - 1}", "mapping": mapping}


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return packed.getvalue()


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def said(memory):
    return [tuple(row) for row in memory.db.rows("SELECT role, text FROM messages ORDER BY seq")]


def stated(memory):
    return [(fact.key, fact.text, f"{fact.valid_from:%Y-%m-%d}") for fact in memory.facts()]


def pdf_of(*pages, password=None):
    """A PDF with one line of text on each page. An empty one stands for a scan."""
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def named(**fields):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in fields.items()}
        )

    writer = PdfWriter()
    for text in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = named(
            Font=named(F1=named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica"))
        )
        (stream := DecodedStreamObject()).set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    writer.write(made := io.BytesIO())
    return made.getvalue()


def picture(width=800, height=600, kind="PNG", **options):
    from PIL import Image

    Image.linear_gradient("L").resize((width, height)).convert("RGB").save(made := io.BytesIO(), kind, **options)
    return made.getvalue()


def moved(memory, folder):
    """A new store that has imported this one's export."""
    with (path := folder / "export.jsonl").open("w", encoding="utf-8") as file:
        memory.transfers.as_json_lines(file)
    other = Memory(folder / "other", one_shot=True)
    list(other.transfers.load(path, tally := Tally()))
    assert not tally.skipped and not tally.refused
    return other
