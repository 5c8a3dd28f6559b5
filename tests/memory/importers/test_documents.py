"""PDFs, Word documents and photos as people really have them, and PDFs that an earlier reader stored."""

import base64
import io
from dataclasses import replace

import pillow_heif
import pytest
from PIL import Image

from hitherto import Agent, Notice
from hitherto.memory.importers.readers import note_files
from hitherto.memory.importers.storing import pdf_upgrade
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.media import pdf, pictures
from hitherto.memory.media.attachments import Attachment
from hitherto.memory.messages import pictures_in
from support.disk import on_disk
from support.fake_anthropic import count, text_in
from tests.calling import result_of
from tests.exports import moved, pdf_of, picture, said, word_of

FORM = pdf_of(
    b"BT /F1 12 Tf 50 700 Td (Monthly rent:) Tj 250 0 Td (Deposit) Tj -230 -40 Td (Pets) Tj 100 0 Td (Smoking) Tj ET",
    fields=[
        ([130, 695, 250, 715], {"FT": "/Tx", "T": "f1_01", "V": "1,450"}),
        ([350, 695, 450, 715], {"FT": "/Tx", "T": "f1_02", "V": "2,900"}),
        ([50, 600, 250, 620], {"FT": "/Tx", "T": "f1_03", "TU": "Tenant", "V": "马长青"}),
        ([50, 560, 250, 580], {"FT": "/Tx", "T": "guarantor"}),
        (
            [50, 520, 250, 540],
            {"FT": "/Ch", "Ff": 1 << 17, "T": "term", "V": "b", "Opt": [["a", "A month"], ["b", "A year"]]},
        ),
        ([50, 658, 62, 670], {"FT": "/Btn", "T": "c1", "V": "/Yes", "AS": "/Yes"}),
        ([150, 658, 162, 670], {"FT": "/Btn", "T": "c2", "V": "/Off", "AS": "/Off"}),
        ([50, 400, 250, 420], {"Subtype": "/FreeText", "Contents": "Keys handed over"}),
    ],
)
OVERPRINTED = b"".join(b"BT /F1 12 Tf %.1f 700 Td (4180) Tj ET " % (50 + shift) for shift in (0, 0.2, 0.3, 0.1))
UNSPACED = b"BT /F1 12 Tf 50 700 Td [(The)-333(notice)-333(p)-20(eriod)] TJ ET"


def text_of(data):
    return [page.text for page in pdf.pages(io.BytesIO(data))]


def scan(pages):
    first, *more = (Image.linear_gradient("L").resize((620, 877)) for _ in range(pages))
    first.save(made := io.BytesIO(), "PDF", save_all=True, append_images=more)
    return made.getvalue()


def seen(request):
    blocks = (block for message in request["messages"] for block in pictures_in(message["content"]))
    return [Image.open(io.BytesIO(base64.b64decode(block["source"]["data"]))) for block in blocks]


def test_a_form_gives_each_value_with_its_label():
    assert text_of(FORM)[0].partition("Filled in:\n")[2].split("\n") == [
        "Monthly rent: 1,450",
        "Deposit: 2,900",
        "Tenant: 马长青",
        "term: A year",
        "c1: Yes ([x] Pets [ ] Smoking)",
        "Keys handed over",
    ]


def test_a_pdf_reads_as_it_looks():
    assert text_of(pdf_of(OVERPRINTED, UNSPACED)) == ["4180", "The notice period"]
    split = b"BT /F1 12 Tf 14 TL 50 700 Td (Ask In-) Tj (grid Smith-) ' (Jones at ing-) ' (rid@x.org) ' ET"
    assert text_of(pdf_of(split)) == ["Ask Ingrid Smith-Jones at ing-rid@x.org"]
    assert pdf.as_typed("⻢⻓⻘ ⼀⽉ oﬃce，m² ½") == "马长青 一月 office，m² ½"


def test_a_scan_goes_to_the_model_as_pages_and_the_rest_can_be_asked_for(api, memory):
    agent = Agent(memory, budget=12_000)
    events = list(agent.stream("What is the rent?", files=[Attachment.of("lease.pdf", scan(5))]))
    shown = seen(api.requests[0])
    assert 1 < len(shown) < 5 and min(page.width for page in shown) > 650 and count(api.requests[0]) <= 12_000
    assert any(isinstance(each, Notice) and "of the 5 pictures" in each.message for each in events)
    following = text_in(api.requests[0]).rpartition('read_memory(id="')[2].partition('"')[0]
    result = result_of(api, agent, "read_memory", id=following)
    assert result.pictures and f"page {len(shown) + 1}, a scan" in result.text


def test_an_imported_scan_is_sent_nowhere(api, load):
    assert "Attach it" in str(load(scan(1), "lease.pdf").refused) and api.requests == []


def heic(**options):
    pillow_heif.from_pillow(Image.open(io.BytesIO(picture(320, 240)))).save(made := io.BytesIO(), **options)
    return made.getvalue()


def mistyped_exif():
    """Turned on its side, with text where the resolution should be a number."""
    entries = b"\x01\x12\0\3\0\0\0\1\0\6\0\0" + b"\x01\x1a\0\2\0\0\0\3" + b"72\0\0"
    return picture(240, 320, "JPEG", exif=b"Exif\0\0MM\0*\0\0\0\x08\0\2" + entries + bytes(4))


