"""Draws docs/images/recall.svg from the first table of docs/recall-benchmarks.md.

python -m benchmarks.recall.chart
"""

from html import escape
from itertools import dropwhile, takewhile
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
SERIES = {"Held out": "#1f6feb", "hitherto": "#8ab8ff", "mem0": "#9aa4af"}
LEFT, SCALE, BAR, TOP = 150, 440, 16, 44


def table(markdown: str) -> list[dict[str, str]]:
    lines = dropwhile(lambda line: not line.startswith("|"), markdown.splitlines())
    head, _, *rows = ([cell.strip(" *") for cell in line.strip("|").split("|")] for line in takewhile(str.strip, lines))
    return [dict(zip(head, row, strict=True)) for row in rows]


def chart(rows: list[dict[str, str]]) -> str:
    group = BAR * (len(SERIES) + 1)
    shapes = ['<text x="12" y="24" font-weight="bold">Share of the evidence in the top 10 hits</text>']
    for place, (name, colour) in enumerate(SERIES.items()):
        x = 350 + 90 * place
        shapes.append(f'<rect x="{x}" y="13" width="12" height="12" fill="{colour}"/>')
        shapes.append(f'<text x="{x + 18}" y="24">{name}</text>')
        for number, row in enumerate(rows):
            y, width = TOP + number * group + place * BAR, round(float(row[name]) * SCALE)
            shapes.append(f'<rect x="{LEFT}" y="{y}" width="{width}" height="{BAR - 2}" fill="{colour}"/>')
            shapes.append(f'<text x="{LEFT + width + 6}" y="{y + 12}">{row[name]}</text>')
    for number, row in enumerate(rows):
        shapes.append(
            f'<text x="{LEFT - 8}" y="{TOP + number * group + 28}" text-anchor="end">{escape(row["Set"])}</text>'
        )
    size = f'width="{LEFT + SCALE + 20}" height="{TOP + len(rows) * group}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])


if __name__ == "__main__":
    drawn = chart(table((DOCS / "recall-benchmarks.md").read_text("utf-8")))
    (DOCS / "images" / "recall.svg").write_text(drawn, "utf-8")
