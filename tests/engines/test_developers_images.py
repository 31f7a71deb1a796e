"""The tests leave a developer's own images in Docker as they were."""

import uuid

import pytest

from docker_daemons import image_ids_by_tag, restoring_tags

pytestmark = pytest.mark.engine


def test_tags_are_put_back_and_only_the_tests_own_images_go(private_docker, tmp_path):
    docker = private_docker

    def new_image(*tags):
        (tmp_path / "Dockerfile").write_text(f"FROM scratch\nLABEL mark={uuid.uuid4()}\n")
        return docker.ask("build", "--quiet", *(f"--tag={tag}" for tag in tags), tmp_path).strip()

    theirs = ["gpuimg:removed", "gpuimg:replaced", "gpuimg-project:earlier"]
    for tag in theirs:
        new_image(tag)
    untagged = new_image()
    expected = image_ids_by_tag(docker)

    built_by_tests = {untagged}  # as when Docker's build cache gives them that very image
    with restoring_tags(docker, built_by_tests.__contains__):
        docker.ask("rmi", "gpuimg:removed")
        built_by_tests.add(new_image("gpuimg:replaced", "gpuimg:new"))
        new_image("gpuimg-test/new")
        docker.ask("tag", untagged, "gpuimg:same")
        expected["gpuimg:same"] = untagged
        expected["gpuimg:meanwhile"] = new_image("gpuimg:meanwhile")

    assert image_ids_by_tag(docker) == expected
    docker.ask("rmi", *theirs, "gpuimg:same", "gpuimg:meanwhile")
