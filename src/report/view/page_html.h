#pragma once

#include <string>

namespace kerf::viewing {

struct PageData;

/// Throws if the library was built without the page.
void require_viewer();

/// The page that was built from viewer/, with the data in it.
std::string to_html(const PageData& page);

}  // namespace kerf::viewing
