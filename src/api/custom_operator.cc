#include "kerf/custom_operator.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"
#include "graph/model.h"
#include "ops/registry.h"
#include "tensor/convert.h"
#include "tensor/read_only.h"
#include "tensor/types.h"

namespace kerf {
namespace {

AttributeMap public_attributes(const Attributes& attributes) {
  AttributeMap result;
  for (const Attribute& attribute : attributes) {
    std::visit(
        [&]<typename T>(const T& value) {
          if constexpr (std::is_same_v<T, WeightPtr>) {
            result.emplace(attribute.name, value->values());
          } else if constexpr (std::is_constructible_v<AttributeValue, T>) {
            result.emplace(attribute.name, value);
          } else {
            fail(ErrorCode::Unsupported, "a custom operator cannot take an attribute like {}",
                 quote(attribute.name));
          }
        },
        attribute.value);
  }
  return result;
}

/// Calls one of the user's functions, which must give a result for each output.
template <typename Call>
auto call_user(std::string_view role, size_t outputs, const Call& call) {
  decltype(call()) results;
  try {
    results = call();
  } catch (const std::exception& error) {
    fail(ErrorCode::InvalidInput, "its {} failed: {}", role, error.what());
  }
  if (results.size() != outputs)
    fail(ErrorCode::InvalidArgument, "its {} gave {} results for {} outputs", role, results.size(),
         outputs);
  return results;
}

class UserOperator final : public Operator {
 public:
  // Nothing says that the user's kernel is a pure function, so it counts as random.
  UserOperator(const Node& node, std::shared_ptr<const CustomOperator> custom)
      : Operator({.data_dependent = true, .random = true}),
        custom_(std::move(custom)),
        attributes_(public_attributes(node.attributes)),
        output_count_(node.outputs().size()) {}

  void infer(Inference& inference) const override {
    std::vector<Facts> outputs = apply_rule(inference.all());
    for (size_t i = 0; i < outputs.size(); ++i) inference.output(i) = std::move(outputs[i]);
  }

  std::vector<Tensor> evaluate(std::span<const Tensor> inputs) const override {
    std::vector<Tensor> views(inputs.begin(), inputs.end());
    std::vector<Facts> facts(inputs.size());
    std::vector<const Facts*> known;
    for (size_t i = 0; i < views.size(); ++i) {
      facts[i] = Facts::of(views[i].type(), views[i].shape());
      known.push_back(views[i].type() == ElementType::Undefined ? nullptr : &facts[i]);
      views[i] = read_only(views[i]);
    }
    const std::vector<Facts> promised = apply_rule(known);
    std::vector<Tensor> results =
        call_user("kernel", output_count_, [&] { return custom_->compute(views, attributes_); });
    for (size_t i = 0; i < results.size(); ++i) {
      const Facts actual = Facts::of(results[i].type(), results[i].shape());
      if (actual.type != promised[i].type ||
          (promised[i].dims && !may_match(*promised[i].dims, *actual.dims))) {
        fail(ErrorCode::InvalidArgument,
             "its kernel gave {} where its shape rule says {}; mend one of them", actual.describe(),
             promised[i].describe());
      }
      results[i] = read_only(aligned(results[i]));  // The user may have kept it.
    }
    return results;
  }

 private:
  std::vector<Facts> apply_rule(std::span<const Facts* const> inputs) const {
    std::vector<TensorInfo> infos(inputs.size());
    Dims open;  // The name of each is its index.
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i]) continue;
      if (inputs[i]->type == ElementType::Undefined ||
          (!inputs[i]->dims && has_elements(inputs[i]->type)))
        throw Undecided();
      infos[i] = inputs[i]->to_info("");
      for (size_t axis = 0; infos[i].shape && axis < infos[i].shape->size(); ++axis) {
        const Dim& size = (*inputs[i]->dims)[axis];
        if (size.is_number()) continue;
        if (std::ranges::count(open, size) == 0) open.push_back(size);
        (*infos[i].shape)[axis].name = axis_name(std::ranges::find(open, size) - open.begin());
      }
    }
    std::vector<Facts> outputs;
    for (const TensorInfo& info : call_user("shape rule", output_count_,
                                            [&] { return custom_->infer(infos, attributes_); })) {
      Facts& facts = outputs.emplace_back(Facts::of(info));
      for (size_t axis = 0; facts.dims && axis < facts.dims->size(); ++axis) {
        Dim& size = (*facts.dims)[axis];
        if (!size.is_number()) size = Dim::unknown();
        for (ptrdiff_t index = 0; index < std::ssize(open); ++index) {
          if ((*info.shape)[axis].name == axis_name(index)) size = open[index];
        }
      }
    }
    return outputs;
  }

  static std::string axis_name(ptrdiff_t index) { return fmt::format("size{}", index); }

  std::shared_ptr<const CustomOperator> custom_;
  AttributeMap attributes_;
  size_t output_count_;
};

}  // namespace

void register_operator(CustomOperator custom) {
  if (custom.name.empty() || !custom.infer || !custom.compute) {
    fail(ErrorCode::InvalidArgument, "a custom operator needs a name, a shape rule and a kernel");
  }
  static const std::vector<OperatorName> built_in = Registry::global().names();
  const OperatorName name(canonical_domain(custom.domain), custom.name, 0,
                          std::numeric_limits<size_t>::max());
  if (std::ranges::any_of(built_in, [&](const OperatorName& own) {
        return own.domain == name.domain && own.op_type == name.op_type;
      })) {
    fail(ErrorCode::InvalidArgument,
         "Kerf has the operator {} already; give yours a domain of its own", quote(custom.name));
  }
  const auto shared = std::make_shared<const CustomOperator>(std::move(custom));
  Registry::global().add(
      name, [shared](const Node& node) { return std::make_shared<UserOperator>(node, shared); });
}

std::map<std::string, std::vector<std::string>> supported_operators() {
  std::map<std::string, std::vector<std::string>> names;
  for (const OperatorName& name : Registry::global().names())
    names[name.domain].push_back(name.op_type);
  return names;
}

}  // namespace kerf
