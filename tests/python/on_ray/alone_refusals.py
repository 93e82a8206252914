"""What is refused before Ray starts, and the folder in which a node receives."""

import subprocess
import sys

import pytest
import ray

import kerf
import kerf.ray
from kerf.ray._files import Chunk
from kerf.ray._inbox import Inbox
from on_ray.split_models import chain, edit_manifest

ENTRY = {"file": "stage1.onnx", "inputs": [], "outputs": []}


@pytest.fixture
def folder(tmp_path):
    chain(tmp_path / "stages")
    return tmp_path / "stages"


def refusal(source, message, **arguments):
    with pytest.raises(kerf.Error, match=message) as caught:
        kerf.ray.Pipeline(source, **arguments)
    assert not ray.is_initialized()
    return caught.value.code


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"replicas": [1, 2, 1]}, "replicas has 3 entries for 2 stages"),
        ({"replicas": [1, 0]}, "1 or more"),
        ({"resources": {"CPU": -1}}, "amounts by name"),
        ({"resources": "GPU"}, "amounts by name"),
        ({"memory_budget": "much"}, "much"),
        ({"options": {"threads": 1}}, "give a kerf.SessionOptions"),
        ({"options": kerf.SessionOptions(key=b"secret")}, "plain text"),
        ({"options": kerf.SessionOptions(sha256="0" * 64)}, "0" * 64),
        ({"setup": 3}, "give a function"),
        ({"timeout": 0}, "number of seconds"),
        ({"address": 6379}, "give a text"),
        ({"address": "head"}, "HOST:PORT"),
        ({"address": "127.0.0.1:1"}, "cannot join the Ray cluster at '127.0.0.1:1'"),
    ],
)
def test_bad_arguments(folder, arguments, message):
    refusal(folder, message, **arguments)


def test_what_is_no_pipeline(folder):
    refusal(folder / "stage1.onnx", "is no pipeline; give the folder")
    refusal(b"bytes", "a bytes is no pipeline")
    assert refusal(folder / "absent", "absent") == "file"
    assert refusal(folder.parent, "pipeline.json") == "file"
    edit_manifest(folder, lambda stages: stages[1].pop("sha256"))
    assert refusal(folder, "no sha256 for 'stage2.onnx'") == "invalid_model"


def test_a_seal_must_have_the_signature(folder, tmp_path):
    kerf.keygen(tmp_path / "own.pem")
    kerf.seal(folder, key=tmp_path / "own.pem")
    options = [None, kerf.SessionOptions(public_key=kerf.keygen(tmp_path / "other.pem"))]
    assert refusal(folder, "sign", options=options) == "mismatch"


@pytest.mark.parametrize("name", ["../stages.onnx", "sub/../../stages.onnx", "{outside}", "link"])
def test_no_file_from_outside_the_folder_is_sent(folder, name):
    outside = folder.with_suffix(".onnx")
    (folder / "link").symlink_to(outside)
    data = {"file": name.format(outside=outside), "sha256": "0" * 64}
    edit_manifest(folder, lambda stages: stages[0].update(data=data))
    assert refusal(folder, "outside") == "invalid_model"


def test_a_node_writes_only_inside_its_folder(tmp_path):
    inbox = Inbox(ENTRY, tmp_path)
    for name in "../file", "sub/../../file", str(tmp_path / "file"), ".", "", "a\0b":
        with pytest.raises(kerf.Error, match="outside"):
            inbox.write(Chunk(name, 0, b"data"))
    inbox.write(Chunk("sub/file", 2, b"ta"))
    inbox.write(Chunk("other/../sub/file", 0, b"da"))
    assert (inbox.folder / "sub/file").read_bytes() == b"data"
    inbox.remove()
    assert list(tmp_path.iterdir()) == []


def test_the_next_worker_removes_what_a_killed_one_had_received(tmp_path):
    code = f"from kerf.ray._inbox import Inbox; Inbox({ENTRY}, {str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert len(list(tmp_path.iterdir())) == 1
    inboxes = [Inbox(ENTRY, tmp_path), Inbox(ENTRY, tmp_path)]
    assert set(tmp_path.iterdir()) == {inbox.folder for inbox in inboxes}
