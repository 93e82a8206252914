#pragma once

#include <xnnpack.h>

#include "base/function_ref.h"
#include "providers/provider_settings.h"

// clang-format off
#define KERF_FOR_EACH_XNNPACK_FUNCTION(X) \
  X(pthreadpool_create) X(pthreadpool_destroy) X(xnn_initialize) X(xnn_create_subgraph) \
  X(xnn_delete_subgraph) X(xnn_create_runtime_v2) X(xnn_setup_runtime) X(xnn_invoke_runtime) \
  X(xnn_delete_runtime) X(xnn_define_tensor_value) X(xnn_define_quantized_tensor_value) \
  X(xnn_define_channelwise_quantized_tensor_value) X(xnn_define_convolution_2d) \
  X(xnn_define_deconvolution_2d) X(xnn_define_average_pooling_2d) X(xnn_define_max_pooling_2d) \
  X(xnn_define_global_average_pooling_2d) X(xnn_define_static_resize_bilinear_2d) \
  X(xnn_define_static_constant_pad) X(xnn_define_softmax) X(xnn_define_add2) \
  X(xnn_define_subtract) X(xnn_define_multiply2) X(xnn_define_divide) X(xnn_define_maximum2) \
  X(xnn_define_minimum2) X(xnn_define_clamp) X(xnn_define_leaky_relu) X(xnn_define_prelu) \
  X(xnn_define_elu) X(xnn_define_hardswish) X(xnn_define_sigmoid) X(xnn_define_abs) \
  X(xnn_define_negate) X(xnn_define_square) X(xnn_define_floor) X(xnn_define_ceiling) \
  X(xnn_define_bankers_rounding)
// clang-format on

namespace kerf::xnnpack {

/// The functions of the system's XNNPACK, which stays loaded, and a pool of threads for it.
class Api {
 public:
  /// Takes the option `library`. Throws Unsupported unless there is one with the headers' ABI.
  explicit Api(ProviderSettings& settings);
  ~Api();
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;

  /// Null for one thread.
  pthreadpool_t pool() const { return pool_; }
  size_t threads() const { return threads_; }

  /// Calls `task`, which may not throw, for each index below `count` on the pool's threads.
  void for_each(size_t count, FunctionRef<void(size_t)> task) const;
  /// Sends those threads to sleep. They would spin for many milliseconds, against Kerf's own.
  void rest() const;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERF_DECLARE_FUNCTION(name) decltype(&::name) name = nullptr;
  KERF_FOR_EACH_XNNPACK_FUNCTION(KERF_DECLARE_FUNCTION)
#undef KERF_DECLARE_FUNCTION

 private:
  /// pthreadpool_parallelize_1d, whose name the header also gives to a template.
  void (*parallelize_)(pthreadpool_t, pthreadpool_task_1d_t, void*, size_t, uint32_t) = nullptr;
  size_t threads_;
  pthreadpool_t pool_ = nullptr;
};

}  // namespace kerf::xnnpack
