"""A split's folder appears whole or not at all, and opens however its pipeline.json was saved."""

import hashlib
import json
import resource
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

import kerf
from graphs import Graph, assert_agree, oracle

FORMAT_1 = Path(__file__).parents[1] / "pipelines/format-1"
MIB = 1 << 20


@pytest.fixture(scope="module")
def widening(tmp_path_factory):
    """Three layers of 1, 4 and 16 MiB, with external data. Only the last passes 10 MiB."""
    g = Graph()
    x = g.input(g.floats(1, 256))
    for name, shape in ("a", (256, 1024)), ("b", (1024, 1024)), ("c", (1024, 4096)):
        x = g.MatMul(x, g.floats(*shape), name=name)
    path = tmp_path_factory.mktemp("widening") / "model.onnx"
    onnx.save(g.model(x), path, save_as_external_data=True)
    return path


def contents(folder, hidden=True):
    return {
        file.name: file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest()
        for file in folder.iterdir()
        if hidden or not file.name.startswith(".")
    }


def split_with_a_limit(model, folder, on_reaching_it):
    """The last stage passes the limit on a file's size: that kills, or else fails the write."""

    def limit():
        signal.signal(signal.SIGXFSZ, on_reaching_it)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (10 * MIB, 10 * MIB))

    command = ["kerf", "split", model, "--at", "a,b", "--no-verify", "-o", folder]
    return subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)


def open_checked(model):
    return kerf.InferenceSession(model, kerf.SessionOptions(check_digests=True))


def edit(path, change):
    pipeline = json.loads(path.read_text())
    change(pipeline)
    path.write_text(json.dumps(pipeline))


def test_the_digests_are_those_of_the_files(widening, tmp_path):
    kerf.split(widening, tmp_path / "a/b/", at=["a", "b"], verify=False)
    stages = json.loads((tmp_path / "a/b/pipeline.json").read_text())["stages"]
    listed = {file["file"]: file["sha256"] for stage in stages for file in (stage, stage["data"])}
    found = contents(tmp_path / "a/b")
    del found["pipeline.json"]
    assert listed == found
    feed = kerf.sample_inputs(widening)
    assert_agree(oracle(widening).run(None, feed), open_checked(tmp_path / "a/b").run(None, feed))


def test_the_working_directory_and_a_link_serve_as_folders(classifier, tmp_path, monkeypatch):
    stages = kerf.split(classifier, verify=False)
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    monkeypatch.chdir(tmp_path)
    for folder in ".", "link", "new/.":
        open_checked(stages.save(folder))
    assert (tmp_path / "link").is_symlink()
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("exists", [False, True])
def test_a_kill_changes_nothing_and_the_next_split_clears_up(widening, tmp_path, exists):
    folder = tmp_path / "out"
    if exists:
        kerf.split(widening, folder, at=["b"], verify=False)
    site = folder if exists else tmp_path
    before = contents(site)
    assert split_with_a_limit(widening, folder, signal.SIG_DFL).returncode == -signal.SIGXFSZ
    assert contents(site, hidden=False) == before
    assert list(site.glob(".kerf-*/*"))
    kerf.split(widening, folder, at=["a"], verify=False)
    assert not list(tmp_path.rglob(".*"))
    open_checked(folder)


@pytest.mark.parametrize("exists", [False, True])
def test_a_failed_write_leaves_nothing_behind(widening, tmp_path, exists):
    folder = tmp_path / "out"
    if exists:
        kerf.split(widening, folder, at=["b"], verify=False)
    site = folder if exists else tmp_path
    before = contents(site)
    failed = split_with_a_limit(widening, folder, signal.SIG_IGN)
    assert failed.returncode == 1
    assert f"cannot write '{folder}/stage3.onnx.data': File too large" in failed.stderr
    assert contents(site) == before


def test_stale_stages_go_and_other_files_stay(widening, classifier, tmp_path):
    folder = tmp_path / "out"
    kerf.split(widening, folder, at=["a", "b"], verify=False)
    kerf.split(classifier, verify=False).save(folder, "other_")
    for name in "notes.txt", "stage9.onnx", "mine.onnx":
        (folder / name).write_text("mine")
    edit(
        folder / "pipeline.json",
        lambda p: p["stages"].append({"file": "mine.onnx", "inputs": [], "outputs": []}),
    )
    (folder / "stage1.onnx").chmod(0o600)
    kerf.split(classifier, folder, parts=2, verify=False)
    assert sorted(contents(folder)) == [
        "mine.onnx", "notes.txt", "other_1.onnx", "other_2.onnx", "other_pipeline.json",
        "pipeline.json", "stage1.onnx", "stage2.onnx", "stage9.onnx",
    ]  # fmt: skip
    assert (folder / "stage1.onnx").stat().st_mode & 0o777 == 0o600


