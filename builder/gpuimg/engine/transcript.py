"""Keeps the beginning and the end of a program's output for a diagnosis, in bounded memory."""

import heapq
import threading
from collections import defaultdict, deque
from collections.abc import Iterator

# TensorFlow names its libraries and cards at the start, and the failure comes last.
HEAD_BYTES = 1 << 20
TAIL_BYTES = 1 << 20
_PIECE_BYTES = 1 << 16
_PIECE_OVERHEAD_BYTES = (
    128  # what Python spends on each, which counts where two streams alternate byte by byte
)

_Pieces = deque[tuple[int, bytearray]]  # each with its turn


class _Ends:
    """The beginning and the end of one stream."""

    def __init__(self) -> None:
        self._head: _Pieces = deque()
        self._cut: _Pieces = deque()
        self._tail: _Pieces = deque()
        self._head_size = self._tail_size = 0

    def add(self, turn: int, chunk: bytes) -> None:
        if self._head_size < HEAD_BYTES:
            self._head_size += self._append(self._head, turn, chunk)
            return
        self._tail_size += self._append(self._tail, turn, chunk)
        while self._tail_size > TAIL_BYTES:
            self._tail_size -= len(self._tail.popleft()[1]) + _PIECE_OVERHEAD_BYTES
            self._cut = deque([(self._head[-1][0], bytearray(b"\n"))])

    @staticmethod
    def _append(pieces: _Pieces, turn: int, chunk: bytes) -> int:
        """Returns the memory that this took."""
        if pieces and pieces[-1][0] == turn and len(pieces[-1][1]) + len(chunk) <= _PIECE_BYTES:
            pieces[-1][1].extend(chunk)
            return len(chunk)
        pieces.append((turn, bytearray(chunk)))
        return len(chunk) + _PIECE_OVERHEAD_BYTES

    def whole_lines(self) -> Iterator[tuple[int, bytes]]:
        """Regroups the pieces so that another stream cannot come between the parts of a line."""
        pieces = self._head + self._cut + self._tail
        unfinished = bytearray()
        for turn, piece in pieces:
            lines, newline, rest = piece.rpartition(b"\n")
            if newline:
                yield turn, bytes(unfinished + lines + newline)
                unfinished.clear()
            unfinished += rest
        if unfinished:
            yield pieces[-1][0], bytes(unfinished + b"\n")


class Transcript:
    """The ends of several streams. A turn lasts as long as one of them writes alone."""

    def __init__(self) -> None:
        # Apart, since an engine may deliver a last line on stderr ahead of a megabyte written before it to stdout.
        self._ends: defaultdict[int, _Ends] = defaultdict(_Ends)
        self._turn = 0
        self._writer: int | None = None
        self._lock = threading.Lock()

    def add(self, stream: int, chunk: bytes) -> None:
        with self._lock:
            if stream != self._writer:
                self._writer, self._turn = stream, self._turn + 1
            self._ends[stream].add(self._turn, chunk)

    def in_order(self) -> bytes:
        with self._lock:
            merged = heapq.merge(
                *(ends.whole_lines() for ends in self._ends.values()), key=lambda piece: piece[0]
            )
            return b"".join(lines for _, lines in merged)
