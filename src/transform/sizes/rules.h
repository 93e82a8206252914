#pragma once

#include "transform/sizes/site.h"

/// Each rule makes the node of a site suit its inputs' new sizes, refuses, or leaves it alone.
namespace kerf::sizes {

void follow_reshape(Site& site);

/// Changes nothing, but remembers what it merges.
void follow_flatten(Site& site);

void follow_expand(Site& site);

/// For a Resize to given sizes. One by scales follows by itself.
void follow_resize(Site& site);

/// An end that was the axis's own stays so. Other positions are reported as doubtful.
void follow_slice(Site& site);

void follow_gather(Site& site);

/// Exporters write a global pooling as a window that is the whole axis. Such an average is refused,
/// and such a maximum, which small maps often have by chance, is reported as doubtful.
void follow_pooling(Site& site);

/// Where operands must agree on an axis that changes, stretches those that are the same all along
/// it, such as a class token or an initial state, and refuses others, such as a grid.
void follow_operands(Site& site);

}  // namespace kerf::sizes
