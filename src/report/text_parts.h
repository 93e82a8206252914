#pragma once

#include <map>
#include <string>
#include <vector>

#include "kerf/tensor.h"
#include "kerf/tensor_info.h"
#include "report/table.h"

namespace kerf {

/// Writes "16.4 GFLOP".
std::string format_flops(double flops);

/// Writes "1 node" or "3 nodes".
std::string counted(size_t count, std::string_view noun);

/// Writes "float32[64, 3, 7, 7]".
std::string format_type(ElementType type, const Shape& shape);

/// Writes "12.5%", or nothing if there is no whole.
std::string format_share(double part, double whole);

/// Writes "images [1, 3, 640, 640], mask [1, 128]".
std::string format_shapes(const std::map<std::string, Shape>& shapes);

/// Adds a row of three cells for each tensor. Only the first has the heading.
void add_tensors(Table& table, std::string heading, const std::vector<TensorInfo>& tensors);

}  // namespace kerf
