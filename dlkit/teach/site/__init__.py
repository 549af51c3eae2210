"""The web edition: each lesson is run and written as Markdown, which Sphinx makes into a site."""
