// How the slots of ONNX Runtime's table of functions are filled.
#pragma once

#include <onnxruntime_c_api.h>

#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "status.h"

namespace kerf::drop_in {

// Each of these fills the slots of one topic.
void add_statuses(OrtApi& api);
void add_environments(OrtApi& api);
void add_allocators(OrtApi& api);
void add_key_value_pairs(OrtApi& api);
void add_options(OrtApi& api);
void add_providers(OrtApi& api);
void add_type_infos(OrtApi& api);
void add_tensors(OrtApi& api);
void add_containers(OrtApi& api);
void add_sessions(OrtApi& api);
void add_metadata(OrtApi& api);
void add_io_bindings(OrtApi& api);

[[noreturn]] void reject_null(size_t position);

template <typename Element>
std::span<Element> array(Element* elements, size_t count) {
  if (!elements && count > 0) reject("an array is a null pointer, but its length is not 0");
  return {elements, count};
}

/// An array of pointers, none of which may be null.
template <typename Pointer>
std::span<Pointer> full_array(Pointer* elements, size_t count) {
  for (const auto* element : array(elements, count)) {
    if (!element) reject("an array has a null pointer among its elements; give every one");
  }
  return {elements, count};
}

template <typename Parameter, typename Argument>
Parameter parameter_from(Argument argument, size_t position) {
  if constexpr (std::is_reference_v<Parameter> || std::is_same_v<Parameter, std::string_view>) {
    if (!argument) reject_null(position);
  }
  if constexpr (std::is_reference_v<Parameter>) {
    return *argument;
  } else {
    return argument;
  }
}

template <typename Body, typename Signature = decltype(&Body::operator())>
struct Caller;

template <typename Body, typename Result, typename... Parameters>
struct Caller<Body, Result (Body::*)(Parameters...) const> {
  static constexpr size_t kCount = sizeof...(Parameters);

  template <typename Arguments, size_t... Positions>
  static Result invoke(const Arguments& arguments, std::index_sequence<Positions...> /*all*/) {
    return Body()(parameter_from<Parameters>(std::get<Positions>(arguments), Positions)...);
  }

  template <typename... Arguments>
  static OrtStatus* call(Arguments... given) noexcept {
    static_assert(sizeof...(Arguments) == kCount + (std::is_void_v<Result> ? 0 : 1));
    const std::tuple<Arguments...> arguments(given...);
    return attempt([&] {
      if constexpr (std::is_void_v<Result>) {
        invoke(arguments, std::make_index_sequence<kCount>());
      } else {
        auto* result = std::get<kCount>(arguments);
        if (!result) reject_null(kCount);
        *result = invoke(arguments, std::make_index_sequence<kCount>());
      }
    });
  }
};

/// Fills a slot that returns a status with a lambda that captures nothing.
/// - Where the lambda takes a reference or a std::string_view for a pointer, null is refused.
/// - Its result, if it has one, is stored through the slot's last argument.
/// - What it throws becomes the status.
template <typename Body, typename... Arguments>
void implement(OrtStatus* (*&slot)(Arguments...) noexcept, Body /*body*/) {
  slot = Caller<Body>::template call<Arguments...>;
}

/// For hints that mean nothing to Kerf, and cannot change a result.
template <typename... Arguments>
void accept(OrtStatus* (*&slot)(Arguments...) noexcept) {
  slot = [](Arguments...) noexcept -> OrtStatus* { return nullptr; };
}

template <typename Object>
void release_with_delete(void (*&slot)(Object*)) {
  slot = [](Object* object) { delete object; };
}

}  // namespace kerf::drop_in
