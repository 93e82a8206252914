#include "base/fail.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// Cast, and CastLike, which takes the type from its second input.
class Cast final : public Operator {
 public:
  explicit Cast(const Node& node)
      : Operator({.elementwise = node.is("Cast")}),
        to_(static_cast<ElementType>(node.attributes.integer("to", 0))) {}

  void infer(Inference& inference) const override {
    Facts& output = inference.output();
    const ElementType to = output.type = target(inference);
    output.dims = inference[0].dims;
    if (to == ElementType::Int64 || to == ElementType::Int32)
      output.contents = inference[0].contents;
  }

  bool is_view(const Operands& inputs) const override { return inputs.type(0) == target(inputs); }

  Kernel prepare(Preparation& preparation) const override {
    const ElementType from = preparation.type(0);
    const ElementType to = target(preparation);
    if (from == to) return copy_kernel(preparation);
    if (!is_convertible(from)) fail_on_type(from);
    if (!is_convertible(to)) fail_on_type(to);
    return [from, to, count = preparation.count(0)](const Buffers& buffers) {
      buffers.team().for_ranges(count, 4, [&](size_t begin, size_t end) {
        convert_elements(from, buffers.in(0) + begin * element_size(from), to,
                         buffers.out() + begin * element_size(to), end - begin);
      });
    };
  }

 private:
  ElementType target(const Operands& inputs) const { return inputs.has(1) ? inputs.type(1) : to_; }

  ElementType to_;
};

}  // namespace

void register_cast(Registry& registry) {
  registry.add<Cast>("Cast");
  registry.add<Cast>("CastLike");
}

}  // namespace kerf::ops
