#pragma once

#include "report/view/page_data.h"

namespace kerf::viewing {

/// In the form of viewer/src/data.ts. Every text is made printable. The result is ASCII and has no
/// '<', so nothing in it can end a script element.
std::string to_json(const PageData& page);

}  // namespace kerf::viewing
