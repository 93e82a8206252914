// kerf._core: the C++ API with its arguments converted. The package around it gives it the form
// that Python's users expect.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "kerf/kerf.h"
#include "parts.h"
#include "text_caster.h"
#include "without_gil.h"

namespace kerf {
namespace {

namespace nb = nanobind;

using python::WithoutGil;
using ByteArray = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (python::raise_interruption()) return;
    const nb::object type = nb::module_::import_("kerf._error").attr("Error");
    PyErr_SetObject(type.ptr(),
                    type(std::string(error.what()), std::string(to_string(error.code()))).ptr());
  }
}

Tensor borrow_array(const std::string& type_name, Shape shape, const ByteArray& bytes) {
  Tensor tensor = Tensor::borrow(element_type_named(type_name), std::move(shape), bytes.data(),
                                 std::make_shared<ByteArray>(bytes));
  if (tensor.byte_size() != bytes.size())
    throw Error(ErrorCode::InvalidInput, "an array's size does not suit its type");
  return tensor;
}

/// A NumPy array of the tensor's bytes, which keeps the tensor alive.
nb::object bytes_of(nb::handle self) {
  auto& tensor = nb::cast<Tensor&>(self);
  if (tensor.is_writable())
    return nb::ndarray<nb::numpy, uint8_t>(tensor.mutable_data(), {tensor.byte_size()}, self)
        .cast();
  return nb::ndarray<nb::numpy, const uint8_t>(tensor.data(), {tensor.byte_size()}, self).cast();
}

template <typename Copy, typename Item, std::span<const Item> (Tensor::*kView)() const>
std::vector<Copy> copied(const Tensor& tensor) {
  const std::span<const Item> items = (tensor.*kView)();
  return std::vector<Copy>(items.begin(), items.end());
}

nb::object shape_of(const TensorInfo& info) {
  if (!info.shape) return nb::none();
  nb::list sizes;
  for (const Dimension& dimension : *info.shape) {
    sizes.append(dimension.size || dimension.name.empty() ? nb::cast(dimension.size)
                                                          : nb::cast(dimension.name));
  }
  return sizes;
}

using Sizes = std::vector<std::optional<std::variant<int64_t, std::string>>>;

void construct_info(TensorInfo* self, const std::string& type_name,
                    const std::optional<Sizes>& sizes) {
  TensorInfo& info =
      *new (self) TensorInfo{.name = "", .type = element_type_named(type_name), .shape = {}};
  if (!sizes) return;
  std::vector<Dimension>& shape = info.shape.emplace(sizes->size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto& size = (*sizes)[axis];
    if (size && size->index() == 0) shape[axis].size = std::get<int64_t>(*size);
    if (size && size->index() == 1) shape[axis].name = std::get<std::string>(*size);
  }
}

/// A function that calls one of kerf._custom's, from any thread.
template <typename Item>
auto python_callback(const char* function, size_t key) {
  return [=](const std::vector<Item>& inputs, const AttributeMap& attributes) {
    const nb::gil_scoped_acquire gil;
    try {
      return nb::cast<std::vector<Item>>(
          nb::module_::import_("kerf._custom").attr(function)(key, inputs, attributes));
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();  // It is raised again.
      throw Error(ErrorCode::InvalidInput, nb::repr(error.value()).c_str());
    }
  };
}

void bind_values(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_static("borrow", borrow_array)
      .def_static("of_array", python::view_array)
      .def_static("of_strings", Tensor::of_strings)
      .def_static("sequence", Tensor::sequence)
      .def_static("map", Tensor::map)
      .def_static("none", Tensor::none)
      .def("strings", copied<std::string, std::string_view, &Tensor::values<std::string_view>>)
      .def("items", copied<Tensor, Tensor, &Tensor::items>)
      .def_prop_ro("dtype",
                   [](const Tensor& tensor) { return std::string(to_string(tensor.type())); })
      .def_prop_ro("shape", &Tensor::shape)
      .def("array", python::view_tensor)
      .def("score_dicts", python::to_score_dicts)
      .def("bytes", bytes_of);
  nb::class_<TensorInfo>(module, "TensorInfo")
      .def("__init__", construct_info, nb::arg(), nb::arg().none())
      .def_ro("name", &TensorInfo::name)
      .def_ro("parts", &TensorInfo::parts)
      .def_ro("is_optional", &TensorInfo::is_optional)
      .def_prop_ro("dtype",
                   [](const TensorInfo& info) { return std::string(to_string(info.type)); })
      .def_prop_ro("onnx_type",
                   [](const TensorInfo& info) { return std::string(onnx_name(info.type)); })
      .def_prop_ro("shape", shape_of);
  nb::class_<NodeInfo>(module, "NodeInfo")
      .def_ro("name", &NodeInfo::name)
      .def_ro("op_type", &NodeInfo::op_type)
      .def_ro("domain", &NodeInfo::domain)
      .def_ro("inputs", &NodeInfo::inputs)
      .def_ro("outputs", &NodeInfo::outputs);
  nb::class_<ModelInfo>(module, "ModelInfo")
      .def_ro("ir_version", &ModelInfo::ir_version)
      .def_ro("opsets", &ModelInfo::opsets)
      .def_ro("producer_name", &ModelInfo::producer_name)
      .def_ro("domain", &ModelInfo::domain)
      .def_ro("version", &ModelInfo::version)
      .def_ro("description", &ModelInfo::description)
      .def_ro("graph_name", &ModelInfo::graph_name)
      .def_ro("metadata", &ModelInfo::metadata);
}

