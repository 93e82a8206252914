#include "kerf/custom_operator.h"

#include "handles.h"

using namespace kerf;
using namespace kerf::c;

struct KerfCall {
  TensorMap attributes;
  /// For `infer`, and else null.
  const std::vector<TensorInfo>* input_infos = nullptr;
  std::vector<TensorInfo> output_infos = {};
  /// For `compute`, and else null.
  const std::vector<Tensor>* inputs = nullptr;
  std::vector<Tensor> outputs = {};
};

namespace {

struct AttributeAsTensor {
  Tensor operator()(const Tensor& tensor) const { return tensor; }
  Tensor operator()(int64_t number) const { return Tensor::of<int64_t>({}, {number}); }
  Tensor operator()(float number) const { return Tensor::of<float>({}, {number}); }
  Tensor operator()(const std::string& text) const { return Tensor::of_strings({}, {text}); }
  Tensor operator()(const std::vector<std::string>& list) const {
    return Tensor::of_strings({std::ssize(list)}, list);
  }
  template <typename Number>
  Tensor operator()(const std::vector<Number>& list) const {
    return Tensor::borrow(element_type_of<Number>, {std::ssize(list)}, list.data());
  }
};

TensorMap as_tensors(const AttributeMap& attributes) {
  TensorMap tensors;
  for (const auto& [name, value] : attributes)
    tensors.emplace(name, std::visit(AttributeAsTensor(), value));
  return tensors;
}

void call_function(KerfOperatorFunction function, KerfCall& call, void* context) {
  // An earlier error must neither be taken for this call's, nor be lost through its success.
  const std::string earlier = kerf_last_error();
  set_last_error("");
  const KerfStatus status = function(&call, context);
  const std::string message = kerf_last_error();
  set_last_error(earlier.c_str());
  if (status != KERF_OK) refuse(message.empty() ? "status " + std::to_string(status) : message);
}

template <typename Call>
Call& inferring(Call* call) {
  if (!required(call, "the call").input_infos) refuse("only `infer` may call this function");
  return *call;
}

template <typename Call>
Call& computing(Call* call) {
  if (!required(call, "the call").inputs) refuse("only `compute` may call this function");
  return *call;
}

std::vector<Dimension> axes_of(const int64_t* shape, const char* const* names, size_t rank) {
  std::vector<Dimension> axes;
  for (const int64_t size : required_array(shape, rank, "the shape")) {
    if (size < KERF_OPEN_SIZE) refuse("an axis has a negative size; use KERF_OPEN_SIZE");
    const char* name = names ? names[axes.size()] : nullptr;
    axes.push_back(size >= 0 ? Dimension{size, ""} : Dimension{std::nullopt, name ? name : ""});
  }
  return axes;
}

}  // namespace

KerfStatus kerf_register_operator(const char* domain, const char* name, KerfOperatorFunction infer,
                                  KerfOperatorFunction compute, void* context) {
  return guard([&] {
    if (infer == nullptr || compute == nullptr) refuse_null("one of the functions");
    CustomOperator custom;
    custom.domain = required_text(domain, "the domain");
    custom.name = required_text(name, "the name");
    custom.infer = [=](const std::vector<TensorInfo>& inputs, const AttributeMap& attributes) {
      KerfCall call{.attributes = as_tensors(attributes), .input_infos = &inputs};
      call_function(infer, call, context);
      return std::move(call.output_infos);
    };
    custom.compute = [=](const std::vector<Tensor>& inputs, const AttributeMap& attributes) {
      KerfCall call{.attributes = as_tensors(attributes), .inputs = &inputs};
      call_function(compute, call, context);
      return std::move(call.outputs);
    };
    register_operator(std::move(custom));
  });
}

KerfStatus kerf_call_input_count(const KerfCall* call, size_t* count) {
  return guard([&] {
    required(count, "the count") =
        required(call, "the call").inputs ? call->inputs->size() : call->input_infos->size();
  });
}

KerfStatus kerf_call_attribute(const KerfCall* call, const char* name, const KerfValue** value) {
  return give(value, [&] {
    const TensorMap& attributes = required(call, "the call").attributes;
    const auto found = attributes.find(required_text(name, "the name"));
    return found == attributes.end() ? nullptr : lend(found->second);
  });
}

KerfStatus kerf_call_fail(KerfCall* call, const char* message) {
  return guard([&] {
    required(call, "the call");
    throw Error(ErrorCode::InvalidInput, required_text(message, "the message"));
  });
}

KerfStatus kerf_call_input_info(const KerfCall* call, size_t index, const KerfInfo** info) {
  return give(info, [&] { return lend(item_at(*inferring(call).input_infos, index, "inputs")); });
}

KerfStatus kerf_call_declare_output(KerfCall* call, KerfType type, const int64_t* shape,
                                    const char* const* axis_names, size_t rank) {
  return guard([&] {
    const bool is_other = type == KERF_STRING || (type >= KERF_SEQUENCE && type <= KERF_NONE);
    TensorInfo info;
    info.type = is_other ? static_cast<ElementType>(type) : number_type(type);
    if (rank != KERF_UNKNOWN_RANK) info.shape = axes_of(shape, axis_names, rank);
    inferring(call).output_infos.push_back(std::move(info));
  });
}

KerfStatus kerf_call_declare_output_like(KerfCall* call, size_t input) {
  return guard([&] {
    const TensorInfo& info = item_at(*inferring(call).input_infos, input, "inputs");
    call->output_infos.push_back(info);
  });
}

KerfStatus kerf_call_input(const KerfCall* call, size_t index, const KerfValue** value) {
  return give(value, [&] { return lend(item_at(*computing(call).inputs, index, "inputs")); });
}

KerfStatus kerf_call_allocate_output(KerfCall* call, KerfType type, const int64_t* shape,
                                     size_t rank, void** data) {
  return give(data, [&] {
    std::vector<Tensor>& outputs = computing(call).outputs;
    return outputs.emplace_back(number_type(type), shape_of(shape, rank)).mutable_data();
  });
}

KerfStatus kerf_call_copy_output(KerfCall* call, const KerfValue* value) {
  return guard([&] { computing(call).outputs.push_back(tensor_of(value).clone()); });
}
