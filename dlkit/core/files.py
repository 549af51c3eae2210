"""What reading and writing any file needs: a checked path, one kind of error, and no half files."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


class Saveable:
    """A fitted model. Its class must stand in the table of `dlkit.storage`."""

    def save(self, path: PathLike) -> None:
        """Write one .npz file, under exactly this name, for `dlkit.load` to open."""
        import_module("dlkit.storage").save(self, path)  # late, as that module imports every model


def checked_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be a file name, not {type(path).__name__}")
    path = Path(path).expanduser()
    if path.is_dir():
        raise ValueError(f"path must name a file, but {path} is a folder")
    return path


@contextmanager
def decoding(path: Path, kind: str) -> Iterator[None]:
    """Report a decoder's failure as a ValueError. Each has many exception types of its own."""
    if path.stat().st_size == 0:
        raise ValueError(f"{path} is empty")
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:
        raise ValueError(f"{path} is cut off, damaged or not {kind} ({error})") from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is whole and on the disk."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path.name}: there is no folder {path.parent}")
    draft = path.with_name(f".dlkit-{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
