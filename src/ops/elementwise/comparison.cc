#include <functional>
#include <string_view>

#include "ops/elementwise/broadcast.h"
#include "ops/registry.h"
#include "tensor/blockwise.h"
#include "tensor/strided_walk.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

/// Calls `use(at)` with the function that gives an operand's elements. Its step, 0 or 1, is then
/// known to the compiler, which can turn the loop into vectors.
template <typename T, typename Use>
void with_elements(const T* data, size_t step, const Use& use) {
  if (step == 0) {
    use([only = *data](size_t /*index*/) { return only; });
  } else {
    use([data](size_t index) { return data[index]; });
  }
}

/// A BinaryLoop for the types that large masks are made from.
template <typename T, typename Function>
void mask_loop(const void* a, size_t a_step, const void* b, size_t b_step, void* out,
               size_t count) {
  with_elements(static_cast<const T*>(a), a_step, [&](auto left) {
    with_elements(static_cast<const T*>(b), b_step, [&](auto right) {
      fill_blockwise(static_cast<uint8_t*>(out), count,
                     [=](size_t i) { return Function()(left(i), right(i)); });
    });
  });
}

template <typename Relation>
class Compare final : public BroadcastOperator {
 public:
  explicit Compare(const Node& /*node*/) {}

  void infer(Inference& inference) const override {
    BroadcastOperator::infer(inference);
    // Exporters compare sizes with -1, which the sign of their difference decides.
    trace_elements(inference, [](const Dims& x) -> std::optional<Dim> {
      if (x[0] == x[1]) return int64_t{Relation()(0, 0)};
      if ((x[0] - x[1] - 1).is_never_negative()) return int64_t{Relation()(1, 0)};
      if ((x[1] - x[0] - 1).is_never_negative()) return int64_t{Relation()(0, 1)};
      return std::nullopt;
    });
  }

  Kernel prepare(Preparation& preparation) const override {
    const ElementType type = preparation.type(0);
    if (type == ElementType::Float32)
      return broadcast_kernel(preparation, mask_loop<float, Relation>);
    if constexpr (std::is_same_v<Relation, std::equal_to<>>) {
      if (type == ElementType::String) {
        return broadcast_kernel(preparation,
                                binary_loop<std::string_view, std::string_view, bool, Relation>);
      }
    }
    return broadcast_kernel(preparation,
                            visit_number(type == ElementType::Bool ? ElementType::UInt8 : type,
                                         []<typename T>(T) -> BinaryLoop {
                                           return binary_loop<T, T, bool, Relation>;
                                         }));
  }
};

template <typename Function>
class Logic final : public BroadcastOperator {
 public:
  explicit Logic(const Node& /*node*/) {}

  Kernel prepare(Preparation& preparation) const override {
    return broadcast_kernel(preparation, mask_loop<uint8_t, Function>);
  }
};

struct ExclusiveOr {
  bool operator()(bool a, bool b) const { return a != b; }
};

/// Chooses by masking bits, since a branch on a condition without a pattern would cost many times
/// as much.
template <typename T>
void choose(const uint8_t* condition, const T* yes, const T* no,
            const StridedWalk<3>::Offsets& steps, T* out, size_t count) {
  if constexpr (std::is_same_v<T, uint32_t>) {
    if (steps[0] == 1) {
      with_elements(yes, steps[1], [&](auto first) {
        with_elements(no, steps[2], [&](auto second) {
          fill_blockwise(out, count, [=](size_t i) {
            const T mask = 0 - T{condition[i] != 0};
            return (first(i) & mask) | (second(i) & ~mask);
          });
        });
      });
      return;
    }
  }
  for (size_t i = 0; i < count; ++i)
    out[i] = condition[i * steps[0]] != 0 ? yes[i * steps[1]] : no[i * steps[2]];
}

class Where final : public Operator {
 public:
  explicit Where(const Node& /*node*/) : Operator({.overwritable = {1, 2}, .elementwise = true}) {}

  void infer(Inference& inference) const override {
    inference.output().dims = broadcast_dims(inference);
    trace_elements(inference, [](const Dims& x) -> std::optional<Dim> {
      if (!x[0].is_number()) return std::nullopt;
      return x[0] == 0 ? x[2] : x[1];
    });
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape& shape = preparation.output().shape;
    const auto strides = [&](size_t input) {
      return broadcast_strides(preparation.shape(input), shape);
    };
    const StridedWalk<3> walk(shape, {strides(0), strides(1), strides(2)});
    return visit_size(preparation.type(1), [&]<typename T>(T) -> Kernel {
      return [walk](const Buffers& buffers) {
        buffers.team().for_ranges(walk.size(), 2, [&](size_t begin, size_t end) {
          walk.for_runs(begin, end, [&](size_t index, const auto& offsets, size_t count) {
            choose(buffers.in<uint8_t>(0) + offsets[0], buffers.in<T>(1) + offsets[1],
                   buffers.in<T>(2) + offsets[2], walk.steps(), buffers.out<T>() + index, count);
          });
        });
      };
    });
  }
};

}  // namespace

void register_comparison(Registry& registry) {
  registry.add<Compare<std::equal_to<>>>("Equal");
  registry.add<Compare<std::greater<>>>("Greater");
  registry.add<Compare<std::greater_equal<>>>("GreaterOrEqual");
  registry.add<Compare<std::less<>>>("Less");
  registry.add<Compare<std::less_equal<>>>("LessOrEqual");
  registry.add<Logic<std::logical_and<>>>("And");
  registry.add<Logic<std::logical_or<>>>("Or");
  registry.add<Logic<ExclusiveOr>>("Xor");
  registry.add<Where>("Where");
}

}  // namespace kerf::ops
