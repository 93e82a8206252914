#include "kerf/view.h"

#include "api/checking.h"
#include "api/guard.h"
#include "base/atomic_file.h"
#include "base/browser.h"
#include "pipeline/pipeline_file.h"
#include "report/view/annotations.h"
#include "report/view/diff_page.h"
#include "report/view/model_page.h"
#include "report/view/page_html.h"

namespace kerf {
namespace {

/// `path` is as the user spelled it, and empty for a model that is in no file.
Page draw(const PipelineDefinition& model, const std::filesystem::path& path,
          const CheckReport& faults, const ViewOptions& options) {
  viewing::require_viewer();
  viewing::PageData page = viewing::describe_pipeline(model, options.samples);
  page.title = viewing::title_of(model, path);
  if (model.stages.size() == 1 && !names_pipeline(path) && faults.errors.empty())
    page.split_path = path.empty() ? "model.onnx" : path;
  viewing::add_faults(faults, page);
  if (!options.profile.empty()) viewing::add_profile(options.profile, page);
  if (options.has_statistics) viewing::add_statistics(page);
  return Page(viewing::to_html(page));
}

}  // namespace

void Page::save(const std::filesystem::path& path) const {
  if (path.extension() == ".onnx" || path.extension() == ".json") {
    fail(ErrorCode::InvalidArgument, "{} is named like a model; end the page's name in .html",
         quote(path.string()));
  }
  guarded([&] {
    AtomicFile file(path);
    file.write(html_);
    file.commit();
  });
}

std::filesystem::path Page::open() const {
  return guarded([&] {
    std::filesystem::path path = make_private_folder("kerf-view-") / "index.html";
    save(path);
    open_in_browser(path);
    return path;
  });
}

Page view(const Pipeline& model, const ViewOptions& options) {
  return guarded([&] {
    const PipelineDefinition& definition = *model.definition();
    const bool is_one_model = definition.stages.size() == 1;
    return draw(definition, is_one_model ? definition.stages[0]->header.source : "", check(model),
                options);
  });
}

Page view(const std::filesystem::path& path, const ViewOptions& options) {
  return guarded([&] {
    const SuspectModel model = read_despite_faults(path, options.trust);
    return draw(model.pipeline, path, check_as_read(model, path), options);
  });
}

DiffView view_diff(const Pipeline& a, const Pipeline& b) {
  return guarded([&] {
    viewing::require_viewer();
    ModelDiff found = diff_models(*a.definition(), *b.definition());
    viewing::PageData page = viewing::describe_diff(found);
    page.title = viewing::title_of(*a.definition()) + " → " + viewing::title_of(*b.definition());
    viewing::add_statistics(page);
    return DiffView{std::move(found.report), Page(viewing::to_html(page))};
  });
}

}  // namespace kerf
