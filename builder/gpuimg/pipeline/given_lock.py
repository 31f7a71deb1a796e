"""The lock that --lock names. It fixes the stack, and gpuimg never writes to it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gpuimg.errors import InputError, NothingFitsError
from gpuimg.locking.lock import Lock
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.request import Request
from gpuimg.matrix.resolve import resolve_locked
from gpuimg.matrix.target import Target
from gpuimg.pipeline.lock_source import LockSource

if TYPE_CHECKING:
    from gpuimg.engine.protocol import Image


@dataclass(frozen=True)
class GivenLock(LockSource):
    path: Path
    lock: Lock

    @property
    def file_name(self) -> str:
        return str(self.path)

    def stored(self) -> Lock:
        return self.lock.on_base(self.target.base_image)

    def _stored_or_new(self) -> Lock:
        if self.lock.lacks_tensorflow:
            raise InputError(
                f"{self.path} has no TensorFlow yet. "
                f"Run `gpuimg lock {self.target.name} --out FILE`."
            )
        return self.stored()

    def save_base_digest(self, lock: Lock, pinned: Lock) -> None:
        """Leave the user's file as it is."""

    def has_fixed_base(self) -> bool:
        return True

    def without_base(self) -> None:
        return None

    def warn_if_outdated(self, tag: str, image: "Image", built_from: Lock | None) -> None:
        """Say nothing, since an image of this very lock is all that the user asked for."""

    def _build_arguments(self) -> list[str]:
        return [self.target.name, "--lock", str(self.path)]

    def _lock_command(self) -> str:
        return f"{super()._lock_command()} --out FILE"


def resolve_on_given_lock(
    path: Path, lock: Lock, matrix: Matrix, request: Request, typed_name: str
) -> Target:
    """Resolve the request to the lock's stack. Refuse if the two contradict."""
    stack = lock.stack
    lacks_nvcc = request.devel and stack.base == "scratch" and not stack.has_locked_nvcc
    if request.series != stack.series or not stack.is_on(request.base) or lacks_nvcc:
        raise InputError(
            f"{path} locks {stack.name}, so it cannot give {typed_name}. Change the target."
        )

    # The lock supplies what the options leave open.
    if not request.base_image and not request.base_mirror:
        request = replace(request, base_image=lock.base_image)
    is_on_devel_image = stack.base == "cuda" and lock.base_image == stack.devel_image
    if stack.has_locked_nvcc or is_on_devel_image:
        request = replace(request, devel=True)

    try:
        return resolve_locked(matrix, request, stack)
    except NothingFitsError as error:
        raise NothingFitsError(f"{error} Drop --lock, since {path} fixes the stack.") from error
