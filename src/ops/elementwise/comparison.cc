#include <functional>
#include <string_view>

#include "ops/elementwise/broadcast.h"
#include "ops/registry.h"
#include "tensor/strided_walk.h"
#include "tensor/types.h"

namespace kerf::ops {
namespace {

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
    return broadcast_kernel(preparation, binary_loop<uint8_t, uint8_t, bool, Function>);
  }
};

struct ExclusiveOr {
  bool operator()(bool a, bool b) const { return a != b; }
};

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
            const auto [condition_step, yes_step, no_step] = walk.steps();
            const auto* condition = buffers.in<uint8_t>(0) + offsets[0];
            const T* yes = buffers.in<T>(1) + offsets[1];
            const T* no = buffers.in<T>(2) + offsets[2];
            T* out = buffers.out<T>() + index;
            for (size_t i = 0; i < count; ++i) {
              out[i] = condition[i * condition_step] != 0 ? yes[i * yes_step] : no[i * no_step];
            }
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
