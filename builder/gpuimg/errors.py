"""Defines the ways in which a command fails, each with its exit code."""

from gpuimg.findings import Finding

CHECK_FAILED = 1
INTERRUPTED = 130
NO_HOME = "/nonexistent"  # stands for the home of a user who has none, as in Debian


class GpuimgError(Exception):
    """Ends a command with a message that names the cause and the next step."""

    exit_code: int
    findings: tuple[Finding, ...] = ()
    details = ""  # for --verbose


class RefusedError(GpuimgError):
    """Reports that the evidence, or what is already published, forbids what was asked."""

    exit_code = CHECK_FAILED


class GpuRequiredError(RefusedError):
    """Reports that --require-gpu was given and no card fits."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(f"{finding.message} {finding.fix}")
        self.findings = (finding,)


class InternalError(GpuimgError):
    """Reports an exception that gpuimg did not expect."""

    exit_code = 1  # as Python's own


class InputError(GpuimgError):
    """Reports bad usage, or a bad file from the user."""

    exit_code = 2


class NothingFitsError(GpuimgError):
    """Reports that no stack, or no set of packages, meets the request."""

    exit_code = 3


class ServiceError(GpuimgError):
    """Reports that an engine, an index, a registry or the disk failed."""

    exit_code = 4


class GpuAccessError(ServiceError):
    """Reports that the engine could not give a container the GPU."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(str(finding))
        self.findings = (finding,)
