"""Keeps the beginning and the end of a program's output for a diagnosis, in bounded memory."""

import heapq
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

# TensorFlow names its libraries and cards at the start, and the failure comes last.
HEAD_BYTES = 1 << 20
TAIL_BYTES = 1 << 20
_PIECE_BYTES = 1 << 16
# What Python spends on each piece. It counts where two streams alternate byte by byte.
_PIECE_OVERHEAD_BYTES = 128


class _Piece(NamedTuple):
    """Output of one stream within one turn."""

    turn: int
    data: bytearray


class _StreamEnds:
    """The beginning and the end of one stream."""

    def __init__(self) -> None:
        self._head: deque[_Piece] = deque()
        self._tail: deque[_Piece] = deque()
        self._head_size = 0
        self._tail_size = 0
        self._is_cut = False

    def add(self, turn: int, chunk: bytes) -> None:
        """Keep the chunk and, if memory is used up, drop the oldest part of the tail."""
        if self._head_size < HEAD_BYTES:
            self._head_size += _append(self._head, turn, chunk)
            return
        self._tail_size += _append(self._tail, turn, chunk)
        while self._tail_size > TAIL_BYTES:
            self._tail_size -= len(self._tail.popleft().data) + _PIECE_OVERHEAD_BYTES
            self._is_cut = True

    def whole_lines(self) -> Iterator[_Piece]:
        """Yield the pieces regrouped into whole lines, which another stream then cannot split."""
        pieces = list(self._head)
        if self._is_cut:  # the head's last line must not run into the tail's first
            pieces.append(_Piece(self._head[-1].turn, bytearray(b"\n")))
        pieces += self._tail
        unfinished = bytearray()
        for piece in pieces:
            lines, newline, rest = piece.data.rpartition(b"\n")
            if newline:
                yield _Piece(piece.turn, unfinished + lines + newline)
                unfinished.clear()
            unfinished += rest
        if unfinished:
            yield _Piece(pieces[-1].turn, unfinished + b"\n")


def _append(pieces: deque[_Piece], turn: int, chunk: bytes) -> int:
    """Add the chunk to the last piece or as a new one, and return the memory that this took."""
    if pieces and pieces[-1].turn == turn and len(pieces[-1].data) + len(chunk) <= _PIECE_BYTES:
        pieces[-1].data.extend(chunk)
        return len(chunk)
    pieces.append(_Piece(turn, bytearray(chunk)))
    return len(chunk) + _PIECE_OVERHEAD_BYTES


class Transcript:
    """The ends of several streams. A turn lasts as long as one of them writes alone."""

    def __init__(self) -> None:
        # Each stream is cut by itself, since an engine may deliver a last line on stderr ahead of
        # a megabyte that was written before it to stdout.
        self._streams: defaultdict[int, _StreamEnds] = defaultdict(_StreamEnds)
        self._turn = 0
        self._last_writer: int | None = None
        self._lock = threading.Lock()

    def add(self, stream: int, chunk: bytes) -> None:
        """Record what a stream wrote. Any thread may call it."""
        with self._lock:
            if stream != self._last_writer:
                self._last_writer = stream
                self._turn += 1
            self._streams[stream].add(self._turn, chunk)

    def in_order(self) -> bytes:
        """Return the kept lines of all streams, in the order in which they were completed."""
        with self._lock:
            streams = [stream.whole_lines() for stream in self._streams.values()]
            merged = heapq.merge(*streams, key=lambda piece: piece.turn)
            return b"".join(piece.data for piece in merged)
