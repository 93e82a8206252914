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

/// Elements of under 8 bits are packed, and then fill only the start of the tensor's bytes.
Tensor as_in_a_file(const WeightPtr& weight) {
  if (bit_width(weight->type()) >= 8) return weight->unaligned_values();
  Message packed;
  packed.append_elements(weight);
  Tensor tensor(weight->type(), weight->shape());
  packed.to_string().copy(static_cast<char*>(tensor.mutable_data()), packed.size());
  return tensor;
}

std::vector<const char*> c_strings(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

class PieceRunner final : public Executable {
 public:
  PieceRunner(const Library& library, const Graph& piece, const Graph& model,
              std::vector<Tensor> constants, std::shared_ptr<OrtSession> session)
      : library_(library),
        piece_(piece),
        constants_(std::move(constants)),
        session_(std::move(session)),
        input_names_(names_of(model.inputs())),
        output_names_(names_of(model.outputs())) {}

  void send(std::span<const void* const> inputs, Team& /*team*/) override {
    inputs_.clear();
    for (const Value* input : piece_.inputs()) {
      const Facts& facts = input->facts;
      inputs_.push_back(library_.borrow(
          Tensor::borrow(facts.type, facts.shape().value(), inputs[inputs_.size()])));
    }
    for (const Tensor& constant : constants_) inputs_.push_back(library_.borrow(constant));
  }

  void compute(Team& /*team*/) override {
    std::vector<OrtValue*> inputs;
    for (const Owned<OrtValue>& input : inputs_) inputs.push_back(input.get());
    std::vector<OrtValue*> outputs(output_names_.size());
    outputs_.clear();
    library_.check(library_->Run(session_.get(), nullptr, c_strings(input_names_).data(),
                                 inputs.data(), inputs.size(), c_strings(output_names_).data(),
                                 outputs.size(), outputs.data()),
                   ErrorCode::InvalidInput);
    for (OrtValue* output : outputs) outputs_.emplace_back(output, library_->ReleaseValue);
  }

  void receive(std::span<void* const> outputs, Team& /*team*/) override {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Value& output = *piece_.outputs()[i];
      const Shape shape = shape_of(*outputs_[i]);
      if (shape != output.facts.shape()) {
        fail(ErrorCode::Unsupported,
             "ONNX Runtime gave the shape {} for a result of {}; keep its operator on the CPU with "
             "the option 'operators'",
             format_shape(shape), output.facts.describe());
      }
      void* elements = nullptr;
      library_.check(library_->GetTensorMutableData(outputs_[i].get(), &elements));
      std::memcpy(outputs[i], elements, byte_count(output.facts.type, shape));
    }
    outputs_.clear();
  }

 private:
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
  const Graph& piece_;
  std::vector<Tensor> constants_;
  std::shared_ptr<OrtSession> session_;
  std::vector<std::string> input_names_;
  std::vector<std::string> output_names_;
  std::vector<Owned<OrtValue>> inputs_;
  std::vector<Owned<OrtValue>> outputs_;
};

}  // namespace

std::string message_of(ModelDefinition& model) {
  // Tensors in attributes have no names to be given by.
  model.header.has_external_data = std::ranges::none_of(model.graph.nodes(), has_tensor_attribute);
  // No file has this name, so a weight that is not given from memory is an error.
  return encode_onnx(model, "/dev/null/weights").model.to_string();
}

Owned<OrtSession> open_with_weights(const Library& library, const ModelDefinition& model,
                                    const std::string& message, OrtSessionOptions& options) {
  if (model.header.has_external_data != true) return library.open_session(message, options);
  std::vector<Tensor> elements;
  std::vector<Owned<OrtValue>> tensors;
  for (const Value& value : model.graph.values()) {
    const WeightPtr& weight = value.initializer;
    if (!weight || weight->byte_size() < kSmallestExternal) continue;
    elements.push_back(as_in_a_file(weight));
    tensors.push_back(library.borrow(elements.back()));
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

std::unique_ptr<Executable> piece_runner(const Library& library, const Graph& piece,
                                         const Graph& model, std::vector<Tensor> constants,
                                         std::shared_ptr<OrtSession> session) {
  return std::make_unique<PieceRunner>(library, piece, model, std::move(constants),
                                       std::move(session));
}

}  // namespace kerf::onnxruntime
