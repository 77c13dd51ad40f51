"""The C interface's two callbacks, on an mpi4py communicator."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fieldfold._errors import Error

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm, Request

_PATIENCE = 5.0
"""The seconds for which a rank with an exception waits for the others to close too."""


class Channel:
    """A duplicate of the solver's communicator, so that their messages never meet."""

    def __init__(self, comm: Intracomm) -> None:
        if not hasattr(comm, "Dup") or not comm:
            raise Error(f"comm must be an mpi4py communicator that this rank belongs to, not {comm!r}")
        self._comm = comm.Dup()
        self.rank = comm.Get_rank()
        self.count = comm.Get_size()

    def send(self, data: memoryview, to: int) -> None:
        self._comm.Send(data, to)

    def receive(self, data: memoryview, source: int) -> None:
        self._comm.Recv(data, source)

    def all_leave(self) -> bool:
        """Says that this rank wants to close, and waits a little to learn whether all do."""
        return _ends_soon(self._comm.Ibarrier())

    @contextmanager
    def leaving(self) -> Iterator[None]:
        """Says the same to ranks that ask `all_leave`, around closing, which waits for the others by itself."""
        request = self._comm.Ibarrier()
        try:
            yield
        finally:
            _ends_soon(request)

    def abort_at_exit(self) -> None:
        """Makes this process end the job once Python has printed its traceback. Finalising MPI would wait for ever."""
        from mpi4py.run import set_abort_status

        set_abort_status(1)

    def __del__(self) -> None:
        if hasattr(self, "_comm"):
            self._comm.free()  # Unlike Free, it does nothing once MPI has been finalised.


def _ends_soon(request: Request) -> bool:
    deadline = time.monotonic() + _PATIENCE
    while not request.Test():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True
