#include "handles.h"
#include "options.h"

using namespace kerf;
using namespace kerf::c;

KerfModel::KerfModel(const Pipeline& opened)
    : pipeline(opened),
      inputs(opened.inputs()),
      outputs(opened.outputs()),
      info(opened.stages().at(0).info()) {}

namespace {

const KerfModel& model_of(const KerfModel* model) { return required(model, "the model"); }

std::string property_of(const ModelInfo& info, const std::string& name) {
  if (name == "producer_name") return info.producer_name;
  if (name == "producer_version") return info.producer_version;
  if (name == "graph_name") return info.graph_name;
  if (name == "domain") return info.domain;
  if (name == "description") return info.description;
  if (name == "version") return std::to_string(info.version);
  if (name == "ir_version") return std::to_string(info.ir_version);
  if (name == "opset") return info.opsets.contains("") ? std::to_string(info.opsets.at("")) : "";
  refuse("a model has no property " + in_quotes(name) + "; kerf/c_api.h lists them");
}

}  // namespace

KerfStatus kerf_model_open(const char* path, const KerfOption* options, size_t option_count,
                           KerfModel** model) {
  return give(model, [&] {
    OpenOptions opening;
    for (const Option& option : options_of(options, option_count)) {
      if (!take_trust(option, opening.trust, opening.checks_digests)) option.refuse_name("a model");
    }
    return new KerfModel(Pipeline::open(required_text(path, "the path"), opening));
  });
}

KerfStatus kerf_model_from_bytes(const void* bytes, size_t size, KerfModel** model) {
  return give(model, [&] {
    const auto given = required_array(static_cast<const char*>(bytes), size, "the array of bytes");
    return new KerfModel(Model::from_bytes({given.begin(), given.end()}));
  });
}

KerfStatus kerf_model_from_descriptor(int descriptor, uint64_t offset, uint64_t length,
                                      KerfModel** model) {
  return give(model,
              [&] { return new KerfModel(Model::from_descriptor(descriptor, offset, length)); });
}

void kerf_model_release(KerfModel* model) { delete model; }

KerfStatus kerf_model_input_count(const KerfModel* model, size_t* count) {
  return guard([&] { required(count, "the count") = model_of(model).inputs.size(); });
}

KerfStatus kerf_model_input(const KerfModel* model, size_t index, const KerfInfo** info) {
  return give(info, [&] { return lend(item_at(model_of(model).inputs, index, "inputs")); });
}

KerfStatus kerf_model_output_count(const KerfModel* model, size_t* count) {
  return guard([&] { required(count, "the count") = model_of(model).outputs.size(); });
}

KerfStatus kerf_model_output(const KerfModel* model, size_t index, const KerfInfo** info) {
  return give(info, [&] { return lend(item_at(model_of(model).outputs, index, "outputs")); });
}

KerfStatus kerf_model_property(const KerfModel* model, const char* name, KerfText* value) {
  return guard([&] {
    write_text(property_of(model_of(model).info, required_text(name, "the name")), value);
  });
}

KerfStatus kerf_model_metadata_count(const KerfModel* model, size_t* count) {
  return guard([&] { required(count, "the count") = model_of(model).info.metadata.size(); });
}

KerfStatus kerf_model_metadata(const KerfModel* model, size_t index, KerfText* key,
                               KerfText* value) {
  return guard([&] {
    const auto& metadata = model_of(model).info.metadata;
    require_index(index, metadata.size(), "entries");
    const auto entry = std::next(metadata.begin(), static_cast<ptrdiff_t>(index));
    // One call tells both lengths, even if the key does not fit.
    required(value, "the value").length = entry->second.size();
    write_text(entry->first, key);
    write_text(entry->second, value);
  });
}

KerfStatus kerf_model_stage_count(const KerfModel* model, size_t* count) {
  return guard([&] { required(count, "the count") = model_of(model).pipeline.stages().size(); });
}

KerfStatus kerf_model_stage(const KerfModel* model, size_t index, KerfModel** stage) {
  return give(stage, [&] {
    const std::vector<Model> stages = model_of(model).pipeline.stages();
    return new KerfModel(item_at(stages, index, "stages"));
  });
}
