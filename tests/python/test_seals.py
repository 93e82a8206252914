"""A file that lost or gained a byte is caught, by its seal, a digest or a signature."""

import hashlib
import json
import os
import subprocess

import onnx
import pytest

import kerf
from graphs import assert_agree


def digest_of(path, algorithm="sha256"):
    return hashlib.new(algorithm, path.read_bytes()).hexdigest()


def flip_a_bit(path):
    """In the middle, which for these models is within a weight."""
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.unlink()
    path.write_bytes(contents)


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(params=["one file", "external data", "pipeline"])
def form(request, classifier, tmp_path):
    """What to open, its main file, and a file that has weights."""
    folder = tmp_path / "form"
    folder.mkdir()
    path = folder / "model.onnx"
    if request.param == "one file":
        kerf.load(classifier).save(path)
        return path, path, path
    (folder / "weights").mkdir()
    onnx.save(onnx.load(classifier), path, save_as_external_data=True, location="weights/a\\b.bin")
    if request.param == "external data":
        return path, path, folder / "weights/a\\b.bin"
    stages = folder / "stages"
    kerf.split(path, stages, verify=False)
    return stages, stages / "pipeline.json", stages / "stage2.onnx.data"


@pytest.fixture
def keys(tmp_path):
    return tmp_path / "key.pem", kerf.keygen(tmp_path / "key.pem")


def test_a_seal_is_what_sha256sum_writes(cli, form):
    path, main, weights = form
    report = json.loads(cli("seal", path, "--json"))
    names = [file["file"] for file in report["files"]]
    assert {main.name, str(weights.relative_to(main.parent))} <= set(names)
    seal = main.with_name(main.name + ".sha256")
    assert seal.read_text() == run("sha256sum", *names, cwd=main.parent)
    assert report["digest"] == digest_of(main if len(names) == 1 else seal)
    assert cli("verify", path).count(": OK") == len(names)


def test_a_flipped_bit_is_caught_everywhere(cli, form, keys):
    path, _, weights = form
    digest = kerf.seal(path, key=keys[0])
    feed = kerf.sample_inputs(path)
    trusted = [kerf.SessionOptions(sha256=digest.upper()), kerf.SessionOptions(public_key=keys[1])]
    expected = kerf.InferenceSession(path).run(None, feed)
    sessions = [kerf.InferenceSession(path, options) for options in trusted]
    before = digest_of(weights)
    flip_a_bit(weights)

    for arguments in [], ["--sha256", digest], ["--key", keys[1]]:
        message = cli("verify", path, *arguments, status=1)
        assert all(part in message for part in (weights.name[-5:], before, digest_of(weights)))
    assert before in " ".join(kerf.check(path)["errors"])
    assert before in cli("run", path, "--random", "--public-key", keys[1], status=1)
    for options, session in zip(trusted, sessions, strict=True):
        with pytest.raises(kerf.Error, match=before) as caught:
            kerf.InferenceSession(path, options)
        assert caught.value.code == "mismatch"
        assert_agree(expected, session.run(None, feed), 0)  # It uses the bytes that it checked.


def test_sealing_again_fools_neither_a_digest_nor_a_key(form, keys):
    path, main, weights = form
    digest, before = kerf.seal(path, key=keys[0]), digest_of(weights)
    flip_a_bit(weights)
    if main.suffix == ".json":
        with pytest.raises(kerf.Error, match="the pipeline lists"):
            kerf.seal(path)
        main.write_text(main.read_text().replace(before, digest_of(weights)))
    kerf.seal(path)
    assert not kerf.verify(path)["warnings"]
    with pytest.raises(kerf.Error, match=f"{digest} is expected"):
        kerf.InferenceSession(path, kerf.SessionOptions(sha256=digest))
    with pytest.raises(kerf.Error, match=r"signature of .* is not valid"):
        kerf.InferenceSession(path, kerf.SessionOptions(public_key=keys[1]))


def test_all_damaged_files_are_named(classifier, tmp_path):
    kerf.split(classifier, folder := tmp_path / "stages", parts=3, verify=False)
    assert "no digest covers 'pipeline.json'" in kerf.verify(folder)["warnings"][0]
    (folder / "stage1.onnx").unlink()
    os.truncate(folder / "stage3.onnx", 100)
    with pytest.raises(kerf.Error, match=r"stage1.onnx.*no such file.*stage3.onnx' has the digest"):
        kerf.verify(folder)


