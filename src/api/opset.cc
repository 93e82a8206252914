#include "api/guard.h"
#include "kerf/model.h"
#include "passes/opset/change_opset.h"

namespace kerf {

Model Model::load(const std::filesystem::path& path, int64_t target_opset) {
  return load(path).with_opset(target_opset);
}

Model Model::with_opset(int64_t opset) const {
  return guarded([&] {
    return Model(std::make_shared<const ModelDefinition>(change_opset(*definition_, opset)));
  });
}

}  // namespace kerf