void bind_options(nb::module_& module) {
  nb::enum_<OptimizationLevel>(module, "OptimizationLevel")
      .value("NONE", OptimizationLevel::None)
      .value("BASIC", OptimizationLevel::Basic)
      .value("ALL", OptimizationLevel::All);
  nb::enum_<Precision>(module, "Precision")
      .value("FP32", Precision::Float32)
      .value("BF16", Precision::BFloat16);
  module.def("parse_precision", [](const std::string& name) { return parse_precision(name); });
  nb::class_<SessionOptions>(module, "SessionOptions")
      .def(nb::init<int, OptimizationLevel, std::vector<std::string>, int, size_t, std::string,
                    bool, std::string, std::string, std::string, bool, bool, Trust, Precision,
                    std::map<std::string, std::map<std::string, std::string>>, bool>());
  nb::class_<Cancellation>(module, "Cancellation")
      .def(nb::init<>())
      .def("cancel", &Cancellation::cancel)
      .def("reset", &Cancellation::reset)
      .def("is_cancelled", &Cancellation::is_cancelled);
  nb::class_<SampleOptions>(module, "SampleOptions")
      .def(nb::init<TensorMap, std::map<std::string, Shape>, std::map<std::string, int64_t>,
                    uint64_t>());
}

std::vector<Tensor> run_session(const Session& session, const TensorMap& inputs,
                                const std::vector<std::string>& outputs,
                                const Cancellation* cancellation, std::optional<double> seconds) {
  if (!cancellation && !seconds) return session.run(inputs, outputs);
  StopOptions stop;
  if (cancellation) stop.cancellation = *cancellation;
  if (seconds) stop.time_limit = std::chrono::duration<double>(*seconds);
  return session.run(inputs, outputs, stop);
}

void bind_models(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("with_opset", &Model::with_opset, WithoutGil())
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes) { return Model::from_bytes({bytes.c_str(), bytes.size()}); })
      .def("info", &Model::info)
      .def("inputs", &Model::inputs)
      .def("outputs", &Model::outputs)
      .def("nodes", &Model::nodes)
      .def("initializers", &Model::initializers)
      .def("to_bytes", [](const Model& model) {
        const std::string bytes = model.to_bytes();
        return nb::bytes(bytes.data(), bytes.size());
      });
  nb::class_<Pipeline>(module, "Pipeline")
      .def(nb::init<const Model&>())
      .def_static(
          "open",
          [](const std::string& path, const Trust& trust) {
            return Pipeline::open(path, {.trust = trust});
          },
          WithoutGil())
      .def("stages", &Pipeline::stages)
      .def("inputs", &Pipeline::inputs)
      .def("outputs", &Pipeline::outputs)
      .def(
          "save",
          [](const Pipeline& pipeline, const std::string& folder, const std::string& prefix) {
            return pipeline.save(folder, prefix).string();
          },
          WithoutGil());
  nb::class_<Session>(module, "Session")
      .def(nb::init<const Pipeline&, const SessionOptions&>(), WithoutGil())
      .def(nb::init<const std::string&, const SessionOptions&>(), WithoutGil())
      .def("model", &Session::model)
      .def(
          "end_profiling", [](const Session& session) { return session.end_profiling().string(); },
          WithoutGil())
      .def("providers", &Session::providers)
      .def("warnings", &Session::warnings)
      .def("run", run_session, nb::arg(), nb::arg(), nb::arg().none() = nb::none(),
           nb::arg().none() = nb::none(), WithoutGil());
}

template <typename Source>
std::string benchmark_json(const Source& source, const SessionOptions& session,
                           const SampleOptions& samples, std::optional<int> runs, double seconds,
                           bool streams) {
  return to_json(benchmark(source, {.session = session,
                                    .samples = samples,
                                    .runs = runs,
                                    .seconds = seconds,
                                    .streams = streams}));
}

void bind_commands(nb::module_& module) {
  module.def("version", [] { return std::string(version()); });
  module.def("available_providers", available_providers);
  module.def("supported_operators", supported_operators);
  module.def("register_operator",
             [](const std::string& domain, const std::string& name, size_t key) {
               register_operator({domain, name, python_callback<TensorInfo>("call_rule", key),
                                  python_callback<Tensor>("call_kernel", key)});
             });
  module.def("check", [](const Pipeline& model) { return to_json(check(model)); }, WithoutGil());
  module.def("check", [](const std::string& path) { return to_json(check(path)); }, WithoutGil());
  module.def("parse_shape", [](const std::string& text) { return parse_shape(text); });
  module.def("parse_size", [](const std::string& text) { return parse_size(text); });
  module.def("sample_inputs", sample_inputs, WithoutGil());
  module.def("benchmark", benchmark_json<Pipeline>, WithoutGil());
  module.def("benchmark", benchmark_json<std::string>, WithoutGil());
}

}  // namespace
}  // namespace kerf

NB_MODULE(_core, module) {
  nanobind::register_exception_translator(kerf::translate_error);
  kerf::python::find_main_thread();
  kerf::bind_values(module);
  kerf::bind_options(module);
  kerf::bind_models(module);
  kerf::bind_commands(module);
  kerf::python::bind_stream(module);
  kerf::python::bind_inspection(module);
  kerf::python::bind_transforms(module);
  kerf::python::bind_integrity(module);
  kerf::python::bind_split(module);
  kerf::python::bind_view(module);
  kerf::python::bind_convert(module);
  kerf::python::bind_quantize(module);
  kerf::python::bind_editor(module);
}
