"""What keeps the library small and portable. `./dev package --check` makes the small builds."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from list_operators import operators_of

ROOT = Path(__file__).resolve().parents[2]
ENTRIES = re.findall(
    r"^FAMILY\((\w+),([^,]*),", (ROOT / "src/ops/families.inc").read_text(), re.MULTILINE
)
OPERATORS = {family: re.findall(r"[\w.]+", names) for family, names in ENTRIES}
FAMILY_OF = {name: family for family, names in OPERATORS.items() for name in names}
# What rewrites make only of certain operators, with one of those.
MADE_OF = {
    "Gemm": "MatMul",
    "LayerNormalization": "ReduceMean",
    "LogSoftmax": "ReduceSum",
    "Mish": "Softplus",
    "Pad": "Pad",
    "RMSNormalization": "ReduceMean",
    "Softmax": "ReduceSum",
}


@pytest.fixture
def select(tmp_path):
    """The families that CMake builds for these lines of a list."""

    def families(*lines: str) -> set[str]:
        (tmp_path / "list.txt").write_text("\n".join(lines))
        (tmp_path / "select.cmake").write_text(
            f"""cmake_minimum_required(VERSION 3.24)
            set(PROJECT_SOURCE_DIR "{ROOT}")
            include("{ROOT}/cmake/Operators.cmake")
            kerf_select_families("{tmp_path}/list.txt" families)
            message("${{families}}")"""
        )
        command = ["cmake", "-P", tmp_path / "select.cmake"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise ValueError(" ".join(done.stderr.split()))
        return set(done.stderr.strip().split(";"))

    return families


def operators_named_in(text: str) -> set[str]:
    return set(re.findall(r'"(\w+)"', text)) & FAMILY_OF.keys()


def test_the_library_exports_only_its_public_api():
    library = Path(shutil.which("kerf")).parent / "src/libkerf.so"
    command = ["nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library]
    symbols = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    headers = "".join(path.read_text() for path in ROOT.glob("include/kerf/*.h"))
    public = {*re.findall(r"class KERF_API (\w+)", headers)}
    public |= {*re.findall(r"^KERF_API [^(;]*?(\w+)\(", headers, re.MULTILINE)}
    prefix = r"(?:(?:typeinfo|typeinfo name|vtable) for )?kerf::"
    exported = {re.match(rf"(?:{prefix})?(\w+)", line)[1] for line in symbols.splitlines()}
    assert exported == public


def test_only_the_base_layer_calls_the_system():
    libraries = ("fmt/", "hwy/", "openssl/", "zlib.h")
    libraries += ("vulkan/", "xnnpack.h", "onnxruntime_c_api.h")
    strays = [
        (str(path.relative_to(ROOT)), header)
        for path in ROOT.glob("src/**/*")
        if path.suffix in (".cc", ".h") and path.parent.name != "base"
        for header in re.findall(r"#include <(.*\.h)>", path.read_text())
        if not header.startswith(libraries)
    ]
    assert strays == []


def test_a_list_selects_its_families_and_few_others(select):
    assert select("# A comment.", "", "Conv ", "ai.onnx.ml.Scaler") - select() == {
        "convolution",
        "features",
    }
    assert "microsoft_attention" not in select("Attention")


def test_an_unknown_operator_in_the_list_is_named(select):
    with pytest.raises(ValueError, match="lists 'Convv', which Kerf does not have"):
        select("Convv")


def test_a_composite_brings_its_parts(select):
    sources = [path.read_text() for path in ROOT.glob("src/ops/*/*.cc")]
    composites = [text for text in sources if "add_composite" in text]
    assert composites
    for text in composites:
        (family,) = re.findall(r"^void register_(\w+)", text, re.MULTILINE)
        parts = {FAMILY_OF[name] for name in operators_named_in(text)}
        assert parts <= select(OPERATORS[family][0]), family


def test_a_build_has_what_the_rewrites_add(select):
    files = [*ROOT.glob("src/passes/*.cc"), *ROOT.glob("src/providers/**/*.cc")]
    assignments = re.findall(r"\.op_type = [^,}]*", "".join(path.read_text() for path in files))
    added = operators_named_in("".join(assignments))
    assert added > MADE_OF.keys()
    for name in added:
        assert FAMILY_OF[name] in select(MADE_OF.get(name, "")), name


def test_operators_are_listed_from_subgraphs_and_functions():
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17, "own": 1, "com.microsoft": 1]>
        graph (bool c, float[2] x) => (float[2] y) {
            y = If(c) <then_branch = a () => (float[2] t) { t = own.Twice(x) },
                       else_branch = b () => (float[2] e) { e = com.microsoft.Gelu(x) }>
        }
        <domain: "own", opset_import: ["": 17]> Twice (x) => (y) { y = Add(x, x) }"""
    )
    assert operators_of(model) == {"Add", "If", "com.microsoft.Gelu"}


def test_listing_refuses_what_is_no_model():
    command = [sys.executable, ROOT / "scripts/list_operators.py", ROOT / "LICENSE"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "name ONNX files" in done.stderr
