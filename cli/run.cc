#include <algorithm>
#include <filesystem>
#include <iostream>
#include <set>

#include "progress_bar.h"
#include "shared_arguments.h"

namespace kerf::cli {
namespace {

namespace fs = std::filesystem;

/// The files, and for each folder among them its tensor files, by name.
std::vector<fs::path> stream_files(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const std::string& path : paths) {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      files.emplace_back(path);
      continue;
    }
    std::set<fs::path> found;
    for (const fs::path& file : fs::directory_iterator(path, error)) {
      const fs::path type = file.extension();
      const bool is_hidden = file.filename().string().starts_with('.');
      if (!is_hidden && (type == ".npy" || type == ".npz" || type == ".pb")) found.insert(file);
    }
    if (found.empty()) {
      throw Error(ErrorCode::File, "the folder '" + path + "' has no .npy, .npz or .pb file" +
                                       (error ? ": " + error.message() : ""));
    }
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

/// Where each file's results go. Creates the folder.
std::vector<fs::path> result_files(const std::vector<fs::path>& files, const fs::path& folder) {
  std::vector<fs::path> results;
  std::set<fs::path> taken;
  std::error_code error;
  for (const fs::path& file : files) taken.insert(fs::weakly_canonical(fs::absolute(file), error));
  for (const fs::path& file : files) {
    const fs::path& result = results.emplace_back(folder / (file.stem().string() + ".npz"));
    if (taken.insert(fs::weakly_canonical(fs::absolute(result), error)).second) continue;
    fail_on_usage("the results of '" + file.string() + "' would replace '" + result.string() +
                  "'; give the inputs different names, and the results a folder of their own");
  }
  if (fs::create_directories(folder, error); error) {
    throw Error(ErrorCode::File,
                "cannot create the folder '" + folder.string() + "': " + error.message());
  }
  return results;
}

TensorMap by_name(const std::vector<std::string>& names, const std::vector<Tensor>& results) {
  TensorMap named;
  for (size_t i = 0; i < results.size(); ++i) named[names[i]] = results[i];
  return named;
}

class Run final : public Command {
 public:
  std::string name() const override { return "run"; }
  std::string summary() const override { return "Run a model, and show or save its results"; }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    inputs_.declare_all(arguments);
    arguments.flag("--random", fills_in_, "Make up the inputs that are not given");
    arguments.texts("--fetch", "TENSOR,...", fetched_,
                    "Compute these tensors in place of the outputs");
    arguments.text("-o,--output", "OUT.npz", output_,
                   "Save the results; with --stream, in this folder");
    arguments.texts("--stream", "FILE|DIR", streamed_,
                    "Run each of these input files, with the stages overlapped");
    session_.declare(arguments);
    session_.declare_stages(arguments);
    arguments.example("kerf run model.onnx -i image.npy -o results.npz");
    arguments.example("kerf run model.onnx --random --memory 64MB --cache cache");
    arguments.example("kerf run stages --stream frames -o results");
  }

  void run() override {
    const Session session(model_.path, session_.resolve());
    print_warnings(session.warnings());
    const SampleOptions samples = inputs_.resolve(session.model());
    if (!fills_in_ && streamed_.empty() && samples.given.empty() && !session.inputs().empty()) {
      const TensorInfo first = session.inputs().front();
      throw Error(ErrorCode::InvalidInput,
                  "no input is given, and the model takes '" + first.name + "' as " +
                      describe(first) +
                      "; give each with -i NAME=FILE, or make them up with --random");
    }
    std::vector<std::string> names = split_lists(fetched_);
    if (names.empty()) {
      for (const TensorInfo& output : session.outputs()) names.push_back(output.name);
    }
    const std::vector<TensorSummary> summaries =
        streamed_.empty() ? run_once(session, samples, names) : run_each(session, samples, names);
    session.end_profiling();
    std::cout << (model_.json ? to_json(summaries) : to_text(summaries));
  }

 private:
  TensorMap complete(const Session& session, const SampleOptions& samples) const {
    return fills_in_ ? sample_inputs(session.model(), samples) : samples.given;
  }

  std::vector<TensorSummary> run_once(const Session& session, const SampleOptions& samples,
                                      const std::vector<std::string>& names) const {
    const std::vector<Tensor> results = session.run(complete(session, samples), names);
    if (!output_.empty()) save_tensors(by_name(names, results), output_);
    std::vector<TensorSummary> summaries;
    for (size_t i = 0; i < results.size(); ++i)
      summaries.push_back(summarize(names[i], results[i]));
    return summaries;
  }

  /// What `shared` gives goes into every run. A result is named "FILE:TENSOR".
  std::vector<TensorSummary> run_each(const Session& session, const SampleOptions& shared,
                                      const std::vector<std::string>& names) const {
    const std::vector<fs::path> files = stream_files(streamed_);
    const auto targets = output_.empty() ? std::vector<fs::path>() : result_files(files, output_);
    size_t read = 0;
    const auto read_next = [&]() -> std::optional<TensorMap> {
      if (read == files.size()) return std::nullopt;
      SampleOptions samples = shared;
      add_input_file(files[read++].string(), session.inputs(), samples.given);
      return complete(session, samples);
    };
    ProgressBar bar("Running");
    const Progress progress = bar.progress();
    ResultStream stream = session.run_stream(read_next, {.outputs = names});
    std::vector<TensorSummary> summaries;
    for (size_t index = 0; index < files.size(); ++index) {
      if (progress)
        progress("Running", static_cast<double>(index) / static_cast<double>(files.size()));
      const std::string file = files[index].string();
      try {
        const std::vector<Tensor> results = stream.next().value();
        if (!output_.empty()) save_tensors(by_name(names, results), targets[index]);
        for (size_t i = 0; i < results.size(); ++i)
          summaries.push_back(summarize(file + ":" + names[i], results[i]));
      } catch (const Error& error) {
        throw error.within("the input '" + file + "'");
      }
    }
    return summaries;
  }

  ModelArguments model_;
  InputArguments inputs_;
  SessionArguments session_;
  bool fills_in_ = false;
  std::vector<std::string> fetched_;
  std::vector<std::string> streamed_;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace kerf::cli
