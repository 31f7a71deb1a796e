"""The options that choose a target, and what commands do with them."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gpuimg.cache.writing import write_atomically
from gpuimg.console import say
from gpuimg.errors import InputError, NothingFitsError
from gpuimg.host import detect_host
from gpuimg.locking.lock import Lock, format_lock, read_lock
from gpuimg.matrix.load import Matrix, load_matrix
from gpuimg.matrix.request import Flags, parse_request
from gpuimg.matrix.resolve import Target, resolve, sibling_tags
from gpuimg.project.checkout import PROJECT_FILE, Checkout, find_project

if TYPE_CHECKING:
    from gpuimg.engine.protocol import Engine, Image
    from gpuimg.image.build import Builder
    from gpuimg.locking.indexes import Indexes


@dataclass(frozen=True)
class Selection:
    flags: Flags
    matrix_files: tuple[Path, ...]
    lock_file: Path | None
    trust: bool = False
    engine_choice: str = "auto"

    @functools.cached_property
    def project(self) -> Checkout | None:
        """The project in the current folder or above. It has no part in a command that names its target."""
        return find_project(Path.cwd())

    @functools.cached_property
    def _given_lock(self) -> Lock | None:
        return read_lock(self.lock_file) if self.lock_file else None

    @functools.cached_property
    def matrix(self) -> Matrix:
        """A lock's own stack takes the place of the matrix's, so that it builds whatever the matrix now says."""
        matrix = load_matrix(self.matrix_files)
        if lock := self._given_lock:
            others = [stack for stack in matrix.stacks if stack.name != lock.stack.name]
            return Matrix(matrix.tables, (*others, lock.stack))
        return matrix

    @property
    def required_project(self) -> Checkout:
        if self.project is None:
            raise InputError(
                f"No target was named, and there is no {PROJECT_FILE} in this folder or above. "
                "Name a target, such as tf1.15-ampere, or run `gpuimg init` in your project."
            )
        return self.project

    def target(self, name: str | None, *, built: bool = False) -> Target:
        """With no name, the project's target."""
        if name is None:
            project = self.required_project
            try:
                target = self.target(project.settings.target, built=built)
            except InputError as error:
                raise InputError(f"{error}\nThe target is `target` in {project.folder / PROJECT_FILE}.") from error
            return dataclasses.replace(target, project_image=project.image_name)
        flags = dataclasses.replace(self.flags, already_built=built)
        request = parse_request(self.matrix.tables, name, flags, detect_host())
        if lock := self._given_lock:
            stack = lock.stack
            if request.series != stack.series or not stack.is_on(request.base):
                raise InputError(f"{self.lock_file} locks {stack.name}, so it cannot give {name}. Change the target.")
            request = dataclasses.replace(
                request,
                base=stack.base_name,
                base_image=request.base_image or (None if request.base_mirror else lock.base_image),
                devel=request.devel or (stack.base == "cuda" and lock.base_image == stack.devel_image),
            )
        try:
            return resolve(self.matrix, request)
        except NothingFitsError as error:
            if self.lock_file is None:
                raise
            raise NothingFitsError(f"{error}\nThe stack is that of {self.lock_file}; try without --lock.") from error

    def announced_target(self, name: str | None, *, built: bool = False) -> Target:
        """For commands that act: says so where the host or the flags led to another name, and checks trust."""
        target = self.target(name, built=built)
        if name is None:
            from gpuimg.project.trust import ensure_trusted

            ensure_trusted(self.required_project, granted=self.trust)
            name = self.required_project.settings.target
        if target.name != name:
            say(f"{name} is {target.name} here. {' '.join(target.reasons)}")
        elif target.caveat:
            say(target.caveat)
        return target

    def lock(self, target: Target, indexes: "Indexes") -> Lock:
        from gpuimg.locking.store import find_lock, on_base

        if self._given_lock:
            return on_base(self._given_lock, target.base_image)
        if not target.project_image:
            return find_lock(target.stack, target.base_image, indexes)

        from gpuimg.project.locking.freshness import current_lock

        lock = current_lock(self.required_project, target)
        if lock is None:
            lock = self.new_lock(target, indexes)
            say(f"Wrote {self.keep(target, lock)}")
        return lock

    def new_lock(self, target: Target, indexes: "Indexes") -> Lock:
        """Solved afresh: a project's packages on its stack's lock, or else the stack's own."""
        from gpuimg.engine.select import open_engine
        from gpuimg.image.build import Builder
        from gpuimg.locking.solve import solve_lock
        from gpuimg.locking.store import on_base
        from gpuimg.project.locking.freshness import new_lock

        if not target.project_image:
            return on_base(solve_lock(target.stack, indexes), target.base_image)
        builder = functools.cache(lambda: Builder(open_engine(self.engine_choice), indexes, self.matrix))
        return new_lock(self.required_project, target, self.matrix.tables, indexes, builder)

    def keep(self, target: Target, lock: Lock) -> Path | None:
        """Stores a lock where `lock` finds it next time. One that --lock named is left as it is."""
        from gpuimg.locking.store import keep

        if self.lock_file:
            return None
        if target.project_image:
            write_atomically(self.required_project.lock_path, format_lock(lock))
            return self.required_project.lock_path
        return keep(lock)

    def completed_lock(self, target: Target, builder: "Builder") -> Lock:
        """The lock with its base at hand. Later builds of the target use the digest that the base has now."""
        lock = self.lock(target, builder.indexes)
        completed = builder.complete(lock)
        if completed != lock and (path := self.keep(target, completed)):
            say(f"Pinned the base to {completed.base_digest} in {path}")
        return completed

    def built_image(self, target: Target, engine: "Engine") -> tuple[str, "Image"]:
        for tag in sibling_tags(self.matrix, target):
            image = engine.inspect(tag)
            if image and image.labels.get("gpuimg.stack", target.stack.name) == target.stack.name:
                self._warn_if_outdated(target, image)
                return tag, image
        command = "gpuimg build" if target.project_image else f"gpuimg build {target.name}"
        raise InputError(f"{engine.name} has no image {target.tag}. Build it with `{command}`.")

    def _warn_if_outdated(self, target: Target, image: "Image") -> None:
        if target.project_image and not self.lock_file:
            from gpuimg.project.inputs import read_inputs

            if image.labels.get("gpuimg.project") != f"sha256:{read_inputs(self.required_project).fingerprint}":
                say(f"{PROJECT_FILE} or the requirements have changed since this image; `gpuimg build` updates it.")
