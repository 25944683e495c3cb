"""Sphinx settings."""

from fbnapp import __version__

project, release = "fbnapp", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxarg.ext"]
myst_heading_anchors = 3
myst_enable_extensions = ["dollarmath"]
autodoc_typehints = "none"
autodoc_default_options = {"exclude-members": "set_score_request"}
html_theme = "furo"
html_show_copyright = False
