#include "pipeline/pipeline_file.h"

#include <list>
#include <nlohmann/json.hpp>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "base/paths.h"
#include "base/text.h"
#include "format/onnx_reader.h"
#include "format/onnx_writer.h"
#include "format/sha256.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using Names = std::vector<std::string>;

constexpr int kFormat = 1;
constexpr std::string_view kFileName = "pipeline.json";

/// The library's message without its "[json.exception...]" tag.
std::string reason(const Json::exception& error) {
  const std::string_view text = error.what();
  return printable(text.substr(text.find(' ') + 1));
}

ModelPtr read_stage(const Json& entry, const fs::path& pipeline_path) {
  const auto file = entry.at("file").get<std::string>();
  auto stage = std::make_shared<const ModelDefinition>(read_onnx(path_beside(pipeline_path, file)));
  const Names inputs = names_of(stage->required_inputs());
  const Names outputs = names_of(stage->graph.outputs());
  if (!std::ranges::is_permutation(inputs, entry.at("inputs").get<Names>()) ||
      !std::ranges::is_permutation(outputs, entry.at("outputs").get<Names>())) {
    fail(ErrorCode::InvalidModel,
         "{} takes {} and gives {}, which is not what is listed; it may be from another split, so "
         "split the model again",
         quote(file), quote_list(inputs), quote_list(outputs));
  }
  return stage;
}

PipelineDefinition parse_pipeline(std::string_view text, const fs::path& path) {
  try {
    const Json root = Json::parse(text);
    if (const auto format = root.at("format").get<double>(); format != kFormat) {
      fail(ErrorCode::Unsupported,
           "its format is {}, and this version of Kerf reads format {}; upgrade Kerf", format,
           kFormat);
    }
    PipelineDefinition pipeline{.inputs = root.at("inputs").get<Names>(),
                                .outputs = root.at("outputs").get<Names>(),
                                .stages = {}};
    for (const Json& entry : root.at("stages")) pipeline.stages.push_back(read_stage(entry, path));
    pipeline.check_connections();
    return pipeline;
  } catch (const Json::exception& error) {
    fail(ErrorCode::InvalidModel, "it is no pipeline file ({}); write it again with `kerf split`",
         reason(error));
  }
}

/// Files that are written one by one, and then appear together.
class FileSet {
 public:
  FileSet(fs::path folder, fs::path source)
      : folder_(std::move(folder)), source_(std::move(source)) {}

  /// Returns the file's digest.
  std::string add(const std::string& name, const Message& contents) {
    std::error_code absent;
    if (fs::equivalent(folder_ / name, source_, absent)) {
      fail(ErrorCode::InvalidArgument,
           "writing {} would replace the model that is being split; choose another folder",
           quote((folder_ / name).string()));
    }
    AtomicFile& file = files_.emplace_back(folder_ / name);
    Sha256 digest;
    contents.write_to([&](std::string_view bytes) {
      file.write(bytes);
      digest.update(bytes);
    });
    file.finish();
    return digest.finish();
  }

  void commit() {
    for (AtomicFile& file : files_) file.commit();
  }

 private:
  fs::path folder_;
  fs::path source_;
  std::list<AtomicFile> files_;
};

void write_files(const PipelineDefinition& pipeline, const fs::path& folder,
                 const std::string& prefix) {
  FileSet files(folder, pipeline.stages.front()->header.source);
  Json stages = Json::array();
  for (const ModelPtr& stage : pipeline.stages) {
    const std::string name =
        fmt::format("{}{}.onnx", prefix.empty() ? "stage" : prefix, stages.size() + 1);
    const EncodedModel encoded = encode_onnx(*stage, data_file_name(name));
    Json entry = {{"file", name}, {"sha256", files.add(name, encoded.model)}};
    if (encoded.data.size() > 0) {
      entry["data"] = {{"file", data_file_name(name)},
                       {"sha256", files.add(data_file_name(name), encoded.data)}};
    }
    entry["inputs"] = names_of(stage->required_inputs());
    entry["outputs"] = names_of(stage->graph.outputs());
    stages.push_back(std::move(entry));
  }
  const Json root = {{"format", kFormat},
                     {"inputs", pipeline.inputs},
                     {"outputs", pipeline.outputs},
                     {"stages", stages}};
  try {
    files.add(prefix + std::string(kFileName), Message(root.dump(2) + "\n"));
  } catch (const Json::exception& error) {
    fail(ErrorCode::InvalidModel, "a tensor's or a file's name is not UTF-8 ({}); rename it",
         reason(error));
  }
  files.commit();
}

}  // namespace

bool names_pipeline(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent) || path.extension() == ".json";
}

PipelineDefinition open_pipeline(const fs::path& path) {
  if (!names_pipeline(path))
    return PipelineDefinition::of(std::make_shared<const ModelDefinition>(read_onnx(path)));
  std::error_code absent;
  const fs::path file = fs::is_directory(path, absent) ? path / kFileName : path;
  if (file != path && !fs::exists(file, absent)) {
    fail(ErrorCode::File,
         "the folder {} has no {}; name a model, or a folder that `kerf split` wrote",
         quote(path.string()), kFileName);
  }
  const Bytes text = Bytes::map_file(file);
  return with_context([&] { return "cannot open " + quote(file.string()); },
                      [&] { return parse_pipeline(text.view(), file); });
}

fs::path write_pipeline(const PipelineDefinition& pipeline, const fs::path& folder,
                        const std::string& prefix) {
  std::error_code error;
  const bool is_new = !folder.empty() && fs::create_directories(folder, error);
  if (error)
    fail(ErrorCode::File, "cannot create the folder {}: {}", quote(folder.string()),
         error.message());
  try {
    write_files(pipeline, folder, prefix);
  } catch (...) {
    if (is_new) fs::remove(folder, error);
    throw;
  }
  return folder / (prefix + std::string(kFileName));
}

}  // namespace kerf
