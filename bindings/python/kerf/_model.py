"""Models, and the stages that they are cut into."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from kerf import _core
from kerf._display import format_type, html_table
from kerf._error import Error
from kerf._paths import Key, PathLike, is_path, to_key, to_path, to_trust
from kerf._weights import Weights

if TYPE_CHECKING:
    import onnx

_MOST_PICKLED_BYTES = 1 << 30
_NO_DEMANDS = to_trust(None, None, None)


class _Proto(Protocol):
    def SerializeToString(self) -> bytes: ...  # noqa: N802


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as ONNX Runtime describes one.

    `type` is such as "tensor(float)", and `dtype` such as "float32". An open axis of `shape` is its
    name or None, and `shape` itself is None if the model does not give the rank.
    """

    name: str
    type: str
    shape: list[int | str | None] | None
    dtype: str


def _type_text(info: _core.TensorInfo) -> str:
    parts = [_type_text(part) for part in info.parts]
    if info.dtype == "map" and parts:
        parts[0] = info.parts[0].onnx_type
    kind = {"sequence": "seq", "map": "map"}.get(info.dtype)
    text = f"{kind}({','.join(parts)})" if kind else f"tensor({info.onnx_type})"
    return f"optional({text})" if info.is_optional else text


def to_node_args(infos: list[_core.TensorInfo]) -> list[NodeArg]:
    return [NodeArg(info.name, _type_text(info), info.shape, info.dtype) for info in infos]


@dataclass(frozen=True)
class Node:
    """A node of the main graph, with the names of its tensors."""

    name: str
    op_type: str
    domain: str
    inputs: list[str]
    outputs: list[str]


class Model:
    """An ONNX model, as `kerf.load` returns it. Its weights stay in the file until used."""

    def __init__(self, handle: _core.Model) -> None:
        self._handle = handle

    @property
    def inputs(self) -> list[NodeArg]:
        """The inputs that a run must be given."""
        return to_node_args(self._handle.inputs())

    @property
    def outputs(self) -> list[NodeArg]:
        """With their names, types and shapes."""
        return to_node_args(self._handle.outputs())

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes of the main graph, in an order in which they can run."""
        nodes = self._handle.nodes()
        return tuple(Node(n.name, n.op_type, n.domain, n.inputs, n.outputs) for n in nodes)

    @cached_property
    def initializers(self) -> Weights:
        """The initializers of the main graph, as read-only views on the file."""
        return Weights(self._handle, initializers_only=True)

    @cached_property
    def weights(self) -> Weights:
        """Those, and the tensors of Constant nodes, other attributes, subgraphs and functions."""
        return Weights(self._handle)

    @property
    def metadata(self) -> dict[str, str]:
        """A copy of its keys and values."""
        return self._handle.info().metadata

    @property
    def ir_version(self) -> int:
        """The version of ONNX's file format."""
        return self._handle.info().ir_version

    @property
    def opsets(self) -> dict[str, int]:
        """The imported version of each domain. The default domain is the empty string."""
        return self._handle.info().opsets

    def check(self) -> list[str]:
        """Raises an Error that lists all the model's faults, or else returns the warnings."""
        report = json.loads(_core.check(_core.Pipeline(self._handle)))
        if report["errors"]:
            raise Error("\n".join(["the model is not valid:", *report["errors"]]), "invalid_model")
        return list(report["warnings"])

    def save(
        self,
        path: PathLike,
        metadata: Mapping[str, str] | None = None,
        seal: bool = False,
        *,
        key: Key | None = None,
    ) -> str | None:
        """Writes the model, and its external weights into `<path>.data`.

        `metadata` is added in the file. With `seal`, or a private `key` to sign with, this also
        writes `<path>.sha256`, and returns the digest that `load` and sessions take.
        """
        entries = {} if metadata is None else metadata
        if not isinstance(entries, Mapping) or not all(
            isinstance(text, str) for entry in entries.items() for text in entry
        ):
            raise Error(f"the metadata is {metadata!r}; give a dict of strings")
        return _core.save(self._handle, to_path(path), dict(entries), bool(seal), to_key(key))

    def to_bytes(self) -> bytes:
        """The model as one ONNX file, with its weights inside."""
        return self._handle.to_bytes()

    def to_proto(self) -> "onnx.ModelProto":
        """The model with all its weights inside. This needs the onnx package."""
        try:
            import onnx
        except ImportError:
            message = "to_proto needs the onnx package; run `pip install onnx`"
            raise Error(message, "unsupported") from None
        return onnx.load_model_from_string(self.to_bytes())

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has all the weights, so it needs no file."""
        cached = {k for k, v in vars(Model).items() if isinstance(v, cached_property)}
        state = {k: v for k, v in vars(self).items() if k not in cached}
        return state | {"_handle": self.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _handle=_core.Model.from_bytes(state["_handle"]))

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{arg.name} {format_type(arg.dtype, arg.shape)}" for arg in args)
            for args in (self.inputs, self.outputs)
        )
        size = f"{len(self.nodes)} nodes and {self.weights.parameters:,} parameters"
        return _core.printable(f"<kerf.Model of {size}, from ({inputs}) to ({outputs})>")

    def _repr_html_(self) -> str:
        opsets = [f"{domain or 'opset'} {version}" for domain, version in self.opsets.items()]
        overview = [
            ("Format", ", ".join([f"IR {self.ir_version}", *opsets])),
            ("Producer", self._handle.info().producer_name),
            ("Nodes", len(self.nodes)),
            ("Parameters", f"{self.weights.parameters:,}"),
        ]
        operators = Counter(node.op_type for node in self.nodes).most_common()
        tables = [html_table(["kerf.Model", ""], overview)]
        for title, args in ("Input", self.inputs), ("Output", self.outputs):
            rows = [(arg.name, format_type(arg.dtype, arg.shape)) for arg in args]
            tables.append(html_table([title, "Type"], rows))
        tables.append(html_table(["Operator", "Nodes"], operators))
        tables.append(html_table(["Metadata", ""], list(self.metadata.items())))
        return "".join(tables)


class ReportedModel(Model):
    """A model like any other, with the report of how it came about."""

    def __init__(self, handle: _core.Model, report: dict[str, Any]) -> None:
        super().__init__(handle)
        self.report = report
        """What the command of the same name prints with `--json`."""


_Reported = TypeVar("_Reported", bound=ReportedModel)


def delivered(
    kind: type[_Reported], result: tuple[_core.Model, str], output: PathLike | None
) -> _Reported:
    """The library's model with its report in JSON, saved if there is an `output`."""
    model = kind(result[0], json.loads(result[1]))
    if output is not None:
        model.save(output)
    return model


