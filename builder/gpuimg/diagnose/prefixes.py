"""Removes what CI services, schedulers and engines put before each line of a program's output."""

import json
import re

import re2

_CLOCK = rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)"
_LABELS = (
    rb"\[?%s\]?" % _CLOCK,  # GitHub Actions, Jenkins, `kubectl logs --timestamps`, `docker logs -t`
    rb"##\[(?:error|warning)\]",  # GitHub Actions
    rb"std(?:out|err) [FP]\b",  # CRI, after its clock
    rb"\[pod/[\w./-]{1,400}\]",  # `kubectl logs --prefix`
    rb"\d{1,5}:(?:[ \r]|$)",  # `srun --label`
    # Open MPI, Horovod
    rb"(?:\w{3} \w{3} [ \d]\d [\d:]{8} \d{4})?\[\d{1,5}(?:,\d{1,5})?\]<std(?:out|err)>:",
    rb"\[(?:rank|default)?\d{1,5}\]:?(?:[ \r]|$)",  # MPICH, torchrun
    rb"\([\w.]{0,60} ?pid=\d{1,9}[^)\n]{0,40}\)",  # Ray
    rb"\w{3} [ \d]\d [\d:]{8} [\w.-]{1,64} [\w.-]{1,64}\[\d{1,9}\]:",  # journalctl
    rb"#\d{1,3} \d{1,5}\.\d{1,3}(?:[ \r]|$)",  # BuildKit
    rb"\w[\w.-]{0,100} {1,60}\|",  # docker compose
    rb"E   |>(?:[ \r]|$)",  # pytest, and a quotation in Markdown
)
# Spaces, colour codes and byte order marks.
_PADDING = rb"(?:[ \r\n]|\x1b\[[0-9;]{0,20}m|\xef\xbb\xbf){0,12}"
_LABEL = rb"%s(?:%s)" % (_PADDING, b"|".join(_LABELS))
_PREFIX = re.compile(rb"(?m)\n(?:%s){1,6}" % _LABEL)
_AS_BYTES = re2.Options()
_AS_BYTES.encoding = re2.Options.Encoding.LATIN1
# A wrapped line may begin like a label by chance, as the "8: cannot open" of libcudnn.so.8 does.
# Two lines in a row do not.
_PREFIXED_LINES = re2.compile(rb"(?m)(?:\n%s[^\n]*){2,}" % _LABEL, _AS_BYTES)
# The two columns of `gh run view`.
_JOB_AND_STEP = re.compile(
    rb"(?m)^[^\t\n]{1,200}\t[^\t\n]{1,200}\t(?=(?:\xef\xbb\xbf)?%s)" % _CLOCK
)
# A record of Docker's json-file log.
_JSON_LINE = re.compile(rb'(?m)^\{"log": ?("[^"\\\n]*(?:\\.[^"\\\n]*)*")[^\n]*\n?')


def without_prefixes(lines: bytes) -> bytes:
    """Return the lines as the program wrote them."""
    if b'{"log":' in lines:
        lines = _JSON_LINE.sub(_text_of_record, lines)
    if b"\t" in lines:
        lines = _JOB_AND_STEP.sub(b"", lines)
    # The patterns begin at a line break, so the first line is given one.
    text: bytes = _PREFIXED_LINES.sub(lambda run: _PREFIX.sub(b"\n", run[0]), b"\n" + lines)
    if first_prefix := _PREFIX.match(text):  # the first line needs no second one to lose its prefix
        return text[first_prefix.end() :]
    return text[1:]


def _text_of_record(record: re.Match[bytes]) -> bytes:
    """Return the text of a JSON record, or the whole record if it is malformed.

    A record holds its own line break, so the pieces of a long line join up again.
    """
    try:
        text: str = json.loads(record[1].decode(errors="replace"), strict=False)
    except ValueError:
        return record[0]
    return text.encode(errors="replace")
