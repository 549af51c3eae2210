"""`dlkit reproduce`, for each figure and table at full size. This is the longest part."""

import tempfile

from parts.commands import command

from dlkit.teach.reproduce import RESULTS


def rows():
    with tempfile.TemporaryDirectory() as folder:
        for name in RESULTS:
            yield command(f"reproduce {name}", "reproduce", name, "--out", folder)
