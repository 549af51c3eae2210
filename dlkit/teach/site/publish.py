"""Put a finished site into a folder that may hold an earlier one, and the user's own files.

A record in the folder gives the digest of each file written. Only files that match it are replaced
or deleted.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from dlkit.core.files import replacing

RECORD = ".dlkit-site.json"
Record = dict[str, list[str]]  # a file has two digests while one build replaces another


def prepare(folder: Path, names: Iterable[str]) -> None:
    """Fail now, and not after the build, if `folder` cannot take files of these names."""
    folder.mkdir(parents=True, exist_ok=True)
    record = _read(folder)
    _check(folder, names, record)
    _write(folder, record)


def publish(site: Path, folder: Path) -> None:
    """Copy `site` into `folder`, in an order that leaves every page working at every moment."""
    files = (path for path in site.rglob("*") if path.is_file())
    new = {path.relative_to(site).as_posix(): [_digest(path)] for path in files}
    old = _read(folder)
    both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    _check(folder, new, both)
    _write(folder, both)
    for name in sorted(new, key=lambda name: (name.endswith(".html"), name == "index.html")):
        if _digest(folder / name) not in new[name]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(folder / name) as file:
                file.write((site / name).read_bytes())
    for name in old.keys() - new.keys():
        if _digest(folder / name) in old[name]:
            (folder / name).unlink()
    _write(folder, new)


def _check(folder: Path, names: Iterable[str], record: Record) -> None:
    for name in names:
        if (path := folder / name).exists() and _digest(path) not in record.get(name, []):
            raise FileExistsError(
                f"the site would replace {path}, which you made or changed; "
                "move it, or choose another folder"
            )


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else ""


def _read(folder: Path) -> Record:
    try:
        return dict(json.loads((folder / RECORD).read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        return {}  # so every file counts as the user's


def _write(folder: Path, record: Record) -> None:
    with replacing(folder / RECORD) as file:
        file.write(json.dumps(record, sort_keys=True).encode())
