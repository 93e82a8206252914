#pragma once

/// What lies behind the handles that several files use.

#include <vector>

#include "boundary.h"
#include "kerf/cancellation.h"
#include "kerf/pipeline.h"

struct KerfModel {
  explicit KerfModel(const kerf::Pipeline& opened);

  kerf::Pipeline pipeline;
  std::vector<kerf::TensorInfo> inputs;
  std::vector<kerf::TensorInfo> outputs;
  kerf::ModelInfo info;
};

struct KerfStop {
  kerf::StopOptions options;
};

namespace kerf::c {

// A KerfValue is a Tensor, and a KerfInfo a TensorInfo, so that their parts can be lent in place.

inline const Tensor& tensor_of(const KerfValue* value, const char* name = "the value") {
  return required(reinterpret_cast<const Tensor*>(value), name);
}

inline const KerfValue* lend(const Tensor& tensor) {
  return reinterpret_cast<const KerfValue*>(&tensor);
}

inline KerfValue* new_value(Tensor tensor) {
  return reinterpret_cast<KerfValue*>(new Tensor(std::move(tensor)));
}

inline const KerfInfo* lend(const TensorInfo& info) {
  return reinterpret_cast<const KerfInfo*>(&info);
}

inline StopOptions stop_options(const KerfStop* stop) {
  return stop ? stop->options : StopOptions();
}

/// Refuses a type whose elements are not numbers.
ElementType number_type(KerfType type);

/// Refuses a shape that no tensor can have.
Shape shape_of(const int64_t* shape, size_t rank);

}  // namespace kerf::c
