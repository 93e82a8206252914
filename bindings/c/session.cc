#include "kerf/session.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "handles.h"
#include "kerf/text.h"
#include "options.h"

using namespace kerf;
using namespace kerf::c;

struct KerfSession {
  explicit KerfSession(const Session& opened) : session(opened), model(opened.model()) {}

  Session session;
  KerfModel model;
  std::mutex trace_mutex;
  /// It is kept, so that a caller whose buffer was too small can ask again.
  std::string trace_path;
};

namespace {

const KerfSession& session_of(const KerfSession* session) {
  return required(session, "the session");
}

void write_lines(const std::vector<std::string>& lines, KerfText* buffer) {
  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  write_text(text, buffer);
}

TensorMap named_inputs(const char* const* names, KerfValue* const* inputs, size_t count) {
  required_array(inputs, count, "the array of inputs");
  TensorMap named;
  for (const char* name : required_array(names, count, "the array of input names")) {
    const Tensor& input = tensor_of(inputs[named.size()], "an input");
    if (!named.emplace(required_text(name, "an input's name"), input).second)
      refuse("the input " + in_quotes(name) + " is given twice; leave one out");
  }
  return named;
}

std::vector<std::string> wanted_names(const KerfModel& model, const char* const* names,
                                      size_t count) {
  if (names == nullptr && count != model.outputs.size()) {
    refuse("the number of the model's outputs is " + std::to_string(model.outputs.size()) +
           ", not " + std::to_string(count) + "; make room for all, or name those that you want");
  }
  std::vector<std::string> wanted(count);
  for (size_t i = 0; i < count; ++i)
    wanted[i] = names ? required_text(names[i], "an output's name") : model.outputs[i].name;
  return wanted;
}

void require_fit(const std::string& name, const Tensor& result, const Tensor& target) {
  if (!target.is_writable() || target.type() == ElementType::String)
    refuse("the tensor for " + in_quotes(name) + " is read-only; make it with kerf_tensor_wrap()");
  if (target.type() == result.type() && target.shape() == result.shape()) return;
  const auto describe = [](const Tensor& tensor) {
    return std::string(to_string(tensor.type())) + format_shape(tensor.shape());
  };
  refuse("the result " + in_quotes(name) + " is " + describe(result) + ", but its tensor is " +
         describe(target) + "; give one that fits, or use kerf_session_run()");
}

}  // namespace

KerfStatus kerf_stop_create(double time_limit, KerfStop** stop) {
  return give(stop, [&] {
    if (!(time_limit >= 0)) refuse("the time limit must be a number of seconds, or 0 for none");
    StopOptions options{.cancellation = Cancellation()};
    if (time_limit > 0) options.time_limit.emplace(time_limit);
    return new KerfStop{options};
  });
}

KerfStatus kerf_stop_cancel(KerfStop* stop) {
  return guard([&] { required(stop, "the stop").options.cancellation->cancel(); });
}

KerfStatus kerf_stop_reset(KerfStop* stop) {
  return guard([&] { required(stop, "the stop").options.cancellation->reset(); });
}

void kerf_stop_release(KerfStop* stop) { delete stop; }

KerfStatus kerf_session_open(const char* path, const KerfOption* options, size_t option_count,
                             KerfSession** session) {
  return give(session, [&] {
    const std::filesystem::path file = required_text(path, "the path");
    return new KerfSession(Session(file, session_options(options_of(options, option_count))));
  });
}

KerfStatus kerf_session_create(const KerfModel* model, const KerfOption* options,
                               size_t option_count, KerfSession** session) {
  return give(session, [&] {
    const Pipeline& pipeline = required(model, "the model").pipeline;
    return new KerfSession(Session(pipeline, session_options(options_of(options, option_count))));
  });
}

void kerf_session_release(KerfSession* session) { delete session; }

KerfStatus kerf_session_model(const KerfSession* session, const KerfModel** model) {
  return give(model, [&] { return &session_of(session).model; });
}

KerfStatus kerf_available_providers(KerfText* lines) {
  return guard([&] { write_lines(available_providers(), lines); });
}

KerfStatus kerf_session_providers(const KerfSession* session, KerfText* lines) {
  return guard([&] { write_lines(session_of(session).session.providers(), lines); });
}

KerfStatus kerf_session_warnings(const KerfSession* session, KerfText* lines) {
  return guard([&] { write_lines(session_of(session).session.warnings(), lines); });
}

KerfStatus kerf_session_run(const KerfSession* session, const char* const* input_names,
                            KerfValue* const* inputs, size_t input_count,
                            const char* const* output_names, KerfValue** outputs,
                            size_t output_count, const KerfStop* stop) {
  return guard([&] {
    std::ranges::fill(required_array(outputs, output_count, "the array of outputs"), nullptr);
    const KerfSession& open = session_of(session);
    std::vector<Tensor> results =
        open.session.run(named_inputs(input_names, inputs, input_count),
                         wanted_names(open.model, output_names, output_count), stop_options(stop));
    // The caller gets no handle until it can get all.
    std::vector<std::unique_ptr<Tensor>> handles;
    for (Tensor& result : results) handles.push_back(std::make_unique<Tensor>(std::move(result)));
    for (size_t i = 0; i < output_count; ++i)
      outputs[i] = reinterpret_cast<KerfValue*>(handles[i].release());
  });
}

KerfStatus kerf_session_run_into(const KerfSession* session, const char* const* input_names,
                                 KerfValue* const* inputs, size_t input_count,
                                 const char* const* output_names, KerfValue* const* outputs,
                                 size_t output_count, const KerfStop* stop) {
  return guard([&] {
    std::vector<Tensor> targets;
    for (const KerfValue* output : required_array(outputs, output_count, "the array of outputs"))
      targets.push_back(tensor_of(output, "an output"));
    const KerfSession& open = session_of(session);
    const std::vector<std::string> names = wanted_names(open.model, output_names, output_count);
    const std::vector<Tensor> results =
        open.session.run(named_inputs(input_names, inputs, input_count), names, stop_options(stop));
    for (size_t i = 0; i < output_count; ++i) require_fit(names[i], results[i], targets[i]);
    for (size_t i = 0; i < output_count; ++i) {
      if (results[i].size() > 0)
        std::memcpy(targets[i].mutable_data(), results[i].data(), results[i].byte_size());
    }
  });
}

KerfStatus kerf_session_end_profiling(KerfSession* session, KerfText* path) {
  return guard([&] {
    required(path, "the path");
    const std::scoped_lock lock(required(session, "the session").trace_mutex);
    if (session->trace_path.empty()) session->trace_path = session->session.end_profiling();
    write_text(session->trace_path, path);
  });
}
