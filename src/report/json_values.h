#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "kerf/tensor_info.h"
#include "kerf/verification.h"

/// What the reports' JSON is made of. It compiles slowly, so only their source files include it.
namespace kerf::json {

using Json = nlohmann::ordered_json;

template <typename Items, typename Convert>
Json list(const Items& items, const Convert& convert) {
  Json result = Json::array();
  for (const auto& item : items) result.push_back(convert(item));
  return result;
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// A count that is kept as a double, written as an integer.
inline Json whole(double count) {
  return count < 0x1p63 ? Json(static_cast<int64_t>(count)) : Json(count);
}

inline Json tensor_json(const TensorInfo& info) {
  const auto size_json = [](const Dimension& axis) {
    return axis.size || axis.name.empty() ? or_null(axis.size) : Json(axis.name);
  };
  return {{"name", info.name},
          {"type", to_string(info.type)},
          {"shape", info.shape ? list(*info.shape, size_json) : Json()}};
}

/// The report with the keys that every command which changes a model has.
inline Json with_verification(Json report, const Verification& verification) {
  report["verified"] = verification.difference.has_value();
  report["difference"] = or_null(verification.difference);
  report["unverified_because"] =
      verification.difference ? Json() : Json(verification.unverified_because);
  report["input_shapes"] = verification.input_shapes;
  return report;
}

/// All in ASCII, so that no name can steer a terminal.
inline std::string dump(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace kerf::json
