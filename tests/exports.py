"""Small files in other products' formats, and what a store made of them."""

import io
import json
import zipfile

from hitherto import Memory
from hitherto.memory.importers.storing.tally import Tally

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


def pdf_of(*pages, password=None, fields=()):
    """A PDF with one line of text on each page. A page given as bytes is drawn by those operators.

    `fields` are the first page's form: each has its box, and the entries of its dictionary.
    """
    from pypdf import PdfWriter
    from pypdf.generic import (
        ArrayObject,
        DecodedStreamObject,
        DictionaryObject,
        NameObject,
        NumberObject,
        TextStringObject,
    )

    def as_pdf(value):
        if isinstance(value, str):
            return NameObject(value) if value.startswith("/") else TextStringObject(value)
        if isinstance(value, list):
            return ArrayObject(map(as_pdf, value))
        return NumberObject(value) if isinstance(value, int) else value

    def named(**entries):
        return DictionaryObject({NameObject(f"/{name}"): as_pdf(value) for name, value in entries.items()})

    writer = PdfWriter()
    for text in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = named(
            Font=named(F1=named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica"))
        )
        drawn = text if isinstance(text, bytes) else f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode()
        (stream := DecodedStreamObject()).set_data(drawn)
        page.replace_contents(stream)
    if fields:
        widgets = [named(**{"Type": "/Annot", "Subtype": "/Widget", "Rect": box} | entries) for box, entries in fields]
        for widget in widgets:
            if "/AS" in widget:
                widget[NameObject("/AP")] = named(N=named(Yes=writer._add_object(DecodedStreamObject())))
        writer.pages[0][NameObject("/Annots")] = references = ArrayObject(map(writer._add_object, widgets))
        writer.root_object[NameObject("/AcroForm")] = named(Fields=references)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    writer.write(made := io.BytesIO())
    return made.getvalue()


def word_of(body, **parts):
    """A Word document with this XML as its body, and as its other parts."""
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    types = '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>'
    document = f"<w:document {space}><w:body>{body}</w:body></w:document>"
    others = {f"word/{name}.xml": f"<w:{name} {space}>{xml}</w:{name}>" for name, xml in parts.items()}
    return zipped(**{"[Content_Types].xml": types, "word/document.xml": document}, **others)


def picture(width=800, height=600, kind="PNG", **options):
    from PIL import Image

    Image.linear_gradient("L").resize((width, height)).convert("RGB").save(made := io.BytesIO(), kind, **options)
    return made.getvalue()


def moved(memory, folder):
    """A new store that has imported this one's export."""
    with (path := folder / "export.jsonl").open("w", encoding="utf-8") as file:
        memory.transfers.export(file)
    other = Memory(folder / "other", one_shot=True)
    list(other.transfers.load(path, tally := Tally()))
    assert not tally.skipped and not tally.refused
    return other
