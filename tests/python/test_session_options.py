"""The options that bound a session's memory, as people spell them."""

import pytest

import kerf
from kerf._options import to_byte_count


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("64MB", 64 << 20), ("512MiB", 512 << 20), ("1.5g", 3 << 29), (" 2 Gi ", 2 << 30),
        (".5k", 512), ("1T", 1 << 40), ("4096", 4096), ("7 B", 7), ("0", 0),
        (None, 0), (5 << 30, 5 << 30), (64e6, 64_000_000),
    ],
)  # fmt: skip
def test_sizes(size, expected):
    assert to_byte_count("size", size) == expected


@pytest.mark.parametrize(
    "size",
    ["", "MB", "-1MB", "1.2.3", "64 megs", "1,5g", "nan", "0.5", "99999999T", -1, 0.5, True, [1]],
)
def test_a_bad_size_is_refused(classifier, size):
    with pytest.raises(kerf.Error, match=r"size|unit") as raised:
        kerf.InferenceSession(classifier, kerf.SessionOptions(memory_budget=size))
    assert raised.value.code == "invalid_argument"


def test_a_bad_size_is_wrong_usage(cli, classifier):
    assert "64MB" in cli("run", classifier, "--random", "--memory", "lots", status=2)
