"""Send joblib's work to a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

import joblib

from chaingraph.errors import InputError, import_extra

_SECONDS_TO_CONNECT = 10


@contextmanager
def dask_backend(scheduler: str) -> Iterator[None]:
    distributed = import_extra("distributed", "cluster", "Running on a cluster")
    try:
        client = distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler!r}: {error}") from error
    with client, joblib.parallel_config("dask"):
        yield
