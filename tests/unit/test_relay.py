"""How `gpuimg run` passes on a command's output, and what it keeps of it for a diagnosis."""

import os
import subprocess
import sys

import pytest

from gpuimg.engine.relay import Relay
from gpuimg.engine.transcript import HEAD_BYTES, TAIL_BYTES, Transcript
from support import wait_for


def test_a_relay_passes_every_byte_in_order_and_keeps_both_ends(tmp_path):
    script = (
        "import os\n"
        "for number in range(3000):\n"
        "    os.write(1 + number % 2, b'%04d\\xff\\r\\n\\0' % number * 200)"
    )
    with (
        (tmp_path / "log").open("w") as log,
        os.fdopen(os.dup(log.fileno()), "w") as same_log,
        Relay() as relay,
    ):
        subprocess.run(
            [sys.executable, "-c", script], stdout=relay.to(log), stderr=relay.to(same_log)
        )
    written = b"".join(b"%04d\xff\r\n\0" % number * 200 for number in range(3000))
    assert (tmp_path / "log").read_bytes() == written
    assert relay.transcript.startswith(written[: HEAD_BYTES // 2])
    assert relay.transcript.endswith(written[-TAIL_BYTES // 2 :] + b"\n")
    assert len(relay.transcript) < 1.1 * (HEAD_BYTES + TAIL_BYTES) < len(written)


def test_output_written_byte_by_byte_is_kept_as_fully_as_any():
    dots = b"." * 100_000
    written = dots + b"\nthe cause\n" + dots + b"\n"
    transcript = Transcript()
    for byte in written:
        transcript.add(1, bytes([byte]))
    assert transcript.in_order() == written


def test_streams_that_alternate_byte_by_byte_are_cut_early():
    transcript = Transcript()
    for number in range(100_000):
        transcript.add(1 + number % 2, b"\n")
    assert 10_000 < len(transcript.in_order()) < 50_000


def test_a_flood_on_one_stream_does_not_push_out_the_other(tmp_path):
    flood = b"x" * (HEAD_BYTES + TAIL_BYTES)
    with (tmp_path / "out").open("w") as out, (tmp_path / "err").open("w") as err, Relay() as relay:
        stdout = relay.to(out)
        stderr = relay.to(err)
        os.write(stdout, flood)
        os.write(stderr, b"the cause\n")
        wait_for(lambda: (tmp_path / "err").read_text())
        os.write(stdout, flood + b"\nthe end\n")
    lines = relay.transcript.splitlines()
    assert b"the cause" in lines
    assert lines[-1] == b"the end"


@pytest.mark.parametrize("names", [("out", "err"), ("err", "out")])
def test_two_streams_are_kept_as_whole_lines_in_the_order_written(tmp_path, names):
    one, other = names
    writes = [(one, "first\n"), (other, "thi"), (one, "second\n"), (other, "rd\n"), (one, "last")]
    with (tmp_path / "out").open("w") as out, (tmp_path / "err").open("w") as err, Relay() as relay:
        inlets = {"out": relay.to(out), "err": relay.to(err)}
        for name, text in writes:
            os.write(inlets[name], text.encode())
            wait_for(lambda name=name, text=text: (tmp_path / name).read_text().endswith(text))
    assert relay.transcript == b"first\nsecond\nthird\nlast\n"
