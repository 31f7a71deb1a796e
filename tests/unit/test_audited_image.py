"""Which image `gpuimg audit` takes when the engine lacks the one that was named."""

from types import SimpleNamespace

import pytest

from gpuimg.errors import InputError
from gpuimg.pipeline.find_image import find_or_pull

EMPTY_ENGINE = SimpleNamespace(
    name="Docker", inspect=lambda _: None, pull=lambda reference: f"pulled {reference}"
)


@pytest.mark.parametrize("tag", ["gpuimg:tf2.6-ada", "gpuimg-mine-0123abcd:tf2.6-ada"])
def test_no_registry_is_asked_for_one_of_gpuimgs_own_tags(tag):
    with pytest.raises(InputError, match="gpuimg build"):
        find_or_pull(tag, EMPTY_ENGINE)


def test_any_other_image_is_pulled():
    assert find_or_pull("gpuimg/tf:1", EMPTY_ENGINE) == "pulled gpuimg/tf:1"
