"""Fills the HTML and Markdown templates. Whatever they print is escaped, unless it is already Markup."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..prose import count, some
from . import views
from .views import plain

_CODE_SPAN = re.compile(r"`([^`]+)`")
# Besides markup: what would make a link, a mention, a reference or an emoji on GitHub and GitLab.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~#!$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= )")
_AUTOMATIC = re.compile(r"(@|:(?=//)|www(?=\.))", re.IGNORECASE)


def fill(template: str, **values: object) -> str:
    return _environment(html=".html" in template).get_template(template).render(values)


@cache
def _environment(*, html: bool) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=html,
        finalize=_one_line if html else _markdown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(views=views, count=count, some=some)
    environment.filters.update(prose=_html_prose if html else _markdown_prose, fenced=_fenced)
    return environment


def _one_line(value: object) -> str:
    return value if isinstance(value, Markup) else plain(str(value))


def _markdown(value: object) -> str:
    if isinstance(value, Markup):
        return value
    return _AUTOMATIC.sub("\\1\u200b", _MARKDOWN.sub(r"\\\g<0>", plain(str(value))))


def _html_prose(text: str) -> Markup:
    """Text in backticks becomes code."""
    parts = _CODE_SPAN.split(plain(text))
    return Markup().join(Markup("<code>{}</code>").format(part) if odd % 2 else part for odd, part in enumerate(parts))


def _markdown_prose(text: str) -> Markup:
    """Not for a table's cells, which a bar ends even inside code."""
    parts = _CODE_SPAN.split(plain(text).replace("``", "` `"))
    return Markup("".join(f"`{part}`" if odd % 2 else _markdown(part) for odd, part in enumerate(parts)))


def _fenced(lines: Iterable[str], language: str = "text") -> Markup:
    text = "\n".join(map(plain, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markup(f"{fence}{language}\n{text}\n{fence}")
