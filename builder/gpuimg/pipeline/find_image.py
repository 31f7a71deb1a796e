"""Finds the image that a target has in an engine, and tells whether it is still that of the target's lock."""

import dataclasses
import re
import shlex

from gpuimg.console import say
from gpuimg.engine.protocol import Engine, Image
from gpuimg.errors import InputError, NothingFitsError, RefusedError
from gpuimg.locking import store
from gpuimg.locking.lock import Lock
from gpuimg.matrix.gpus import Gpu, parse_gpu
from gpuimg.matrix.request import is_target, names_gpu
from gpuimg.matrix.resolve import Target, sibling_tags
from gpuimg.matrix.rules import known_faults
from gpuimg.matrix.values import is_image_reference
from gpuimg.pipeline.choose import Selection, announced_target, lock_name, target_without_base
from gpuimg.pipeline.lock import stored_lock
from gpuimg.project.config import PROJECT_FILE


def find_image(
    selection: Selection, target: Target, engine: Engine, *, strict: bool = False
) -> tuple[str, Image]:
    """With its tag. An image of another lock gets a warning or, if `strict`, a refusal."""
    tag, image = _tagged_image(selection, target, engine)
    built = store.built_lock(image.labels.get("gpuimg.lock"))
    update = f"`{build_command(selection, target)}` updates it."
    if difference := _lock_difference(selection, target, image, built):
        if not strict:
            say(f"Warning: {tag} {difference}. {update}")
        elif built:
            raise RefusedError(
                f"{tag} {difference}. {update} To take it as it is, give --lock {store.built_path(built.digest)}"
            )
        else:
            raise RefusedError(f"{tag} {difference}. {update}")
    elif target.project_image and not selection.lock_file:
        if image.labels.get("gpuimg.project") != f"sha256:{selection.inputs.fingerprint}":
            say(f"{PROJECT_FILE} or the requirements have changed since this image; {update}")
    elif built and not target.from_lock:
        for fault in known_faults(
            selection.matrix.tables, built.stack.build, target.gpu.capabilities
        ):
            say(f"Warning: {tag} has a known fault: {fault.reason}. {update}")
    return tag, image


def target_as_built(selection: Selection, target: Target, engine: Engine) -> Target:
    """The target whose image to use: this one, or the one with no base if only that has been built."""
    if target.base_image is None or target.project_image or has_image(selection, target, engine):
        return target
    other = target_without_base(selection, target)
    if other is None or not has_image(selection, other, engine):
        return target
    say(f"Using {other.name}, which has no base image, since {target.name} has not been built.")
    return other


def required_lock(selection: Selection, target: Target, image: Image) -> Lock:
    """The lock that the image was built from."""
    stated = image.labels.get("gpuimg.lock")
    if lock := store.built_lock(stated):
        return lock
    if lock := stored_lock(selection, target):
        lock = lock.pinned_as(image.labels.get("gpuimg.base"))
        if lock.digest == stated:
            return lock
    raise InputError(
        f"The cache does not have the lock that {target.tag} was built from. Name it with --lock, set GPUIMG_CACHE "
        f"to the cache that built or pulled the image, or run `{build_command(selection, target)}`."
    )


def target_and_card(selection: Selection, name: str | None) -> tuple[Target, Gpu]:
    """For an audit or a simulation, in which --gpu and --driver say what to judge for, and not which image."""
    typed = selection.flags.gpu
    has_gpu = names_gpu(name or selection.required_project.settings.target)

    def target_on(driver: str | None) -> Target:
        flags = dataclasses.replace(selection.flags, gpu=None if has_gpu else typed, driver=driver)
        return announced_target(dataclasses.replace(selection, flags=flags), name, built=True)

    try:
        target = target_on(None)
    except NothingFitsError:  # the question may well be whether a newer driver would do
        target = target_on("any")
    return target, parse_gpu(selection.matrix.tables, typed) if typed else target.gpu


def image_to_audit(
    selection: Selection, subject: str | None, engine: Engine
) -> tuple[Image, Gpu | None]:
    """The image and, for a target, the GPU to judge for."""
    if subject is None or is_target(subject):
        target, gpu = target_and_card(selection, subject)
        return find_image(selection, target_as_built(selection, target, engine), engine)[1], gpu
    if not is_image_reference(subject):
        raise InputError(
            f"{subject!r} is neither a target nor an image reference. For an interpreter, use --python."
        )
    if (image := engine.inspect(subject)) is None:
        if re.match(r"gpuimg[\w-]*(:[^/]*)?\Z", subject):  # an engine would ask Docker Hub for it
            raise InputError(f"{engine.name} has no image {subject}. Build it with `gpuimg build`.")
        image = engine.pull(subject)
    return image, None


def build_command(selection: Selection, target: Target) -> str:
    words = ["gpuimg", "build"] if target.project_image else ["gpuimg", "build", target.name]
    if target.project_image and selection.flags.gpu:
        words += ["--gpu", selection.flags.gpu]
    elif (
        target.base_image
        and target.request.base
        and not (target.from_lock or target.request.base in target.name)
    ):
        words += ["--base", target.request.base]  # or the build might do without it
    if selection.lock_file:
        words += ["--lock", str(selection.lock_file)]
    return shlex.join(words)


def has_image(selection: Selection, target: Target, engine: Engine) -> bool:
    return _under_a_sibling_tag(selection, target, engine) is not None


def _under_a_sibling_tag(
    selection: Selection, target: Target, engine: Engine
) -> tuple[str, Image] | None:
    for tag in sibling_tags(selection.matrix, target):
        image = engine.inspect(tag)
        if image and image.labels.get("gpuimg.stack", target.stack.name) == target.stack.name:
            return tag, image
    return None


def _tagged_image(selection: Selection, target: Target, engine: Engine) -> tuple[str, Image]:
    if found := _under_a_sibling_tag(selection, target, engine):
        return found
    if target.lock_path and (image := _built_in_another_folder(selection, target, engine)):
        engine.tag(image.id, target.tag)
        return target.tag, image
    raise InputError(
        f"{engine.name} has no image {target.tag}. Build it with `{build_command(selection, target)}`."
    )


def _built_in_another_folder(selection: Selection, target: Target, engine: Engine) -> Image | None:
    """An image owes nothing to its folder but its tag, so a project that was moved or copied knows it by the lock."""
    from gpuimg.engine.images import stored_images

    if lock := stored_lock(selection, target):
        # Only an image that has passed its test has a tag.
        for stored in stored_images(engine, f"gpuimg.lock={lock.digest}"):
            if stored.tag:
                return engine.inspect(stored.id)
    return None


def _lock_difference(
    selection: Selection, target: Target, image: Image, built: Lock | None
) -> str | None:
    """A shipped lock outdates no image: one that was pulled may well be of another."""
    if selection.lock_file or target.project_image:
        name = lock_name(selection, target)
        try:
            wanted = stored_lock(selection, target)
        except InputError as error:
            return f"cannot be held against its lock: {str(error).splitlines()[0].rstrip('.')}"
    else:
        name, wanted = (
            "the one that `gpuimg lock` has made since",
            built and store.kept_since(built),
        )
    if wanted is None or (built and wanted.admits(built)):
        return None
    if wanted.pinned_as(image.labels.get("gpuimg.base")).digest == image.labels.get("gpuimg.lock"):
        return None  # the cache lacks the image's lock
    return f"was built from another lock than {name}"
