#include <algorithm>

#include "allocator.h"
#include "session.h"
#include "slots.h"

/// It shares the elements of the values that are bound, so a run sees what they hold by then.
struct OrtIoBinding {
  struct Output {
    std::string name;
    OrtValue value;
    /// Otherwise each run gives it a new value.
    bool is_preallocated;
  };

  std::map<std::string, OrtValue> inputs;
  /// In the order in which they were first bound. A run changes them, though the ABI has it const.
  mutable std::vector<Output> outputs;
};

namespace kerf::drop_in {
namespace {

void bind_output(OrtIoBinding& binding, OrtIoBinding::Output output) {
  const auto bound = std::ranges::find(binding.outputs, output.name, &OrtIoBinding::Output::name);
  if (bound == binding.outputs.end()) {
    binding.outputs.push_back(std::move(output));
  } else {
    *bound = std::move(output);
  }
}

void run_binding(const OrtSession& session, const OrtRunOptions* options,
                 const OrtIoBinding& binding) {
  TensorMap feed;
  for (const auto& [name, value] : binding.inputs) feed[name] = tensor_of(value);
  std::vector<std::string> names;
  std::vector<OrtValue*> targets;
  for (OrtIoBinding::Output& output : binding.outputs) {
    names.push_back(output.name);
    targets.push_back(output.is_preallocated ? &output.value : nullptr);
  }
  std::vector<OrtValue> results = session.run(options, std::move(feed), names, targets);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!targets[i]) binding.outputs[i].value = {};
    write_into(binding.outputs[i].value, std::move(results[i]));
  }
}

/// The names follow one another, with nothing between them.
void list_output_names(const OrtIoBinding& binding, OrtAllocator& allocator, char*& text,
                       size_t*& lengths) {
  Delivery delivery(allocator);
  auto* sizes = delivery.allocate<size_t>(binding.outputs.size());
  std::string joined;
  for (size_t i = 0; i < binding.outputs.size(); ++i) {
    sizes[i] = binding.outputs[i].name.size();
    joined += binding.outputs[i].name;
  }
  text = binding.outputs.empty() ? nullptr : delivery.copy(joined);
  lengths = sizes;
  delivery.hand_over();
}

OrtValue** list_output_values(const OrtIoBinding& binding, OrtAllocator& allocator) {
  std::vector<std::unique_ptr<OrtValue>> values;
  for (const OrtIoBinding::Output& output : binding.outputs)
    values.push_back(std::make_unique<OrtValue>(output.value));
  Delivery delivery(allocator);
  auto** list = delivery.allocate<OrtValue*>(values.size());
  for (size_t i = 0; i < values.size(); ++i) list[i] = values[i].release();
  delivery.hand_over();
  return list;
}

}  // namespace

void add_io_bindings(OrtApi& api) {
  implement(api.CreateIoBinding, [](OrtSession& /*session*/) { return new OrtIoBinding; });
  release_with_delete(api.ReleaseIoBinding);

  implement(api.BindInput, [](OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
    binding.inputs[std::string(name)] = value;
  });
  implement(api.BindOutput,
            [](OrtIoBinding& binding, std::string_view name, const OrtValue& value) {
              bind_output(binding, {std::string(name), value, value.type != ElementType::None});
            });
  implement(api.BindOutputToDevice,
            [](OrtIoBinding& binding, std::string_view name, const OrtMemoryInfo& memory) {
              require_cpu(memory);
              bind_output(binding, {std::string(name), {}, false});
            });
  api.ClearBoundInputs = [](OrtIoBinding* binding) noexcept {
    if (binding) binding->inputs.clear();
  };
  api.ClearBoundOutputs = [](OrtIoBinding* binding) noexcept {
    if (binding) binding->outputs.clear();
  };
  accept(api.SynchronizeBoundInputs);
  accept(api.SynchronizeBoundOutputs);

  implement(api.RunWithBinding,
            [](OrtSession& session, const OrtRunOptions* options, const OrtIoBinding& binding) {
              run_binding(session, options, binding);
            });
  implement(api.GetBoundOutputNames, [](const OrtIoBinding& binding, OrtAllocator& allocator,
                                        char*& text, size_t*& lengths) {
    list_output_names(binding, allocator, text, lengths);
    return binding.outputs.size();
  });
  implement(api.GetBoundOutputValues,
            [](const OrtIoBinding& binding, OrtAllocator& allocator, OrtValue**& values) {
              values = list_output_values(binding, allocator);
              return binding.outputs.size();
            });
}

}  // namespace kerf::drop_in
