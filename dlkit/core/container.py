"""A tree of models, numbers and arrays as one .npz file: JSON for the tree, and no pickle."""

import inspect
import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dlkit.core.files import decoding, replacing

VERSION = 1
HEADER = "dlkit"  # the entry that holds the JSON
KIND = "a model saved by dlkit"


def write(path: Path, model: Any, kinds: Mapping[str, type]) -> None:
    """Store `model`. An object is stored as its name in `kinds` and its constructor's arguments."""
    names = {kind: name for name, kind in kinds.items()}
    arrays: dict[str, Any] = {}

    def packed(value: Any, place: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[place] = value
            return {"array": place}
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if type(value) in (list, tuple):
            items = [packed(item, f"{place}.{n}") for n, item in enumerate(value)]
            return items if isinstance(value, list) else {"tuple": items}
        if isinstance(value, dict):
            return {"dict": {key: packed(item, f"{place}.{key}") for key, item in value.items()}}
        if type(value) not in names:
            raise ValueError(f"{place} is a {type(value).__name__}, which cannot be saved")
        fields = {name: getattr(value, name) for name in inspect.signature(type(value)).parameters}
        return {"kind": names[type(value)], "fields": packed(fields, place)["dict"]}

    header = json.dumps({"version": VERSION, "model": packed(model, "model")})
    arrays[HEADER] = np.array(header)
    with replacing(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def read(path: Path, kinds: Mapping[str, Callable]) -> Any:
    """What `write` stored. Nothing is constructed but `kinds`."""
    with path.open("rb") as file, decoding(path, KIND):
        # numpy can stop short of an entry's end, where its checksum would be tested.
        if damaged := zipfile.ZipFile(file).testzip():
            raise ValueError(f"{damaged} fails its checksum")
        file.seek(0)
        arrays = dict(np.load(file, allow_pickle=False))
        header = json.loads(str(arrays[HEADER]))
        is_newer = header["version"] > VERSION
    if is_newer:
        raise ValueError(
            f"{path} has format version {header['version']}, and this dlkit reads up to "
            f"{VERSION}; upgrade dlkit"
        )

    def unpacked(node: Any) -> Any:
        match node:
            case {"array": place}:
                return arrays[place]
            case {"tuple": items}:
                return tuple(map(unpacked, items))
            case {"dict": items}:
                return {key: unpacked(item) for key, item in items.items()}
            case {"kind": name, "fields": fields}:
                return kinds[name](**unpacked({"dict": fields}))
            case list():
                return list(map(unpacked, node))
        return node

    with decoding(path, KIND):
        return unpacked(header["model"])
