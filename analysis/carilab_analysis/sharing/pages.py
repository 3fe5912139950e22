"""The templates of this package, in which users' text stays text."""

import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, select_autoescape

from carilab_analysis.report.page import italic_symbols
from carilab_analysis.words import counted


def _plain(text: object) -> str:
    """For Markdown."""
    return re.sub(r"[\\`*\[\]<>&|#~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(str(text).split()))


def page(template: str, **values: object) -> str:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(f"carilab_analysis.{name}") for name in ("sharing", "report")]),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"symbols": italic_symbols, "counted": counted, "plain": _plain}
    return templates.get_template(template).render(values)
