#include "base/fail.h"
#include "ops/families.h"
#include "tensor/convert.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

class Cast final : public Operator {
 public:
  explicit Cast(const Node& node)
      : Operator({.elementwise = true}),
        to_(static_cast<ElementType>(node.attributes.required<int64_t>("to"))) {}

  void infer(Inference& inference) const override {
    Facts& output = inference.output();
    output.type = to_;
    output.dims = inference[0].dims;
    if (to_ == ElementType::Int64 || to_ == ElementType::Int32)
      output.contents = inference[0].contents;
  }

  bool is_view(const Operands& inputs) const override { return inputs.type(0) == to_; }

  Kernel prepare(Preparation& preparation) const override {
    const ElementType from = preparation.type(0);
    if (from == to_) return copy_kernel(preparation);
    if (!is_convertible(from)) fail_on_type(from);
    if (!is_convertible(to_)) fail_on_type(to_);
    return [from, to = to_, count = preparation.count(0)](const Buffers& buffers) {
      buffers.team().for_ranges(count, 4, [&](size_t begin, size_t end) {
        convert_elements(from, buffers.in(0) + begin * element_size(from), to,
                         buffers.out() + begin * element_size(to), end - begin);
      });
    };
  }

 private:
  ElementType to_;
};

}  // namespace

void register_cast(Registry& registry) { registry.add<Cast>("Cast"); }

}  // namespace kerf::ops