def test_the_digest_of_the_graph_alone_does_not_vouch_for_its_data(classifier, tmp_path):
    onnx.save(onnx.load(classifier), path := tmp_path / "m.onnx", save_as_external_data=True)
    (warning,) = kerf.verify(path, md5=digest_of(path, "md5"))["warnings"]
    assert "no digest covers" in warning
    with pytest.raises(kerf.Error, match="no digest covers"):
        kerf.load(path, sha256=digest_of(path))
    kerf.seal(path)
    assert kerf.load(path, sha256=digest_of(path)).nodes


SIDECARS = [
    "{hex}",
    "{HEX}\r\n",
    "{hex} *{name}\r\n",
    "{hex} {name}",
    "{hex}\t{name}\n\n",
    "{hex}  ./downloads/{name}\n",
    "{hex}  D:\\models\\{name}\r\n",
    "{hex}  its old name.onnx\n",
    "{hex}  -\n",
    "sha256:{hex}\n",
    "SHA256 ({name}) = {HEX}\n",
    "SHA2-256({name})= {hex}\n",
    "# Made (by hand) = today\n{hex}  {name}\n",
    "SHA256 hash of {name}:\r\n{hex}\r\nCertUtil: -hashfile command completed successfully.\r\n",
    "MD5 ({name}) = {md5}\n",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("template", SIDECARS)
def test_sidecars_as_people_have_them(classifier, template, encoding):
    path = classifier.rename(classifier.with_name("模型 (1)😀.onnx"))
    digest = digest_of(path)
    text = template.format(
        hex=digest, HEX=digest.upper(), md5=digest_of(path, "md5"), name=path.name
    )
    path.with_name(path.name + ".sha256").write_bytes(text.encode(encoding))
    assert [file["file"] for file in kerf.verify(path)["files"]] == [path.name]
    flip_a_bit(path)
    with pytest.raises(kerf.Error, match="has the digest"):
        kerf.verify(path)


@pytest.mark.parametrize(
    ("sidecar", "arguments", "message"),
    [
        (None, {}, "there is no seal"),
        (None, {"sha256": ""}, "give its 64 hexadecimal digits"),
        (None, {"md5": "0" * 64}, "give its 32 hexadecimal digits"),
        ("", {}, "it has no digest"),
        ("<html>404</html>", {}, "it has no digest"),
        ("0" * 63, {}, "is no SHA-256 or MD5 digest"),
        ("{hex}  classifier.onnx\n{hex}  ../outside\n", {}, "outside the folder"),
        ("{hex}", {"sha256": "0" * 64}, "0000 is expected"),
    ],
)
def test_what_cannot_be_verified_is_an_error(classifier, sidecar, arguments, message):
    if sidecar is not None:
        classifier.with_suffix(".onnx.sha256").write_text(sidecar.format(hex=digest_of(classifier)))
    with pytest.raises(kerf.Error, match=message):
        kerf.verify(classifier, **arguments)


@pytest.mark.parametrize("sidecar", ["0" * 64, "no digest"])
def test_a_given_digest_outranks_a_stale_sidecar(classifier, sidecar):
    classifier.with_suffix(".onnx.sha256").write_text(sidecar)
    assert kerf.load(classifier, sha256=digest_of(classifier)).nodes


def test_an_empty_argument_turns_no_check_off(cli, classifier):
    assert "64 hexadecimal" in cli("run", classifier, "--random", "--sha256", "", status=2)
    assert "does not exist" in cli("verify", classifier, "--key", "", status=1)
    with pytest.raises(kerf.Error, match="give the model's path"):
        kerf.load(classifier.read_bytes(), sha256=digest_of(classifier))
    with pytest.raises(kerf.Error, match="give the model's path"):
        kerf.InferenceSession(kerf.load(classifier), kerf.SessionOptions(sha256="0" * 64))


def test_saving_seals_and_adds_metadata(classifier, keys, tmp_path):
    model, path = kerf.load(classifier), tmp_path / "saved.onnx"
    assert model.save(path) is None
    assert model.save(path, metadata={"labels": "猫"}, seal=True) == digest_of(path)
    assert kerf.load(path, sha256=digest_of(path)).metadata == {"labels": "猫"}
    with pytest.raises(kerf.Error, match="a public key cannot sign"):
        model.save(path, key=keys[1])
    assert kerf.load(path).metadata
    model.save(path, key=keys[0].read_bytes())
    assert kerf.verify(path, key=keys[1].read_bytes())["signed"]


def test_openssl_and_kerf_check_each_others_signatures(cli, classifier, tmp_path, monkeypatch):
    seal, signature = (f"{classifier}{suffix}" for suffix in (".sha256", ".sha256.sig"))
    assert "key.pub.pem" in cli("keygen", "-o", tmp_path / "key.pem")
    assert (tmp_path / "key.pem").stat().st_mode & 0o777 == 0o600
    monkeypatch.setenv("SIGNING_KEY", (tmp_path / "key.pem").read_text())
    cli("seal", classifier, "--key-env", "SIGNING_KEY")
    utility = "openssl", "pkeyutl", "-rawin", "-in", seal
    run(*utility, "-verify", "-pubin", "-inkey", tmp_path / "key.pub.pem", "-sigfile", signature)

    theirs, passphrase = tmp_path / "theirs.pem", "pass:open sesame"
    run(
        "openssl",
        "genpkey",
        "-algorithm",
        "ed25519",
        "-aes256",
        "-pass",
        passphrase,
        "-out",
        theirs,
    )
    public = run("openssl", "pkey", "-pubout", "-in", theirs, "-passin", passphrase).encode()
    with pytest.raises(kerf.Error, match="another key signed it"):
        kerf.verify(classifier, key=public)
    run(*utility, "-sign", "-inkey", theirs, "-passin", passphrase, "-out", signature)
    assert kerf.verify(classifier, key=public)["signed"]
    assert "KERF_KEY_PASSPHRASE" in cli("seal", classifier, "--key", theirs, status=1)
    monkeypatch.setenv("KERF_KEY_PASSPHRASE", "open sesame")
    cli("seal", classifier, "--key", theirs)


def test_wrong_keys_and_missing_signatures_are_explained(classifier, keys):
    curve = run("openssl", "genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256")
    for key, message in [(b"", "not in PEM form"), (curve.encode(), "no Ed25519 key")]:
        with pytest.raises(kerf.Error, match=message):
            kerf.seal(classifier, key=key)
    assert not list(classifier.parent.glob("*.sha256*"))
    kerf.seal(classifier)
    with pytest.raises(kerf.Error, match="the seal is not signed"):
        kerf.load(classifier, public_key=keys[1])


def test_no_key_is_ever_replaced(keys):
    before = [key.read_bytes() for key in keys]
    with pytest.raises(kerf.Error, match="exists already"):
        kerf.keygen(keys[0], secret=True)
    with pytest.raises(kerf.Error, match="exists already"):
        kerf.keygen(keys[0])
    assert [key.read_bytes() for key in keys] == before
    keys[0].unlink()
    with pytest.raises(kerf.Error, match="exists already"):
        kerf.keygen(keys[0])
    assert [file.name for file in keys[0].parent.iterdir()] == [keys[1].name]


def test_comparing_and_describing_check_the_digest_too(cli, classifier):
    wrong, right = "0" * 64, kerf.seal(classifier)
    assert right in cli("compare", classifier, classifier, "--sha256", wrong, status=1)
    cli("compare", classifier, classifier, "--sha256", right, "--random")
    options = kerf.SessionOptions(sha256=wrong)
    with pytest.raises(kerf.Error, match=right):
        kerf.compare(classifier, classifier, options=options)
    with pytest.raises(kerf.Error, match=right):
        kerf.info(classifier, options=options)
    with pytest.raises(kerf.Error, match="give the model's path"):
        kerf.info(kerf.load(classifier), options=options)


def test_verify_calls_the_public_key_as_sessions_do(cli, classifier, tmp_path):
    public = kerf.keygen(tmp_path / "key.pem")
    kerf.seal(classifier, key=tmp_path / "key.pem")
    assert "signature is valid" in cli("verify", classifier, "--public-key", public)
    assert kerf.verify(classifier, public_key=public)["signed"]
    with pytest.raises(kerf.Error, match="either"):
        kerf.verify(classifier, public_key=public, key=public)
