#include "cut_arguments.h"

#include <algorithm>

namespace kerf::cli {
namespace {

bool names_node_or_result(const Model& model, const std::string& name) {
  return std::ranges::any_of(model.nodes(), [&](const NodeInfo& node) {
    return node.name == name || std::ranges::count(node.outputs, name) > 0;
  });
}

bool names_input(const Model& model, const std::string& name) {
  return std::ranges::count(model.inputs(), name, &TensorInfo::name) > 0;
}

}  // namespace

std::vector<std::string> names_in(const std::vector<std::string>& lists, const Model& model) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    if (list.find(',') != std::string::npos &&
        (names_input(model, list) || names_node_or_result(model, list))) {
      names.push_back(list);
    } else {
      std::ranges::move(split_lists({list}), std::back_inserter(names));
    }
  }
  return names;
}

void OutputShapeArguments::declare(Arguments& arguments) {
  arguments.texts("--output-shape", "NAME=[TYPE:]1x64x8x8", shapes_,
                  "The shape of a node's result, where it cannot be inferred");
}

std::vector<TensorInfo> OutputShapeArguments::resolve(const Model& model,
                                                      SampleOptions& samples) const {
  std::vector<TensorInfo> infos;
  for (const std::string& text : shapes_) infos.push_back(parse_output_shape(text));
  std::erase_if(samples.shapes, [&](const auto& entry) {
    const auto& [name, shape] = entry;
    if (names_input(model, name) || !names_node_or_result(model, name)) return false;
    infos.push_back(parse_output_shape(name + "=" + format_shape(shape)));
    return true;
  });
  return infos;
}

}  // namespace kerf::cli
