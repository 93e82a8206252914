#include "providers/onnxruntime/piece_session.h"

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "format/onnx_writer.h"
#include "kerf/text.h"
#include "tensor/shape.h"

namespace kerf::onnxruntime {
namespace {

bool has_tensor_attribute(const Node& node) {
  return std::ranges::any_of(node.attributes, [](const Attribute& attribute) {
    return std::holds_alternative<WeightPtr>(attribute.value);
  });
}

/// Large weights are declared as external data, and come from where they lie in memory. So the
/// model's message stays small, and the library's copy is the only one that lasts.
Owned<OrtSession> open_with_weights(const Library& library, ModelDefinition& model,
                                    OrtSessionOptions& options) {
  // Tensors in attributes have no names to be given by.
  if (std::ranges::any_of(model.graph.nodes(), has_tensor_attribute))
    return library.open_session(encode_self_contained(model).to_string(), options);
  model.header.has_external_data = true;
  // No file has this name, so a weight that is not given below is an error.
  const std::string message = encode_onnx(model, "/dev/null/weights").model.to_string();
  std::vector<Tensor> elements;
  std::vector<Owned<OrtValue>> tensors;
  for (const Value& value : model.graph.values()) {
    const WeightPtr& weight = value.initializer;
    if (!weight || weight->byte_size() < kSmallestExternal) continue;
    if (bit_width(weight->type()) < 8) {
      Message packed;
      packed.append_elements(weight);
      const auto bytes = std::make_shared<std::string>(packed.to_string());
      elements.push_back(
          Tensor::borrow(ElementType::UInt8, {std::ssize(*bytes)}, bytes->data(), bytes));
    } else {
      elements.push_back(weight->unaligned_values());
    }
    tensors.push_back(
        library.borrow(Facts::of(weight), elements.back().data(), elements.back().byte_size()));
    const char* name = value.name().c_str();
    const OrtValue* tensor = tensors.back().get();
    library.check(library->AddExternalInitializers(&options, &name, &tensor, 1));
  }
  Owned<OrtSession> session = library.open_session(message, options);
  for (const Value& value : model.graph.values()) {
    if (value.initializer) value.initializer->release_pages();
  }
  return session;
}

size_t bytes_of(const Value& value) {
  return byte_count(value.facts.type, value.facts.shape().value());
}

class PieceSession final : public Executable {
 public:
  PieceSession(const Library& library, ModelDefinition model, OrtSessionOptions& options)
      : library_(library),
        model_(std::move(model)),
        session_(open_with_weights(library, model_, options)) {
    for (const Value* input : graph().inputs()) input_names_.push_back(input->name().c_str());
    for (const Value* output : graph().outputs()) output_names_.push_back(output->name().c_str());
  }

  void send(std::span<const void* const> inputs, Team& /*team*/) override {
    inputs_.clear();
    for (const Value* input : graph().inputs())
      inputs_.push_back(library_.borrow(input->facts, inputs[inputs_.size()], bytes_of(*input)));
  }

  void compute(Team& /*team*/) override {
    std::vector<OrtValue*> inputs;
    for (const Owned<OrtValue>& input : inputs_) inputs.push_back(input.get());
    std::vector<OrtValue*> outputs(output_names_.size());
    outputs_.clear();
    library_.check(
        library_->Run(session_.get(), nullptr, input_names_.data(), inputs.data(), inputs.size(),
                      output_names_.data(), outputs.size(), outputs.data()),
        ErrorCode::InvalidInput);
    for (OrtValue* output : outputs) outputs_.emplace_back(output, library_->ReleaseValue);
  }

  void receive(std::span<void* const> outputs, Team& /*team*/) override {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value& output = *graph().outputs()[i];
      if (const Shape shape = shape_of(*outputs_[i]); shape != output.facts.shape()) {
        fail(ErrorCode::Unsupported,
             "ONNX Runtime gave the shape {} for a result of {}; keep its operator on the CPU with "
             "the option 'operators'",
             format_shape(shape), output.facts.describe());
      }
      void* elements = nullptr;
      library_.check(library_->GetTensorMutableData(outputs_[i].get(), &elements));
      std::memcpy(outputs[i], elements, bytes_of(output));
    }
    outputs_.clear();
  }

 private:
  const Graph& graph() const { return model_.graph; }

  Shape shape_of(const OrtValue& value) const {
    OrtTensorTypeAndShapeInfo* info = nullptr;
    library_.check(library_->GetTensorTypeAndShape(&value, &info));
    const Owned<OrtTensorTypeAndShapeInfo> owned(info, library_->ReleaseTensorTypeAndShapeInfo);
    size_t rank = 0;
    library_.check(library_->GetDimensionsCount(info, &rank));
    Shape shape(rank);
    library_.check(library_->GetDimensions(info, shape.data(), rank));
    return shape;
  }

  const Library& library_;
  ModelDefinition model_;
  Owned<OrtSession> session_;
  std::vector<const char*> input_names_;
  std::vector<const char*> output_names_;
  std::vector<Owned<OrtValue>> inputs_;
  std::vector<Owned<OrtValue>> outputs_;
};

}  // namespace

std::unique_ptr<Executable> open_piece(const Library& library, ModelDefinition model,
                                       OrtSessionOptions& options) {
  return std::make_unique<PieceSession>(library, std::move(model), options);
}

}  // namespace kerf::onnxruntime
