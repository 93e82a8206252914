#include "tools.h"

#include "c/tools.h"
#include "kerf/check.h"
#include "kerf/error.h"
#include "kerf/split.h"
#include "message.h"

namespace kerf::jni {

#ifdef KERF_RUN_ONLY

std::string use_tool(const std::string& /*name*/, const std::string& /*path*/,
                     const std::string& /*output*/, const std::vector<c::Option>& /*options*/) {
  throw Error(ErrorCode::Unsupported, "this library only runs models; use the full one's tools");
}

#else

namespace {

using Options = std::vector<c::Option>;

/// Every report starts so.
Message message_of(const c::Rendered& report) {
  Message message;
  message.add(report.text).add(report.json);
  return message;
}

std::string check_path(const std::filesystem::path& path) {
  const CheckReport report = check(path);
  Message message = message_of({to_text(report), to_json(report)});
  return message.add_all(report.errors).add_all(report.warnings).add(report.will_run).take();
}

std::string split_path(const std::string& path, const std::string& folder, const Options& options) {
  const Split cut = split(Model::load(path), c::split_options(options));
  Message message = message_of(c::render(cut.report));
  return message.add(cut.pipeline.save(folder).string()).add(std::ssize(cut.report.stages)).take();
}

std::string change_path(c::Change change, const std::string& path, const std::string& output,
                        const Options& options) {
  const c::Changed changed = change(Model::load(path), options);
  changed.model.save(output);
  return message_of(changed.report).take();
}

/// The only option, if any, is the private key.
std::string seal_path(const std::string& path, const Options& options) {
  std::optional<std::string> key;
  if (!options.empty()) key = options[0].value;
  return Message().add(seal(path, key).digest).take();
}

}  // namespace

std::string use_tool(const std::string& name, const std::string& path, const std::string& output,
                     const Options& options) {
  if (name == "check") return check_path(path);
  if (name == "split") return split_path(path, output, options);
  if (name == "optimize") return change_path(c::optimize_with, path, output, options);
  if (name == "convert") return change_path(c::convert_with, path, output, options);
  if (name == "quantize") return change_path(c::quantize_with, path, output, options);
  if (name == "seal") return seal_path(path, options);
  if (name == "verify") return message_of(c::render(verify(path, c::seal_check(options)))).take();
  if (name == "summarize") {
    const ModelSummary summary = summarize(Pipeline::open(path), c::summary_options(options));
    return message_of(c::render(summary)).take();
  }
  throw Error(ErrorCode::Internal, "the jar and its library differ; take both from one release");
}

#endif

}  // namespace kerf::jni
