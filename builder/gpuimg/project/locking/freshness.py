"""Whether a project's lock still says what the project's files say. Nothing else outdates it."""

from packaging.utils import canonicalize_name

from gpuimg.console import address_name
from gpuimg.locking.lock import Lock
from gpuimg.matrix.load import Matrix
from gpuimg.matrix.values import repository_of
from gpuimg.project.config import PROJECT_FILE
from gpuimg.project.inputs import Inputs
from gpuimg.project.locking.addresses import direct_entries, is_git, named_sources, source_of
from gpuimg.project.locking.package_facts import TENSORFLOW, twin_name


def why_outdated(lock: Lock, inputs: Inputs, matrix: Matrix) -> str | None:
    if lock.project is None or lock.project.inputs not in inputs.fingerprints_for(lock.version):
        return f"{PROJECT_FILE} or the requirements have changed"
    # Trust is given to what the project's files say, and a lock comes with the repository too.
    steps = set(lock.project.unlocked_apt), lock.project.unlocked_hook
    online = {package.name for package in lock.layers.packages if package.built_online}
    has_unnamed_step = (
        steps != (set(inputs.settings.apt), inputs.hook) or not online <= inputs.online
    )
    if has_unnamed_step or _has_unnamed_source(lock, inputs, matrix):
        return "it holds sources or steps that the project's files do not name"
    packages = lock.layers.of_project
    if any(twin_name(canonicalize_name(package.name)) == TENSORFLOW for package in packages):
        return "it would replace the stack's TensorFlow"
    hashed = {
        entry.name: entry for entry in inputs.entries if entry.checked_hashes and not entry.marker
    }
    for package in packages:
        entry = hashed.get(package.name)
        if (
            entry
            and entry.specifier.contains(package.version, True)
            and package.sha256 not in entry.checked_hashes
        ):
            return f"{entry.place} states other hashes for {package.name}"
    repositories = {repository_of(stack.image) for stack in matrix.stacks if stack.image}
    for image in filter(None, [lock.stack.image, lock.stack.devel_image]):
        if repository_of(image) not in repositories:
            return f"it is for a stack on {image}, and the matrix has none from that repository"
    return None


def _has_unnamed_source(lock: Lock, inputs: Inputs, matrix: Matrix) -> bool:
    named: set[tuple[str, str | None]] = {
        ("other", wheel.index) for wheel in matrix.tables.wheels if wheel.index
    }
    named |= {
        ("links" if source.is_flat else "other", source.origin) for source in named_sources(inputs)
    }
    named |= {
        ("git" if is_git(it) else "url", source_of(it, inputs).origin)
        for it in direct_entries(inputs)
    }
    return any(
        it.origin and (it.index, address_name(it.origin)) not in named
        for it in lock.layers.packages
    )
