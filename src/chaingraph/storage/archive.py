"""``save`` and ``load``: a result as one zip file of JSON and NumPy arrays."""

import io
import json
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from chaingraph.errors import InputError, listing
from chaingraph.storage import format_1, schema
from chaingraph.storage.decoding import Rebuild, decode
from chaingraph.storage.encoding import Encoder
from chaingraph.storage.schema import RESULTS, name_of
from chaingraph.tables.io.files import as_path, reading, replacing
from chaingraph.version import __version__

FORMAT_VERSION = 2

_READERS: dict[int, Rebuild] = {1: format_1.rebuild, FORMAT_VERSION: schema.rebuild}
_FORMAT = "chaingraph"
_DOCUMENT = "result.json"
_KIND = "a saved result (it is damaged, or is something else)"


def save(obj: object, path: str | os.PathLike[str]) -> None:
    """Write a graph, a result or a fitted model, for this and every later version to load.

    A file already at ``path`` is replaced, but only once the new one is complete.

    Parameters
    ----------
    obj : Graph, result or fitted model
        What to save. The file holds no rows of the data.
    path : str or path
        The file to write, by custom with the ending ``.chaingraph``.

    Returns
    -------
    None

    Examples
    --------
    >>> cg.save(cg.search(cg.datasets.icu(), counts="count"), "icu.chaingraph")
    """
    if name_of(obj) not in RESULTS:
        raise InputError(
            f"A {type(obj).__name__} cannot be saved. save(obj, path) takes {listing(RESULTS, 20)}."
        )
    write(obj, path, Encoder())


def write(obj: object, path: str | os.PathLike[str], encoder: Encoder) -> None:
    document = {
        "format": _FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "result": encoder.encode(obj),
    }
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(_member(_DOCUMENT), json.dumps(document, allow_nan=False))
        for number, array in enumerate(encoder.arrays):
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            member = _member(_array_name(number), compressed=array.dtype.kind != "f")
            archive.writestr(member, content.getvalue())


def load(path: str | os.PathLike[str]) -> Any:
    """Read what ``save`` wrote. The file holds only data: loading runs nothing that is in it.

    Parameters
    ----------
    path : str or path
        A file that this or an earlier version saved.

    Returns
    -------
    Graph, result or fitted model
        What was saved.

    Examples
    --------
    >>> cg.save(cg.Graph.parse("a -> b"), "graph.chaingraph")
    >>> cg.load("graph.chaingraph").directed
    (('a', 'b'),)
    """
    result = read(path := as_path(path), _reader_of)
    if name_of(result) not in RESULTS:
        with reading(path, _KIND):
            raise ValueError("it holds no result")
    return result


def read(path: Path, reader_of: Callable[[dict[str, Any], Path], Rebuild]) -> Any:
    with reading(path, _KIND), zipfile.ZipFile(path) as archive:
        document = json.loads(archive.read(_DOCUMENT))
        rebuild = reader_of(document, path)

        def read_array(number: int) -> np.ndarray:
            # Read whole, so that the checksum is verified before any of it is believed.
            content = io.BytesIO(archive.read(_array_name(number)))
            return np.lib.format.read_array(content, allow_pickle=False)

        return decode(document["result"], read_array, rebuild)


def _reader_of(document: dict[str, Any], path: Path) -> Rebuild:
    version = document["format_version"]
    if document["format"] != _FORMAT or type(version) is not int or version < 1:
        raise ValueError("it does not state its format")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path.name} is in format version {version}, from a newer chaingraph. This one "
            f"({__version__}) reads up to version {FORMAT_VERSION}: upgrade it."
        )
    return _READERS[version]


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _member(name: str, compressed: bool = True) -> zipfile.ZipInfo:
    """Undated, so that equal results give equal files. Floats take long to shrink by little."""
    member = zipfile.ZipInfo(name)
    member.compress_type = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
    member.external_attr = 0o644 << 16
    return member
