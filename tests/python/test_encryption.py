"""Encrypted models run from memory, and follow the documented format."""

import hashlib
import os
import struct
from pathlib import Path

import numpy as np
import onnx
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

import kerf
from graphs import Graph, assert_agree, oracle

FORMAT_1 = Path(__file__).parents[1] / "encrypted/format-1"
KEY = b"0123456789abcdef" * 4
CHUNK, TAG, HEADER = 1 << 20, 16, 64


def encrypt_by_the_manual(files, secret=KEY, cost=0, salt=None):
    """docs/integrity.md in another library."""
    salt = salt or os.urandom(32)
    if cost == 0:
        derived = HKDF(SHA256(), 48, salt, b"kerf encrypted model 1").derive(secret)
    else:
        derived = hashlib.scrypt(secret, salt=salt, n=1 << cost, r=8, p=1, maxmem=1 << 27, dklen=48)
    header = b"\x89KERFENC" + bytes([1, cost]) + bytes(6) + salt + derived[32:]
    plain = struct.pack("<Q", len(files))
    for name, contents in files:
        plain += struct.pack("<Q", len(name)) + name + struct.pack("<Q", len(contents))
    plain += b"".join(contents for _, contents in files)
    chunks = [plain[start : start + CHUNK] for start in range(0, len(plain), CHUNK)]
    return header + b"".join(
        AESGCM(derived[:32]).encrypt(struct.pack("<Q3x?", i, i + 1 == len(chunks)), chunk, header)
        for i, chunk in enumerate(chunks)
    )


