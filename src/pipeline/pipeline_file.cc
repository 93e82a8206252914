#include "pipeline/pipeline_file.h"

#include <algorithm>

#include <map>
#include "base/fail.h"
#include "base/mapped_file.h"
#include "base/paths.h"
#include "base/system.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "base/trace.h"
#include "format/file_digest.h"
#include "format/onnx_reader.h"
#include "format/stored_weight.h"
#include "passes/cost.h"
#include "pipeline/manifest.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

void add_files_of(const Weight& weight, std::set<const MappedFile*>& files) {
  if (const auto* stored = dynamic_cast<const StoredWeight*>(&weight)) {
    const StoredWeight::Record& record = stored->record();
    files.insert(record.elements.file());
    for (const auto& part : {record.values, record.indices}) {
      if (part) add_files_of(*part, files);
    }
  } else if (const Weight::Recipe* recipe = weight.recipe()) {
    for (const WeightPtr& source : recipe->sources) add_files_of(*source, files);
  } else if (const Bytes* elements = weight.raw_elements()) {
    files.insert(elements->file());
  }
}

[[noreturn]] void fail_on_unlisted(const std::string& name) {
  fail(
      ErrorCode::InvalidModel,
      "the pipeline lists no sha256 for {}; add it, under \"data\" if it has a stage's weights, or "
      "split the model again",
      quote(name));
}

/// A source of just the files that the manifest lists, as they were when their digests were
/// checked.
FileSource checked_source(const Manifest& manifest, const fs::path& manifest_path,
                          FileSource source) {
  const TraceSpan span("check digests");
  const std::vector<Manifest::File> files = manifest.files();
  std::vector<std::pair<fs::path, Bytes>> opened;
  for (const Manifest::File& file : files) {
    if (file.sha256.empty()) fail_on_unlisted(file.name);
    const fs::path path = path_beside(manifest_path, file.name);
    opened.emplace_back(path, source.open(path));
  }
  std::vector<std::string> digests(files.size());
  Team(std::min(files.size(), static_cast<size_t>(available_cores())))
      .for_each(files.size(),
                [&](size_t i, size_t /*member*/) { digests[i] = digest_of(opened[i].second); });
  for (size_t i = 0; i < files.size(); ++i) {
    if (digests[i] == files[i].sha256) continue;
    fail(ErrorCode::Mismatch,
         "{} has the SHA-256 digest {}, but {} is listed; it is damaged or from another split, so "
         "copy the folder again, or split the model again",
         quote(files[i].name), digests[i], printable(files[i].sha256));
  }
  source.open = [checked = std::map(opened.begin(), opened.end())](const fs::path& path) {
    if (!checked.contains(path)) fail_on_unlisted(path.filename().string());
    return checked.at(path);
  };
  return source;
}

ModelPtr read_stage(const Manifest::Stage& entry, const fs::path& manifest_path,
                    const FileSource& source) {
  auto stage = std::make_shared<const ModelDefinition>(
      read_onnx(path_beside(manifest_path, entry.model.name), nullptr, source));
  const std::vector<std::string> inputs = names_of(stage->required_inputs());
  const std::vector<std::string> outputs = names_of(stage->graph.outputs());
  if (!std::ranges::is_permutation(inputs, entry.inputs) ||
      !std::ranges::is_permutation(outputs, entry.outputs)) {
    fail(
        ErrorCode::InvalidModel,
        "{} takes {} and gives {}, which is not what is listed ({}, and {}); names must match byte "
        "for byte, and the file may be from another split, so split the model again",
        quote(entry.model.name), quote_list(inputs), quote_list(outputs), quote_list(entry.inputs),
        quote_list(entry.outputs));
  }
  return stage;
}

PipelineDefinition read_stages(const Manifest& manifest, const fs::path& manifest_path,
                               const FileSource& source) {
  PipelineDefinition pipeline{.inputs = manifest.inputs, .outputs = manifest.outputs, .stages = {}};
  for (const Manifest::Stage& entry : manifest.stages)
    pipeline.stages.push_back(read_stage(entry, manifest_path, source));
  pipeline.check_connections();
  return pipeline;
}

}  // namespace

bool names_pipeline(const fs::path& path) {
  std::error_code absent;
  return fs::is_directory(path, absent) || has_manifest_name(path);
}

bool has_manifest_name(const fs::path& path) {
  return path.extension() == ".json" || path.extension() == ".JSON";
}

fs::path manifest_path_of(const fs::path& path) {
  std::error_code absent;
  if (!fs::is_directory(path, absent)) return path;
  if (fs::exists(path / Manifest::kFileName, absent)) return path / Manifest::kFileName;
  fail(ErrorCode::File,
       "the folder {} has no {}; name a model, or a folder that `kerf split` wrote",
       quote(path.string()), Manifest::kFileName);
}

PipelineDefinition open_pipeline(const fs::path& path, bool checks_digests,
                                 const FileSource& source) {
  if (!names_pipeline(path)) {
    auto model = std::make_shared<const ModelDefinition>(read_onnx(path, nullptr, source));
    if (!checks_digests) return PipelineDefinition::of(std::move(model));
    fail(ErrorCode::InvalidArgument,
         "{} is a single model, and has no digests to check; name a split's folder or its {}",
         quote(path.string()), Manifest::kFileName);
  }
  const fs::path file = manifest_path_of(path);
  const Bytes text = source.open(file);
  return with_context([&] { return "cannot open " + quote(file.string()); },
                      [&] {
                        const Manifest manifest = Manifest::parse(text.view());
                        return read_stages(
                            manifest, file,
                            checks_digests ? checked_source(manifest, file, source) : source);
                      });
}

std::set<fs::path> source_files(const ModelDefinition& model) {
  std::vector<const Graph*> graphs = {&model.graph};
  for (const auto& function : model.header.functions) graphs.push_back(function->body.get());
  std::set<const MappedFile*> files;
  for (const Graph* graph : graphs) {
    for (const WeightPtr& weight : weights_of(*graph)) add_files_of(*weight, files);
  }
  std::set<fs::path> paths;
  if (!model.header.source.empty()) paths.insert(model.header.source);
  for (const MappedFile* file : files) {
    if (file) paths.insert(file->path());
  }
  return paths;
}

}  // namespace kerf