@pytest.mark.parametrize("make", [heic, mistyped_exif, *(lambda k=k: picture(320, 240, k) for k in ("AVIF", "TIFF"))])
def test_a_photo_as_phones_make_them_is_seen_and_survives_an_export(api, memory, tmp_path, make):
    Agent(memory).run("OK", files=[Attachment.of("IMG_1", data := make())])
    assert [each.size for each in seen(api.requests[0])] == [(320, 240)]
    with moved(memory, tmp_path) as other:
        assert other.db.column("SELECT data FROM files") == [data]


def test_a_long_screenshot_is_sent_in_legible_slices_that_leave_nothing_out(api, memory):
    Agent(memory).run("OK", files=[Attachment.of("chat.png", picture(1080, 9000))])
    slices = seen(api.requests[0])
    assert min(each.width for each in slices) > 700 and sum(e.height * 1080 / e.width for e in slices) > 9000
    assert slices[0].getpixel((0, 0))[0] < 3 and slices[-1].getpixel((0, slices[-1].height - 1))[0] > 252
    assert pictures.slices(picture(1080, 2400)) == pictures.slices(picture(4000, 1000)) == 1


def test_a_word_document_keeps_its_headings_tables_and_accepted_changes(load, memory):
    def words(text):
        return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'

    cells = "".join(f"<w:tc><w:p>{words(text)}</w:p></w:tc>" for text in ("Deposit", "2,900"))
    lease = word_of(
        f'<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr>{words("Lease")}</w:p>'
        f"<w:p>{words('The rent_due is ')}<w:del><w:r><w:delText>900</w:delText></w:r></w:del>"
        f"<w:ins>{words('950')}</w:ins></w:p><w:tbl><w:tr>{cells}</w:tr></w:tbl>"
    )
    load(lease, "lease.docx")
    assert [text.split("\n")[:2] for _, text in said(memory)] == [
        ["Lease", "The rent_due is 950"],
        ["Lease", "| Deposit | 2,900 |"],
    ]
    assert memory.learning.backlog(["import"]).messages == 0
    assert "is 950" in Attachment.of("lease.docx", lease).parts[0]


def test_a_word_documents_headers_footers_and_comments_are_read(load, memory):
    def line(*texts):
        return "<w:p>" + "<w:r><w:tab/></w:r>".join(f"<w:r><w:t>{text}</w:t></w:r>" for text in texts) + "</w:p>"

    header, comment = line("Policy", "HX-22"), f'<w:comment w:id="0" w:author="Bo">{line("Too dear")}</w:comment>'
    footer = line("Page 1 of 2") + line("020 7946 0018")
    load(word_of(line("Cover"), header1=header, header2=header, footer1=footer, comments=comment), "a.docx")
    assert [text for _, text in said(memory)] == [
        "Cover",
        "Page headers and footers\n020 7946 0018",
        "Page headers and footers\nPolicy HX-22",
        "Comments\nBo: Too dear",
    ]


def read_as(patch, *texts):
    """Have pages read as given, with the ids of the release that had pypdf."""
    read = note_files.read_pdf

    def with_old_ids(source):
        for page in read(source):
            yield replace(page, id=page.stem + note_files.page_mark(source.file.name, page.page), page=None)

    patch.setattr(note_files, "read_pdf", with_old_ids)
    patch.setattr(pdf, "pages", lambda _: [pdf.Page(text, False) for text in texts])


def test_a_stored_pdf_is_read_again_and_what_was_erased_stays_erased(load, memory, home, tmp_path):
    lease = pdf_of(UNSPACED, "The gate code is zq7741xk", "Buy milk. My locker code is qk2210zz. Call Mei.")
    with pytest.MonkeyPatch.context() as patch:
        read_as(patch, "Thenoticeperiod", "Thegatecodeis zq7741xk", "Buymilk. My locker code is qk2210zz. ⻢⻓⻘.")
        load(lease, "lease.pdf")
    memory.forget(matching="zq7741xk")
    memory.forget(memory.save("My locker code is qk2210zz").id)
    memory.db.run("UPDATE sessions SET file_stamp = ''")
    pdf_upgrade.finish(memory.db)
    expected = ["lease.pdf, page 1\nThe notice period", "lease.pdf, page 3\nBuymilk. [erased]. 马长青."]
    assert [text for _, text in said(memory)] == expected
    (tmp_path / "copy").mkdir()
    assert not load(lease, "lease.pdf").added and not load(lease, "copy/lease.pdf").added
    assert on_disk(home, "zq7741xk") == on_disk(home, "qk2210zz") == []
    assert memory.db.column("SELECT id FROM messages WHERE outdated_at") == []
    with moved(memory, tmp_path) as other:
        list(other.transfers.load(tmp_path / "lease.pdf", Tally()))
        assert [text for _, text in said(other)] == expected


def test_a_new_edition_may_use_the_number_of_a_page_that_was_forgotten(load, memory):
    load(pdf_of("March", "Paid to Ingrid"), "statement.pdf")
    memory.forget(matching="Ingrid")
    assert load(pdf_of("April", "Paid to the baker"), "statement.pdf").added == {"messages": 2}


def test_an_attached_pdf_is_read_again_and_can_then_be_forgotten(api, memory, home):
    with pytest.MonkeyPatch.context() as patch:
        read_as(patch, "Monthly rent: ⻢⻓⻘")
        Agent(memory).run("OK", files=[Attachment.of("lease.pdf", FORM)])
    pdf_upgrade.finish(memory.db)
    assert memory.recall("1,450", wait=0)[0].place == "lease.pdf, page 1"
    memory.forget(matching="马长青")
    assert on_disk(home, "马长青") == on_disk(home, "⻢⻓⻘") == []
