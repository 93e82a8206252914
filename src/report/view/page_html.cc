#include "report/view/page_html.h"

#include "base/fail.h"
#include "report/view/page_json.h"

namespace kerf::viewing {
namespace {

/// cmake/Viewer.cmake writes this file: one string literal, which is empty without npm.
constexpr char kTemplate[] =
#include "viewer_page.inc"
    ;

constexpr std::string_view kPlaceholder = "@@data@@";

}  // namespace

void require_viewer() {
  if (sizeof(kTemplate) > 1) return;
  fail(ErrorCode::Unsupported,
       "this Kerf was built without its viewer; install Node.js 18 or newer, and build Kerf again "
       "with KERF_BUILD_VIEWER on, where npm can reach its registry");
}

std::string to_html(const PageData& page) {
  require_viewer();
  std::string html(kTemplate, sizeof(kTemplate) - 1);
  return html.replace(html.find(kPlaceholder), kPlaceholder.size(), to_json(page));
}

}  // namespace kerf::viewing
