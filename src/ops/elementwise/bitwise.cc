#include <functional>
#include <utility>

#include "ops/elementwise/broadcast.h"
#include "ops/registry.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

template <typename Visitor>
decltype(auto) visit_unsigned(ElementType type, const Visitor& visit) {
  switch (element_size(type)) {
    case 1: return visit(uint8_t{});
    case 2: return visit(uint16_t{});
    case 4: return visit(uint32_t{});
    case 8: return visit(uint64_t{});
    default: fail_on_type(type);
  }
}

template <typename T>
bool is_within_width(T distance) {
  return std::cmp_greater_equal(distance, 0) && std::cmp_less(distance, 8 * sizeof(T));
}

struct ShiftLeft {
  template <typename T>
  uint64_t operator()(T bits, T distance) const {
    return is_within_width(distance) ? static_cast<uint64_t>(bits) << distance : 0;
  }
};

struct ShiftRight {
  template <typename T>
  T operator()(T bits, T distance) const {
    if (is_within_width(distance)) return static_cast<T>(bits >> distance);
    return static_cast<T>(std::cmp_less(bits, 0) ? -1 : 0);
  }
};

/// A function of two integers to which their signs make no difference.
template <typename Function>
class Bitwise final : public BroadcastOperator {
 public:
  explicit Bitwise(const Node& /*node*/) {}

  Kernel prepare(Preparation& preparation) const override {
    const auto loop = []<typename T>(T) -> BinaryLoop { return binary_loop<T, T, T, Function>; };
    return broadcast_kernel(preparation, visit_unsigned(preparation.type(0), loop));
  }
};

class RightShift final : public BroadcastOperator {
 public:
  Kernel prepare(Preparation& preparation) const override {
    const auto loop = []<typename T>(T) -> BinaryLoop { return binary_loop<T, T, T, ShiftRight>; };
    return broadcast_kernel(
        preparation,
        visit_among<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(
            preparation.type(0), loop));
  }
};

class BitwiseNot final : public UnaryOperator {
 public:
  explicit BitwiseNot(const Node& /*node*/) {}

  Kernel prepare(Preparation& preparation) const override {
    return visit_unsigned(preparation.type(0), [&]<typename T>(T) {
      return map_kernel<T>(preparation, std::bit_not<>());
    });
  }
};

}  // namespace

void register_bitwise(Registry& registry) {
  registry.add<Bitwise<std::bit_and<>>>("BitwiseAnd");
  registry.add<Bitwise<std::bit_or<>>>("BitwiseOr");
  registry.add<Bitwise<std::bit_xor<>>>("BitwiseXor");
  registry.add<BitwiseNot>("BitwiseNot");
  registry.add("BitShift", [](const Node& node) -> OperatorPtr {
    if (node.attributes.choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}}))
      return std::make_shared<Bitwise<ShiftLeft>>(node);
    return std::make_shared<RightShift>();
  });
}

}  // namespace kerf::ops
