"""Tables fit the terminal, and nothing in a model can steer it, or a notebook."""

import copy
import subprocess
import unicodedata
from html.parser import HTMLParser

import onnx
import pytest
from onnx import helper

import kerf
from graphs import Graph
from terminals import printed_on_terminal

LONG_NAMES = ["/编码器/第一层/注意力/查询/矩阵乘法" * 4 + "_输出", "e\u0301" * 30 + "/x" * 40, "短"]
STEERING = "\x1b[2J\x07\r\x7f\x9b\u202e\u2066\u200f\u061c\u2028"
MARKUP = '</pre></td><img src=x onerror="alert(1)">'


def on_terminal(columns, *arguments, **variables):
    """The lines that the program prints on a terminal of this width."""
    return printed_on_terminal(arguments, columns, **variables).splitlines()


def width(text):
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)


def named_model(names, seed=0, op_type="MatMul"):
    g = Graph(seed=seed)
    x = g.input(g.floats(1, 4), name=names[0] + "入")
    for name in names:
        x = getattr(g, op_type)(x, g.floats(4, 4), name=name)
        g.nodes[-1].input[1] = g.weights[-1].name = name + "权重"
    model = g.model(x)
    helper.set_model_props(model, dict.fromkeys(names, "说明 " * 200))
    return model


@pytest.fixture
def long_named(tmp_path):
    paths = tmp_path / "a.onnx", tmp_path / "b.onnx"
    onnx.save(named_model(LONG_NAMES), paths[0])
    onnx.save(named_model(LONG_NAMES[::-1], seed=1, op_type="Gemm"), paths[1])
    return paths


@pytest.mark.parametrize("columns", [60, 79, 80, 101, 120, 160])
def test_tables_fit_the_terminal(long_named, columns):
    for arguments in ("info", long_named[0], "--nodes", "--weights"), ("diff", *long_named):
        widest = max(map(width, on_terminal(columns, *arguments)))
        assert columns - 2 <= widest <= columns


def test_the_variable_columns_counts_on_a_terminal_only(cli, long_named, monkeypatch):
    assert max(map(width, on_terminal(200, "info", long_named[0], COLUMNS="70"))) <= 70
    monkeypatch.setenv("COLUMNS", "70")
    printed = cli("info", long_named[0], "--nodes", "--weights")
    assert all(f"{name}权重  " in printed for name in LONG_NAMES)
    assert ("说明 " * 200).strip() in printed
    assert "..." not in printed


def test_columns_line_up_whatever_the_script(cli, long_named):
    arguments = "info", long_named[0], "--weights"
    for lines in cli(*arguments).splitlines(), on_terminal(121, *arguments):
        heading, *rows = lines[-4:]
        starts = {width(row[: row.index("float32")]) for row in rows}
        assert starts == {heading.index("Type")}
        assert {width(row) for row in rows} == {len(heading)}


def test_a_long_diff_is_shortened_on_a_terminal_only(cli, tmp_path):
    paths = tmp_path / "a.onnx", tmp_path / "b.onnx"
    for seed, path in enumerate(paths):
        onnx.save(named_model([f"layer{i}" for i in range(25)], seed), path)
    assert "  and 5 more, which --all lists" in on_terminal(100, "diff", *paths)
    for printed in "\n".join(on_terminal(100, "diff", *paths, "--all")), cli("diff", *paths):
        assert printed.count("16 of 16 changed") == 25


def hostile_model(text, has_custom_node):
    """It has the text in every place that takes one."""
    g = Graph()
    x = g.input(g.floats(1, 4), [text, 4], name=f"in{text}")
    x = g.MatMul(x, g.floats(4, 4), name=f"a{text}")
    g.nodes[-1].input[1] = g.weights[-1].name = f"w{text}"
    if has_custom_node:
        x = getattr(g, f"Op{text}")(x, name=f"b{text}", domain=text, **{text: text, "all": [text]})
    model = g.model(g.Relu(g.Neg(x, name=f"c{text}"), name=f"out{text}"))
    model.producer_name = model.producer_version = model.doc_string = model.graph.name = text
    helper.set_model_props(model, {text: text})
    return model


@pytest.mark.parametrize("has_custom_node", [False, True])
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_no_command_lets_a_model_steer_the_terminal(classifier, tmp_path, has_custom_node, form):
    path, out = tmp_path / "model.onnx", tmp_path / "out.onnx"
    encoded = hostile_model(STEERING + "@@@", has_custom_node).SerializeToString()
    path.write_bytes(encoded.replace(b"@@@", b"\x9b\xff\xe4"))
    commands = [
        ["info", path, "--nodes", "--weights"],
        ["info", path, "--weights", "absent"],
        ["diff", path, classifier],
        ["diff", classifier, path],
        ["check", path],
        ["run", path],
        ["run", path, "--random"],
        ["bench", path, "--runs", "1"],
        ["compare", path, path],
        ["compare", path, classifier],
        ["split", path, "--parts", "2", "-o", tmp_path / "stages"],
        ["optimize", path, "-o", out],
        ["quantize", path, "--dynamic", "--keep-worst", "1", "-o", out],
        ["convert", path, "--fp16", "-o", out],
        ["convert", path, "--opset", "9", "-o", out],
    ]
    escapes = 0
    for command in commands:
        done = subprocess.run(["kerf", *command, *form], capture_output=True)
        assert done.returncode in (0, 1), command
        printed = (done.stdout + done.stderr).decode()
        assert printed.replace("\n", "").isprintable(), command
        escapes += "\\x1b[2J" in printed or "\\u001b[2J" in printed
    assert escapes >= 10


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_python():
    proto = hostile_model(MARKUP + STEERING, has_custom_node=True)
    other = copy.deepcopy(proto)
    other.graph.node[1].op_type = "Other"
    model = kerf.load(proto)
    shown = [
        model,
        model.weights,
        kerf.info(model, nodes=True, weights=True),
        kerf.diff(model, other),
    ]
    for thing in shown:
        page = Page(thing._repr_html_())
        assert page.tags <= {"pre", "table", "tr", "th", "td"}
        assert MARKUP in page.text
        assert (page.text + repr(thing)).replace("\n", "").isprintable()
