"""Receipts on disk."""

import msgspec
import pytest

from gpuimg.checks.evidence.receipt import MAX_BYTES, read_receipt, receipts_for
from gpuimg.errors import InputError
from receipts import receipt


def test_receipts_come_oldest_first_and_a_damaged_one_is_passed_over(capsys):
    image = f"sha256:{'7' * 64}"
    saved = [receipt(image_id=image, minute=minute) for minute in (3, 1, 2)]
    for each in saved:
        each.save()
    saved[2].path.write_text("{")
    assert receipts_for(image) == [saved[1], saved[0]]
    assert "is not JSON" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_receipt_is_read_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "receipt.json"
    path.write_text(
        msgspec.json.format(msgspec.json.encode(receipt())).decode(), encoding, newline="\r\n"
    )
    assert read_receipt(path) == receipt()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "Upgrade gpuimg"),
        ('"version":1,', "", "has no `version`"),
        ('"target":"', '"target":"../', r"at `\$.target`"),
        ('Z"', '"', "timezone"),
        ("{", "banner\n{", "no other output"),
        ("{", " " * MAX_BYTES + "{", "larger than the limit"),
    ],
    ids=["newer", "no version", "path", "no time zone", "banner", "large"],
)
def test_a_bad_receipt_is_refused_with_its_cause(tmp_path, old, new, message):
    path = tmp_path / "receipt.json"
    path.write_text(msgspec.json.encode(receipt()).decode().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        read_receipt(path)
