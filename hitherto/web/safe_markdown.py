"""The model's Markdown as HTML that can do nothing: no tags of its own, no images and no links."""

from markupsafe import Markup

from hitherto.web.markdown_parser import parser

# A link stays as it was written, so that the reader sees where it leads and what it would carry there.
_MARKDOWN = parser().disable(["image", "link", "autolink", "reference"])


def prose(text: str) -> Markup:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if style := token.attrs.pop("style", None):  # a column's alignment; the page allows no inline style
            token.attrSet("class", str(style).removeprefix("text-align:"))
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
