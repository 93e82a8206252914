#pragma once

#include <filesystem>
#include <string>
#include <utility>

#include "kerf/diff.h"
#include "kerf/pipeline.h"
#include "kerf/sample_options.h"

namespace kerf {

/// What view() adds to the graph.
struct ViewOptions {
  /// The input shapes at which costs are counted. Open axes are chosen as split() chooses them.
  SampleOptions samples = {};
  /// A trace of the model's runs, by Kerf or by ONNX Runtime. It adds each node's time.
  std::filesystem::path profile = {};
  /// Whether every weight is read once, for its statistics.
  bool has_statistics = true;
  /// How to open the files. It counts only if view() is given a path.
  Trust trust = {};
};

/// One HTML document that draws a model. It needs no other file and no network.
class KERF_API Page {
 public:
  explicit Page(std::string html) : html_(std::move(html)) {}

  const std::string& html() const { return html_; }

  /// Refuses a name that ends in .onnx or .json, which would take a model's place.
  void save(const std::filesystem::path& path) const;

  /// Saves it in a new temporary folder, opens it with $BROWSER or else the system's default, and
  /// returns its path. If no browser starts, the Error has the path.
  std::filesystem::path open() const;

 private:
  std::string html_;
};

/// Draws a model or a pipeline, with the faults that check() finds. It runs nothing. Throws if the
/// library was built without its viewer.
KERF_API Page view(const Pipeline& model, const ViewOptions& options = {});

/// The same for what Pipeline::open() takes. It also draws a model that is too faulty to be opened,
/// such as one whose data file is missing.
KERF_API Page view(const std::filesystem::path& path, const ViewOptions& options = {});

/// What view_diff() returns.
struct DiffView {
  DiffReport report;
  Page page;
};

/// What diff() finds, and a page that draws `b` with that marked on it.
KERF_API DiffView view_diff(const Pipeline& a, const Pipeline& b);

}  // namespace kerf
