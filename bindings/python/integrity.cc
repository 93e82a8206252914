#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "kerf/integrity.h"
#include "parts.h"
#include "text_caster.h"
#include "without_gil.h"

namespace kerf::python {

namespace nb = nanobind;

void bind_integrity(nb::module_& module) {
  using Text = std::optional<std::string>;
  using Path = const std::string&;
  nb::class_<Trust>(module, "Trust")
      .def(nb::init<Text, Text, Text>(), nb::arg().none(), nb::arg().none(), nb::arg().none());
  module.def("read_key", [](Path path) { return read_key(path); }, WithoutGil());
  module.def(
      "load", [](Path path, const Trust& trust) { return Model::load(path, trust); }, WithoutGil());
  module.def(
      "save",
      [](const Model& model, Path path, const std::map<std::string, std::string>& metadata,
         bool seals, const Text& key) { return save(model, path, {metadata, seals, key}); },
      WithoutGil());
  module.def(
      "seal", [](Path path, const Text& key) { return to_json(seal(path, key)); }, WithoutGil());
  module.def(
      "verify",
      [](Path path, const Text& sha256, const Text& md5, const Text& key) {
        return to_json(verify(path, {sha256, md5, key}));
      },
      WithoutGil());
  module.def("generate_signing_key", [](Path path) { return generate_signing_key(path).string(); });
  module.def("generate_secret_key", [](Path path) { generate_secret_key(path); });
  module.def(
      "encrypt", [](Path path, Path output, const Text& secret) { encrypt(path, output, secret); },
      WithoutGil());
  module.def(
      "decrypt",
      [](Path path, Path output, const Text& secret) {
        const std::vector<std::filesystem::path> files = decrypt(path, output, secret);
        return std::vector<std::string>(files.begin(), files.end());
      },
      WithoutGil());
}

}  // namespace kerf::python
