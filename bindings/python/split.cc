#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "kerf/split.h"
#include "parts.h"
#include "text_caster.h"
#include "without_gil.h"

namespace kerf::python {
namespace {

namespace nb = nanobind;

using Names = std::vector<std::string>;
using NamedShapes = std::vector<std::pair<std::string, TensorInfo>>;

std::vector<TensorInfo> with_names(const NamedShapes& shapes) {
  std::vector<TensorInfo> infos;
  for (const auto& [name, info] : shapes) infos.emplace_back(info).name = name;
  return infos;
}

std::pair<Model, std::string> with_json(const ModelResult& result) {
  return {result.model, to_json(result.report)};
}

Split split_with(const Model& model, SplitOptions options, const std::string& balance,
                 const NamedShapes& output_shapes, const VerifyOptions& verify) {
  options.balance = parse_balance(balance);
  options.output_shapes = with_names(output_shapes);
  options.verify = verify.enabled;
  options.tolerance = verify.tolerance;
  options.samples = verify.samples;
  options.threads = verify.threads;
  return split(model, options);
}

}  // namespace

void bind_split(nb::module_& module) {
  nb::class_<SplitOptions>(module, "SplitOptions")
      .def(nb::init<>())
      .def_rw("parts", &SplitOptions::parts, nb::arg().none())
      .def_rw("at", &SplitOptions::at)
      .def_rw("by_op", &SplitOptions::by_op)
      .def_rw("supported_ops", &SplitOptions::supported_ops)
      .def_rw("memory", &SplitOptions::memory)
      .def_rw("fp16", &SplitOptions::fp16)
      .def_rw("fp16_all", &SplitOptions::fp16_all)
      .def_rw("optimize", &SplitOptions::optimize)
      .def_rw("keeps_node_names", &SplitOptions::keeps_node_names)
      .def_rw("drops_first_stage", &SplitOptions::drops_first_stage)
      .def_rw("surveys", &SplitOptions::surveys);
  nb::class_<Split>(module, "Split")
      .def_ro("pipeline", &Split::pipeline)
      .def("json", [](const Split& result) { return to_json(result.report); })
      .def("text", [](const Split& result) { return to_text(result.report); });
  module.def("split", split_with, WithoutGil());
  module.def(
      "extract",
      [](const Model& model, const Names& from, const Names& to, const NamedShapes& output_shapes,
         const VerifyOptions& verify) {
        return with_json(extract(model, {from, to, with_names(output_shapes), verify}));
      },
      WithoutGil());
  module.def(
      "merge",
      [](const Pipeline& pipeline, const VerifyOptions& verify) {
        return with_json(merge(pipeline, verify));
      },
      WithoutGil());
  module.def("chain", chain);
  module.def("parse_output_shape",
             [](const std::string& text) { return parse_output_shape(text); });
}

}  // namespace kerf::python
