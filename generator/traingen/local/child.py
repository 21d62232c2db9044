"""Runs a command under `keeper.py`, and copies its output to the log."""

import contextlib
import marshal
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

from traingen.local import keeper
from traingen.local.log import Log

_LINES_REMEMBERED = 200


class Child:
    """A running command. It and its variables reach the keeper through a pipe, so they are never written to disk."""

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], folder: Path, source: str, log: Log, records: Path
    ) -> None:
        self.source = source
        self._last: deque[bytes] = deque(maxlen=_LINES_REMEMBERED)
        self._keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", keeper.__file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._keeper.stdin and self._keeper.stdout
        self._control, self._output = self._keeper.stdin, self._keeper.stdout
        self._copier = threading.Thread(
            target=log.copy, args=(source, lambda: self._output.read(1 << 16), self._last.extend), daemon=True
        )
        self._copier.start()
        self._record = records / str(self._keeper.pid)
        request = marshal.dumps((list(argv), dict(env), str(folder), str(self._record)))
        self._send(len(request).to_bytes(8) + request)

    def poll(self) -> int | None:
        """Return the exit code, once the command and all that it started have ended and their output is in the log."""
        code = self._keeper.poll()
        if code is not None and not self._output.closed:
            end_recorded(self._record)  # still there only if the keeper itself was killed
            self._copier.join(5)
            self._control.close()
            self._output.close()
        return code if code is None or code >= 0 else 128 - code

    def terminate(self) -> None:
        self._send(b"t")

    def kill(self) -> None:
        self._control.close()

    def last_lines(self) -> list[str]:
        return [line.decode(errors="replace") for line in self._last]

    def _send(self, data: bytes) -> None:
        with contextlib.suppress(BrokenPipeError, ValueError):  # it has ended, or is being killed
            while data:
                data = data[os.write(self._control.fileno(), data) :]


def end_recorded(record: Path) -> None:
    """Kill what is left of the processes in a keeper's record."""
    with contextlib.suppress(FileNotFoundError):
        rows = (line.partition(" ") for line in record.read_text().splitlines())
        keeper.kill_process_trees({int(pid): started for pid, _, started in rows})
        record.unlink()
