#include "ops/registry.h"

#include "ops/families.h"

namespace kerf {

const Registry& Registry::builtin() {
  static const Registry registry = [] {
    Registry all;
#define KERF_REGISTER(family) ops::register_##family(all);
    KERF_OPERATOR_FAMILIES(KERF_REGISTER)
#undef KERF_REGISTER
    return all;
  }();
  return registry;
}

void Registry::add(std::string_view op_type, Factory factory, std::string_view domain) {
  factories_[{std::string(domain), std::string(op_type)}] = std::move(factory);
}

const Registry::Factory* Registry::find(const Operation& operation) const {
  const auto found = factories_.find({operation.domain, operation.op_type});
  return found == factories_.end() ? nullptr : &found->second;
}

}  // namespace kerf