def test_a_stale_stage_stays_if_it_is_being_split(classifier, tmp_path):
    kerf.split(classifier, tmp_path / "out", parts=3, verify=False)
    kerf.split(tmp_path / "out/stage3.onnx", tmp_path / "out", parts=2, verify=False)
    assert (tmp_path / "out/stage3.onnx").exists()


def test_the_sources_data_file_is_never_replaced(classifier, tmp_path):
    source = tmp_path / "source.onnx"
    onnx.save(
        onnx.load(classifier), source, save_as_external_data=True, location="stage2.onnx.data"
    )
    before = contents(tmp_path)
    with pytest.raises(kerf.Error, match="would replace the model that is being split"):
        kerf.split(source, tmp_path, parts=2, verify=False)
    assert contents(tmp_path) == before


def test_what_is_in_the_way_is_named(classifier, tmp_path):
    stages = kerf.split(classifier, verify=False)
    with pytest.raises(kerf.Error, match="a file has that name"):
        stages.save(classifier)
    stages.save(tmp_path)
    with pytest.raises(kerf.Error, match=r"would replace a stage of 'pipeline\.json'"):
        stages.save(tmp_path, "stage")
    (tmp_path / "x2.onnx").mkdir()
    with pytest.raises(kerf.Error, match=r"x2\.onnx': it is a folder"):
        stages.save(tmp_path, "x")
    assert not (tmp_path / "x1.onnx").exists()


def test_writers_of_one_folder_leave_one_whole_split(classifier, tmp_path):
    splits = [kerf.split(classifier, parts=parts, verify=False) for parts in (2, 3, 4, 5)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda stages: stages.save(tmp_path / "out"), splits * 3))
    open_checked(tmp_path / "out")
    count = len(json.loads((tmp_path / "out/pipeline.json").read_text())["stages"])
    assert len(contents(tmp_path / "out")) == count + 1


def test_a_stages_device_is_listed(classifier, tmp_path):
    options = kerf.SessionOptions(optimized_model_filepath=tmp_path / "again")
    path = kerf.split(classifier, verify=False).save(tmp_path / "out")
    first = onnx.load(tmp_path / "out/stage1.onnx")
    first.metadata_props.add(key="kerf.device", value="accelerator")
    onnx.save(first, tmp_path / "out/stage1.onnx")
    kerf.InferenceSession(path, options)
    stages = json.loads((tmp_path / "again/pipeline.json").read_text())["stages"]
    assert [stage.get("device") for stage in stages] == ["accelerator", None]


@pytest.fixture
def saved(tmp_path):
    """relu(x @ ones) + x, as an earlier version cut it: two stages, the first with a data file."""
    return shutil.copytree(FORMAT_1, tmp_path / "saved") / "pipeline.json"


def assert_runs(path):
    x = np.arange(16, dtype=np.float32).reshape(1, 16)
    np.testing.assert_array_equal(open_checked(path).run(None, {"größe": x})[0], x + 120)


def test_an_earlier_versions_pipeline_opens(saved):
    assert_runs(saved)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16-be"])
def test_as_windows_saves_it(saved, encoding):
    text = "// Checked on Monday.\n" + saved.read_text("utf-8")
    mark = "\ufeff" if "16" in encoding else ""
    saved.write_bytes((mark + text.replace("\n", "\r\n")).encode(encoding))
    assert_runs(saved)


@pytest.mark.parametrize("spell", [str.upper, "sha256:{}".format, " {}\n".format])
def test_digests_as_tools_print_them(saved, spell):
    edit(saved, lambda p: p["stages"][1].update(sha256=spell(p["stages"][1]["sha256"])))
    assert_runs(saved)


@pytest.mark.parametrize("name", ["stage2.onnx", "stage1.onnx.data"])
def test_a_changed_file_is_named_with_both_digests(saved, cli, name):
    file = saved.with_name(name)
    listed = contents(saved.parent)[name]
    file.write_bytes(file.read_bytes()[:-1] + b"\xff")
    message = f"'{name}' has the SHA-256 digest {contents(saved.parent)[name]}, but {listed} is"
    with pytest.raises(kerf.Error, match=message) as caught:
        open_checked(saved)
    assert caught.value.code == "mismatch"
    for command in "run", "bench":
        assert message in cli(command, saved.parent, "--random", "--check-digests", status=1)


@pytest.mark.parametrize(
    ("key", "name"), [("sha256", r"'stage1\.onnx'"), ("data", r"'stage1\.onnx\.data'")]
)
def test_a_file_without_a_digest_does_not_pass(saved, key, name):
    edit(saved, lambda p: p["stages"][0].pop(key))
    kerf.InferenceSession(saved)
    with pytest.raises(kerf.Error, match=f"lists no sha256 for {name}"):
        open_checked(saved)


def test_what_has_no_digests_does_not_pass(classifier):
    with pytest.raises(kerf.Error, match="single model, and has no digests"):
        open_checked(classifier)
    with pytest.raises(kerf.Error, match="give the path of its folder"):
        open_checked(kerf.split(classifier, verify=False))
