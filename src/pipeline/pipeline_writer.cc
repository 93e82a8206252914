#include "pipeline/pipeline_writer.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "base/atomic_folder.h"
#include "base/fail.h"
#include "base/paths.h"
#include "base/stop.h"
#include "format/file_digest.h"
#include "format/onnx_writer.h"
#include "pipeline/manifest.h"
#include "pipeline/pipeline_file.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

/// A digest is computed in one pass, slower than a disk writes, so stages are hashed side by side.
/// Each takes some 8 MiB meanwhile.
constexpr size_t kMostStagesAtOnce = 4;

std::string manifest_name(const std::string& prefix) {
  return prefix + std::string(Manifest::kFileName);
}

std::string stage_file_name(const std::string& prefix, size_t index) {
  return fmt::format("{}{}.onnx", prefix.empty() ? "stage" : prefix, index + 1);
}

/// The files that an earlier split with this prefix has written in the folder: those that its
/// manifest lists, under the names that Kerf gives. Other names are the user's own.
std::set<std::string> files_of_split(const fs::path& folder, const std::string& prefix) {
  Manifest manifest;
  try {
    manifest = Manifest::parse(Bytes::map_file(folder / manifest_name(prefix)).view());
  } catch (const Error&) {
    return {};
  }
  std::set<std::string> names;
  for (size_t i = 0; i < manifest.stages.size(); ++i) {
    const Manifest::Stage& stage = manifest.stages[i];
    const std::string name = stage_file_name(prefix, i);
    if (stage.model.name == name) names.insert(name);
    if (stage.data && stage.data->name == data_file_name(name)) names.insert(stage.data->name);
  }
  return names;
}

std::string device_of(const ModelDefinition& stage) {
  const auto entry = std::ranges::find(stage.header.metadata, kDeviceKey, &MetadataEntry::key);
  return entry == stage.header.metadata.end() ? "" : entry->value;
}

class PipelineWriter {
 public:
  PipelineWriter(const PipelineDefinition& pipeline, const fs::path& folder, std::string prefix)
      : pipeline_(pipeline), path_(folder), prefix_(std::move(prefix)), folder_(folder) {
    for (const ModelPtr& stage : pipeline.stages) sources_.merge(source_files(*stage));
  }

  fs::path write() && {
    require_no_shared_names();
    Manifest manifest{.inputs = pipeline_.inputs, .outputs = pipeline_.outputs};
    manifest.stages.resize(pipeline_.stages.size());
    write_stages(manifest.stages);
    const Manifest::File index = write_file(manifest_name(prefix_), Message(manifest.to_json()));
    folder_.commit([&] { return obsolete_files(); });
    return path_ / index.name;
  }

 private:
  bool is_source(const std::string& name) const {
    return std::ranges::any_of(
        sources_, [&](const fs::path& source) { return is_same_file(path_ / name, source); });
  }

  /// Two prefixes can give the same name, as "a" and "a1" do with a11.onnx.
  void require_no_shared_names() const {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(path_.empty() ? "." : path_, absent)) {
      const std::string name = entry.path().filename().string();
      if (!name.ends_with(Manifest::kFileName)) continue;
      const std::string other = name.substr(0, name.size() - Manifest::kFileName.size());
      if (other == prefix_) continue;
      const std::set<std::string> taken = files_of_split(path_, other);
      for (size_t i = 0; i < pipeline_.stages.size(); ++i) {
        if (!taken.contains(stage_file_name(prefix_, i))) continue;
        fail(ErrorCode::InvalidArgument,
             "writing {} would replace a stage of {}; choose another prefix or folder",
             quote((path_ / stage_file_name(prefix_, i)).string()), quote(name));
      }
    }
  }

  /// Not on the pool's threads: they flush denormals, which would change the weights that recipes
  /// give.
  void write_stages(std::vector<Manifest::Stage>& entries) {
    std::atomic<size_t> next = 0;
    const auto work = [&, scope = Stop::scope()] {
      const Stop::Adopted adopted(scope);
      try {
        for (size_t i = next++; i < entries.size(); i = next++) entries[i] = write_stage(i);
      } catch (...) {
        next = entries.size();
        throw;
      }
    };
    std::vector<std::future<void>> workers(std::min(entries.size(), kMostStagesAtOnce));
    for (std::future<void>& worker : workers) worker = std::async(work);
    for (std::future<void>& worker : workers) {
      while (worker.wait_for(Stop::kPollInterval) == std::future_status::timeout) Stop::poll();
      worker.get();
    }
  }

  Manifest::Stage write_stage(size_t index) {
    const ModelDefinition& stage = *pipeline_.stages[index];
    const std::string name = stage_file_name(prefix_, index);
    const EncodedModel encoded = encode_onnx(stage, data_file_name(name));
    Manifest::Stage entry{.model = write_file(name, encoded.model),
                          .inputs = names_of(stage.required_inputs()),
                          .outputs = names_of(stage.graph.outputs()),
                          .device = device_of(stage)};
    if (encoded.data.size() > 0) entry.data = write_file(data_file_name(name), encoded.data);
    return entry;
  }

  Manifest::File write_file(const std::string& name, const Message& contents) {
    if (is_source(name)) {
      fail(ErrorCode::InvalidArgument,
           "writing {} would replace the model that is being split; choose another folder",
           quote((path_ / name).string()));
    }
    AtomicFile file(path_ / name, folder_.add(name));
    std::string digest = write_with_digest(contents, file);
    file.commit();
    return {name, std::move(digest)};
  }

  std::vector<std::string> obsolete_files() const {
    std::vector<std::string> names;
    for (const std::string& name : files_of_split(path_, prefix_)) {
      std::error_code absent;
      if (fs::is_regular_file(path_ / name, absent) && !is_source(name)) names.push_back(name);
    }
    return names;
  }

  const PipelineDefinition& pipeline_;
  fs::path path_;
  std::string prefix_;
  std::set<fs::path> sources_;
  AtomicFolder folder_;
};

}  // namespace

fs::path write_pipeline(const PipelineDefinition& pipeline, const fs::path& folder,
                        const std::string& prefix) {
  return PipelineWriter(pipeline, folder, prefix).write();
}

}  // namespace kerf
