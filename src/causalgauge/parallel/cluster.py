"""Tasks on a Dask cluster."""

import hashlib
import logging
import pickle
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from causalgauge.data.errors import InputError

_CONNECT_SECONDS = 3
_WAIT_FOR_WORKERS_SECONDS = 15
# Arrays this large travel on their own, so that a later step can reuse them.
_OWN_PARCEL_BYTES = 4096
# The parcels of the last few steps by content hash. The cluster frees those that fall out.
_recent_parcels: deque[dict[str, Any]] = deque(maxlen=8)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Send the tasks started inside this block to the Dask scheduler at `address`."""
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "A scheduler needs Dask. Install causalgauge with its `cluster` extra."
        ) from None
    # Dask logs each retry; the error below says it once.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "its address as tcp://HOST:PORT."
        ) from error
    with client, joblib.parallel_config(backend="dask", client=client):
        yield


def active_client() -> Any:
    """Return the client of joblib's Dask backend, or None where that backend is not in use."""
    if "distributed" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


def spread(
    client: Any, task: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]
) -> Iterator[Any]:
    """Yield `task(shared, item)` for each item, computed by the cluster's workers."""
    import cloudpickle

    _require_a_worker(client)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        data = _send(client, shared)
        # Pickled here, since Dask would look inside an item for tasks and keys of its own.
        calls = [cloudpickle.dumps((task, item)) for item in items]
        futures = client.map(_call, calls, shared=data, pure=False)
    try:
        for future in futures:
            yield _result(client, future)
    finally:
        client.cancel(futures)


def _send(client: Any, shared: Any) -> Any:
    """Return a future of `shared`, sending only the arrays that the cluster does not hold yet.

    They go as tasks and are not scattered: the scheduler keeps a task, so it can rebuild what a
    dying worker held.
    """
    import cloudpickle

    held = {key: it for step in _recent_parcels for key, it in step.items() if it.client is client}
    keys = []

    def stays_inline(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _OWN_PARCEL_BYTES:
            return True
        key = f"parcel-{hashlib.sha256(buffer.raw()).hexdigest()}"
        if key not in held:
            held[key] = client.submit(bytes, bytes(buffer.raw()), key=key)
        keys.append(key)
        return False

    outline = cloudpickle.dumps(shared, protocol=5, buffer_callback=stays_inline)
    _recent_parcels.append({key: held[key] for key in keys})
    return client.submit(pickle.loads, outline, buffers=[held[key] for key in keys], pure=False)


def _call(call: bytes, shared: Any) -> Any:
    task, item = pickle.loads(call)
    return task(shared, item)


def _result(client: Any, future: Any) -> Any:
    while True:
        try:
            return future.result(timeout=_CONNECT_SECONDS)
        except TimeoutError:
            _require_a_worker(client)
        except CancelledError as error:
            raise InputError(
                "The Dask scheduler went away during the run. Start it again, and rerun."
            ) from error


def _require_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
    except TimeoutError:
        address = client.scheduler.address
        raise InputError(
            f"The Dask scheduler at {address} has no workers. Start some with "
            f"`dask worker {address}`."
        ) from None