class Stages(list[Model]):
    """The stages of a split, in order. An InferenceSession runs them as one model."""

    def __init__(self, pipeline: _core.Pipeline, report: dict[str, Any]) -> None:
        super().__init__(Model(stage) for stage in pipeline.stages())
        self._pipeline = pipeline
        self._saved: Path | None = None
        self.report = report
        """What `kerf split --json` prints."""

    def save(self, folder: PathLike, prefix: str = "") -> Path:
        """Writes the stages and their pipeline file, and returns the path of that."""
        path = Path(self._pipeline.save(to_path(folder), prefix))
        self._saved = path.absolute()
        return path

    def __reduce__(self) -> tuple[Any, ...]:
        """Large stages that have been saved are pickled as their path."""
        weight_bytes = sum(stage["weight_bytes"] for stage in self.report["stages"])
        if self._saved and weight_bytes > _MOST_PICKLED_BYTES:
            return _open_stages, (self._saved, self.report)
        stages = [Model(stage) for stage in self._pipeline.stages()]
        inputs = [info.name for info in self._pipeline.inputs()]
        outputs = [info.name for info in self._pipeline.outputs()]
        return _chain_stages, (stages, inputs, outputs, self.report)


def _open_stages(path: Path, report: dict[str, Any]) -> Stages:
    stages = Stages(open_pipeline(path), report)
    stages._saved = path
    return stages


def _chain_stages(
    stages: list[Model], inputs: list[str], outputs: list[str], report: dict[str, Any]
) -> Stages:
    return Stages(_core.chain([stage._handle for stage in stages], inputs, outputs), report)


ModelSource: TypeAlias = PathLike | bytes | bytearray | memoryview | Model | _Proto
PipelineSource: TypeAlias = ModelSource | Stages


def load(
    source: ModelSource,
    target_opset: int | None = None,
    *,
    sha256: str | None = None,
    public_key: Key | None = None,
    key: Key | None = None,
) -> Model:
    """Opens a model from a path, from bytes or from an onnx.ModelProto. A file is mapped.

    With `target_opset` it is converted as by `kerf.convert`, but not run. Its files must have
    the digest `sha256`, and a seal that `public_key` has signed, if these are given. `key` opens an
    encrypted model, and defaults to the variable KERF_KEY.
    """
    handle = open_model(source, trust_for(source, sha256, public_key, key))
    if target_opset is None:
        return Model(handle)
    if not hasattr(target_opset, "__index__") or abs(target_opset) >= 2**63:
        raise Error(f"{target_opset!r} is no opset; give a number such as 13")
    return Model(handle.with_opset(int(target_opset)))


def trust_for(
    source: PipelineSource, sha256: str | None, public_key: Key | None, key: Key | None
) -> _core.Trust:
    if not is_path(source) and any(given is not None for given in (sha256, public_key, key)):
        raise Error("a digest or a key applies only as files are opened; give the model's path")
    return to_trust(sha256, public_key, key)


def open_model(source: ModelSource, trust: _core.Trust = _NO_DEMANDS) -> _core.Model:
    if isinstance(source, Model):
        return source._handle
    if is_path(source):
        return _core.load(to_path(source), trust)
    if isinstance(source, bytes | bytearray | memoryview):
        return _core.Model.from_bytes(bytes(source))
    if hasattr(source, "SerializeToString"):
        return _core.Model.from_bytes(source.SerializeToString())
    kind = type(source).__name__
    raise Error(f"a {kind} is no model; give a path, bytes, a kerf.Model or an onnx.ModelProto")


def open_pipeline(source: PipelineSource, trust: _core.Trust = _NO_DEMANDS) -> _core.Pipeline:
    if isinstance(source, Stages):
        return source._pipeline
    if is_path(source):
        return _core.Pipeline.open(to_path(source), trust)
    return _core.Pipeline(open_model(source))


def path_or_pipeline(source: PipelineSource) -> str | _core.Pipeline:
    """For the library's functions that do more if they open the files themselves."""
    return to_path(source) if is_path(source) else open_pipeline(source)