def files_in(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


@pytest.fixture(autouse=True)
def no_key_in_the_environment(monkeypatch):
    monkeypatch.delenv("KERF_KEY", raising=False)


@pytest.fixture
def model(tmp_path):
    """A little over three chunks, with its data in a subfolder."""
    g = Graph()
    x = g.MatMul(
        g.Relu(g.MatMul(g.input(g.floats(2, 640)), g.floats(640, 640))), g.floats(640, 640)
    )
    (tmp_path / "plain/data").mkdir(parents=True)
    path = tmp_path / "plain/model.onnx"
    onnx.save(g.model(x), path, save_as_external_data=True, location="data/weights")
    return path


@pytest.fixture
def encrypted(model, tmp_path):
    kerf.encrypt(model, tmp_path / "model.enc", key=KEY)
    return tmp_path / "model.enc"


@pytest.mark.parametrize(("secret", "cost"), [(KEY, 0), ("密码 1".encode(), 16)])
def test_the_format_is_as_documented(model, secret, cost, tmp_path):
    for name in "a", "b":
        kerf.encrypt(model, tmp_path / name, key=secret + b"\r\n")
    written = (tmp_path / "a").read_bytes()
    files = [
        (name, (model.parent / name.decode()).read_bytes())
        for name in (b"model.onnx", b"data/weights")
    ]
    assert written == encrypt_by_the_manual(files, secret, cost, salt=written[16:48])
    assert written[16:48] != (tmp_path / "b").read_bytes()[16:48]


@pytest.mark.parametrize("name", ["with-key.enc", "with-passphrase.enc"])
def test_format_1_opens(name, tmp_path):
    key = KEY if name == "with-key.enc" else b"correct horse"
    kerf.decrypt(FORMAT_1 / name, tmp_path, key=key)
    assert files_in(tmp_path) == files_in(FORMAT_1.parents[1] / "pipelines/format-1")


@pytest.mark.parametrize("beyond", [-1, 0, 1])
def test_sizes_around_a_chunks_end(beyond, tmp_path):
    contents = os.urandom(CHUNK + beyond - 3 * 8 - len(b"m"))
    (tmp_path / "m.enc").write_bytes(encrypt_by_the_manual([(b"m", contents)]))
    assert kerf.decrypt(tmp_path / "m.enc", tmp_path / "m", key=KEY)[0].read_bytes() == contents


@pytest.mark.parametrize("is_pipeline", [False, True])
def test_the_program_encrypts_runs_and_decrypts(cli, model, is_pipeline, tmp_path, monkeypatch):
    source = tmp_path / "stages" if is_pipeline else model
    kerf.split(model, tmp_path / "stages", verify=False)
    key, encrypted, restored = tmp_path / "key", tmp_path / "model.enc", tmp_path / "restored"
    cli("keygen", "--secret", key)
    cli("encrypt", source, "--key", key, "-o", encrypted)
    assert "KERF_KEY" in cli("info", encrypted, status=1)
    assert cli("run", encrypted, "--random", "--key", key) == cli("run", source, "--random")
    monkeypatch.setenv("KERF_KEY", key.read_text().strip().upper())
    assert "MatMul" in cli("info", encrypted)
    cli("check", encrypted)
    cli("view", encrypted, "-o", tmp_path / "page.html")
    restored.mkdir()
    for _ in range(2):
        cli("decrypt", encrypted, "-o", restored if is_pipeline else restored / "model.onnx")
        assert files_in(restored) == files_in(source if is_pipeline else model.parent)


@pytest.mark.parametrize(
    "command",
    [
        "info model.enc",
        "check model.enc",
        "bench model.enc --runs 1",
        "bench model.enc --runs 1 --shape 2x640",
        "compare model.enc plain/model.onnx",
        "compare model.enc model.enc --b-key key",
        "diff model.enc model.enc --b-key key --exit-code",
        "split model.enc --dry-run",
        "extract model.enc --from x0 --dry-run",
        "merge model.enc --dry-run",
        "optimize model.enc --dry-run",
        "convert model.enc --dry-run",
        "quantize model.enc --dynamic --dry-run",
    ],
)
def test_every_command_takes_the_key(cli, encrypted, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("key").write_bytes(KEY)
    before = files_in(tmp_path)
    cli(*command.split(), "--key", "key")
    assert files_in(tmp_path) == before
    cli(*command.split(), status=1)


def test_functions_take_the_key_of_their_options(model, encrypted):
    options = kerf.SessionOptions(key=KEY)
    assert kerf.info(encrypted, options=options)["inputs"] == kerf.info(model)["inputs"]
    assert kerf.bench(encrypted, kerf.sample_inputs(model), runs=1, options=options)["runs"] == 1
    assert kerf.compare(encrypted, model, options=options)["agree"]
    assert kerf.compare(model, encrypted, b_options=options)["agree"]
    opened = kerf.load(encrypted, key=KEY)
    assert kerf.info(opened, options=options)["inputs"] == kerf.info(model)["inputs"]


def test_a_session_leaves_no_plain_text(model, encrypted, tmp_path):
    digest = kerf.seal(encrypted)
    before = files_in(tmp_path)
    feed = kerf.sample_inputs(model)
    options = kerf.SessionOptions(key=KEY, sha256=digest, cache_dir=tmp_path / "cache")
    assert KEY.decode() not in repr(options)
    stages = kerf.split(kerf.optimize(kerf.load(encrypted, key=KEY)), fp16=1)
    cached = kerf.SessionOptions(cache_dir=tmp_path / "cache")
    for source, own, tolerance in (encrypted, options, 1e-4), (stages, cached, 1e-2):
        with pytest.warns(UserWarning, match="the cache is not used"):
            session = kerf.InferenceSession(source, own)
        assert_agree(oracle(model).run(None, feed), session.run(None, feed), tolerance)
    options.optimized_model_filepath = tmp_path / "optimized.onnx"
    with pytest.raises(kerf.Error, match="plain text"):
        kerf.InferenceSession(encrypted, options)
    assert files_in(tmp_path) == before


def damaged_forms(whole):
    sealed = CHUNK + TAG
    first, second, rest = np.split(np.frombuffer(whole[HEADER:], np.uint8), [sealed, 2 * sealed])
    yield whole[:HEADER] + bytes(second) + bytes(first) + bytes(rest)
    yield whole[:HEADER] + bytes(first) + bytes(rest)
    yield whole + b"\0"
    for size in (
        9,
        HEADER,
        HEADER + TAG + 1,
        HEADER + sealed,
        HEADER + 3 * sealed + 1,
        len(whole) - 1,
    ):
        yield whole[:size]
    for place in [*range(0, HEADER, 3), HEADER, 2 * sealed, len(whole) - 1]:
        yield whole[:place] + bytes([whole[place] ^ 0x80]) + whole[place + 1 :]


def test_any_damage_is_refused_and_nothing_appears(encrypted, tmp_path):
    (tmp_path / "out").mkdir()
    for damaged in damaged_forms(encrypted.read_bytes()):
        encrypted.write_bytes(damaged)
        with pytest.raises(kerf.Error, match=r"damaged|cut short|added to its end|not encrypted"):
            kerf.decrypt(encrypted, tmp_path / "out/model.onnx", key=KEY)
        assert not list((tmp_path / "out").iterdir())
        with pytest.raises(kerf.Error):
            kerf.load(encrypted, key=KEY)


def test_a_newer_format_is_explained(encrypted):
    encrypted.write_bytes(encrypted.read_bytes().replace(b"KERFENC\1", b"KERFENC\2", 1))
    with pytest.raises(kerf.Error, match=r"format 2.*upgrade Kerf"):
        kerf.load(encrypted, key=KEY)


@pytest.mark.parametrize("name", [b"../escaped", b"/absolute", b"a/../../b", b"a\0b", b"", b"m"])
def test_names_stay_in_the_folder(name, tmp_path):
    (tmp_path / "m.enc").write_bytes(encrypt_by_the_manual([(b"m", b"1"), (name, b"2")]))
    with pytest.raises(kerf.Error, match="it has a file called"):
        kerf.decrypt(tmp_path / "m.enc", tmp_path / "m", key=KEY)
    assert list(files_in(tmp_path)) == ["m.enc"]


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (None, "KERF_KEY"),
        (b"\n", "the key is empty"),
        (KEY[::-1], "the key or passphrase is wrong"),
        (b"-----BEGIN PUBLIC KEY-----", "no secret"),
        ("hunter2", "never the key itself"),
    ],
)
def test_wrong_keys_are_explained_and_not_shown(encrypted, key, message):
    with pytest.raises(kerf.Error, match=message) as caught:
        kerf.load(encrypted, key=key)
    assert "hunter2" not in str(caught.value)


def test_nothing_is_lost_or_taken_for_encrypted(model, encrypted, tmp_path):
    (model.parent / "data/weights").write_bytes(bytes(640 * 640 * 8))
    before = files_in(tmp_path)
    for attempt, message in [
        (lambda: kerf.encrypt(model, model.parent / "data/weights", key=KEY), "would replace"),
        (lambda: kerf.encrypt(encrypted, tmp_path / "twice", key=KEY), "encrypted already"),
        (lambda: kerf.decrypt(encrypted, encrypted, key=KEY), "choose another name"),
        (lambda: kerf.decrypt(encrypted, model.with_name("b"), key=KEY), "with other contents"),
        (lambda: kerf.load(model, key=KEY), "is not encrypted"),
        (lambda: kerf.load(encrypted.read_bytes()), "this is an encrypted model"),
    ]:
        with pytest.raises(kerf.Error, match=message):
            attempt()
    assert files_in(tmp_path) == before
