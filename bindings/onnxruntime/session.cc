#include "session.h"

#include <algorithm>
#include <chrono>

#include "allocator.h"
#include "kerf/text.h"
#include "options.h"
#include "slots.h"
#include "type_info.h"

/// Kerf's sessions share packed weights anyway.
struct OrtPrepackedWeightsContainer {};

namespace kerf::drop_in {
namespace {

/// Gives the named dimensions their sizes, and returns those axes.
std::vector<OrtSession::FixedAxis> fix_axes(std::vector<TensorInfo>& infos,
                                            const std::map<std::string, int64_t>& sizes) {
  std::vector<OrtSession::FixedAxis> fixed;
  for (TensorInfo& info : infos) {
    for (size_t axis = 0; info.shape && axis < info.shape->size(); ++axis) {
      Dimension& dimension = (*info.shape)[axis];
      if (dimension.size || !sizes.contains(dimension.name)) continue;
      dimension.size = sizes.at(dimension.name);
      fixed.push_back({info.name, axis, dimension});
    }
  }
  return fixed;
}

void require_fixed_size(const OrtSession::FixedAxis& fixed, const TensorMap& feed) {
  const auto given = feed.find(fixed.input);
  if (given == feed.end() || given->second.type() == ElementType::None) return;
  const Shape& shape = given->second.shape();
  if (fixed.axis >= shape.size() || shape[fixed.axis] == fixed.dimension.size) return;
  reject("the input " + in_quotes(fixed.input) + " has the shape " + format_shape(shape) +
         ", but the options fix " + in_quotes(fixed.dimension.name) + " at " +
         std::to_string(*fixed.dimension.size) + "; resize it, or leave that override out");
}

uint64_t nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

template <typename Source>
OrtSession* new_session(const OrtEnv& environment, const Source& source,
                        const OrtSessionOptions* given) {
  const OrtSessionOptions options = given ? *given : OrtSessionOptions();
  const uint64_t start = options.engine.enable_profiling ? nanoseconds_now() : 0;
  OrtSession session{Session(source, options.resolve(environment)), start};
  session.fixed_axes = fix_axes(session.inputs, options.sizes);
  fix_axes(session.outputs, options.sizes);

  const Log log = options.log(environment);
  log.write(ORT_LOGGING_LEVEL_INFO, "the session runs on Kerf " + std::string(version()));
  for (const auto* warnings : {&options.warnings, &session.engine.warnings()}) {
    for (const std::string& warning : *warnings) log.write(ORT_LOGGING_LEVEL_WARNING, warning);
  }
  return new OrtSession(std::move(session));
}

Pipeline model_in(const void* data, size_t size) {
  const std::span bytes = array(static_cast<const char*>(data), size);
  return Model::from_bytes({bytes.begin(), bytes.end()});
}

const TensorInfo& info_at(const std::vector<TensorInfo>& infos, size_t index) {
  if (index < infos.size()) return infos[index];
  reject("the index is " + std::to_string(index) + ", but must be under " +
         std::to_string(infos.size()));
}

void list_memory(const std::vector<TensorInfo>& infos, std::span<const OrtMemoryInfo*> memory) {
  if (memory.size() != infos.size())
    reject("the array must have " + std::to_string(infos.size()) + " elements");
  std::ranges::fill(memory, &cpu_memory());
}

void run_into(const OrtSession& session, const OrtRunOptions* options, TensorMap feed,
              const std::vector<std::string>& names, std::span<OrtValue*> targets) {
  std::vector<std::unique_ptr<OrtValue>> results;
  for (OrtValue& result : session.run(options, std::move(feed), names, targets))
    results.push_back(std::make_unique<OrtValue>(std::move(result)));
  for (size_t i = 0; i < targets.size(); ++i) {
    if (targets[i]) {
      write_into(*targets[i], std::move(*results[i]));
    } else {
      targets[i] = results[i].release();
    }
  }
}

void add_session_creation(OrtApi& api) {
  using Container = OrtPrepackedWeightsContainer;
  implement(api.CreateSession,
            [](const OrtEnv& environment, std::string_view path, const OrtSessionOptions* options) {
              return new_session(environment, std::filesystem::path(path), options);
            });
  implement(api.CreateSessionFromArray, [](const OrtEnv& environment, const void* data, size_t size,
                                           const OrtSessionOptions* options) {
    return new_session(environment, model_in(data, size), options);
  });
  implement(api.CreateSessionWithPrepackedWeightsContainer,
            [](const OrtEnv& environment, std::string_view path, const OrtSessionOptions* options,
               Container* /*container*/) {
              return new_session(environment, std::filesystem::path(path), options);
            });
  implement(api.CreateSessionFromArrayWithPrepackedWeightsContainer,
            [](const OrtEnv& environment, const void* data, size_t size,
               const OrtSessionOptions* options, Container* /*container*/) {
              return new_session(environment, model_in(data, size), options);
            });
  release_with_delete(api.ReleaseSession);
  implement(api.CreatePrepackedWeightsContainer, [] { return new Container; });
  release_with_delete(api.ReleasePrepackedWeightsContainer);
}

void add_session_interface(OrtApi& api) {
  implement(api.SessionGetInputCount,
            [](const OrtSession& session) { return session.inputs.size(); });
  implement(api.SessionGetOutputCount,
            [](const OrtSession& session) { return session.outputs.size(); });
  implement(api.SessionGetInputName,
            [](const OrtSession& session, size_t index, OrtAllocator& allocator) {
              return deliver(info_at(session.inputs, index).name, allocator);
            });
  implement(api.SessionGetOutputName,
            [](const OrtSession& session, size_t index, OrtAllocator& allocator) {
              return deliver(info_at(session.outputs, index).name, allocator);
            });
  implement(api.SessionGetInputTypeInfo, [](const OrtSession& session, size_t index) {
    return new OrtTypeInfo(type_info(info_at(session.inputs, index)));
  });
  implement(api.SessionGetOutputTypeInfo, [](const OrtSession& session, size_t index) {
    return new OrtTypeInfo(type_info(info_at(session.outputs, index)));
  });
  implement(api.SessionGetMemoryInfoForInputs,
            [](const OrtSession& session, const OrtMemoryInfo** memory, size_t count) {
              list_memory(session.inputs, array(memory, count));
            });
  implement(api.SessionGetMemoryInfoForOutputs,
            [](const OrtSession& session, const OrtMemoryInfo** memory, size_t count) {
              list_memory(session.outputs, array(memory, count));
            });
  // A run may be given an input that has a default, but Kerf lists none. Some clients ask as they
  // open any session, so this must not fail.
  implement(api.SessionGetOverridableInitializerCount,
            [](const OrtSession& /*session*/) { return size_t{0}; });
}

}  // namespace

void add_sessions(OrtApi& api) {
  add_session_creation(api);
  add_session_interface(api);
  implement(api.Run,
            [](OrtSession& session, const OrtRunOptions* options, const char* const* input_names,
               const OrtValue* const* inputs, size_t input_count, const char* const* output_names,
               size_t output_count, OrtValue** outputs) {
              const std::span keys = full_array(input_names, input_count);
              const std::span values = full_array(inputs, input_count);
              TensorMap feed;
              for (size_t i = 0; i < input_count; ++i) feed[keys[i]] = tensor_of(*values[i]);
              const std::span names = full_array(output_names, output_count);
              run_into(session, options, std::move(feed), {names.begin(), names.end()},
                       array(outputs, output_count));
            });
  implement(api.SessionEndProfiling, [](OrtSession& session, OrtAllocator& allocator) {
    return deliver(session.engine.end_profiling().string(), allocator);
  });
  implement(api.SessionGetProfilingStartTimeNs,
            [](const OrtSession& session) { return session.profiling_start; });
}

}  // namespace kerf::drop_in

std::vector<OrtValue> OrtSession::run(const OrtRunOptions* options, kerf::TensorMap feed,
                                      const std::vector<std::string>& names,
                                      std::span<OrtValue* const> targets) const {
  using namespace kerf;
  using namespace kerf::drop_in;
  if (names.empty()) reject("the run has no outputs; name or bind at least one");
  for (const TensorInfo& input : inputs) {
    if (input.is_optional) feed.try_emplace(input.name, Tensor::none());
  }
  for (const FixedAxis& fixed : fixed_axes) require_fixed_size(fixed, feed);
  if (options && options->termination.is_cancelled())
    throw Error(ErrorCode::Cancelled, "the run was cancelled; unset its options' terminate flag");

  std::vector<Tensor> tensors =
      options ? engine.run(feed, names, {.cancellation = options->termination})
              : engine.run(feed, names);
  std::vector<OrtValue> results;
  for (size_t i = 0; i < tensors.size(); ++i) {
    results.push_back(value_of(std::move(tensors[i])));
    if (targets[i]) require_fit(results[i], *targets[i], names[i]);
  }
  return results;
}
