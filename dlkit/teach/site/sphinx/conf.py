"""Sphinx's settings. Everything that a page needs is a file in the site."""

from importlib.resources import files
from typing import Any

from docutils import nodes

MATHJAX = files("mathjax") / "static" / "mathjax"

project = html_title = "Dictionary learning"
extensions = ["myst_parser", "sphinx.ext.githubpages"]
smartquotes = False

myst_enable_extensions = ["attrs_block", "dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3
myst_update_mathjax = False

mathjax_path = "tex-svg-full.js"  # the one build of MathJax that loads no fonts and no extensions
mathjax3_config = {"options": {"enableMenu": False}, "svg": {"fontCache": "global"}}

html_theme = "furo"
html_static_path = ["static", str(MATHJAX / "es5" / mathjax_path), str(MATHJAX / "LICENSE")]
html_css_files = ["course.css"]
html_js_files = ["figures.js"]
html_copy_source = html_show_copyright = html_use_index = False
html_show_search_summary = False  # it fetches pages, which browsers forbid for files on disk


def _keep_as_written(_app: Any, page: nodes.document) -> None:
    """Sphinx would put a formula of several lines into `split`, which cannot take a `\\tag`."""
    for formula in page.findall(nodes.math_block):
        formula["no-wrap"] = formula["nowrap"] = True
        formula[:] = [nodes.Text(rf"\[{formula.astext()}\]")]


def setup(app: Any) -> None:
    app.connect("doctree-read", _keep_as_written)
