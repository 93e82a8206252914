#include "kerf/tensor_files.h"

#include <array>

#include "base/fail.h"
#include "format/npy.h"
#include "format/stored_weight.h"
#include "format/zip.h"

namespace kerf {
namespace {

constexpr std::string_view kMemberSuffix = ".npy";

TensorMap read_npz(const Bytes& file) {
  TensorMap tensors;
  for (const auto& member : read_zip(file)) {
    std::string name = member.first;
    if (name.ends_with(kMemberSuffix)) name.resize(name.size() - kMemberSuffix.size());
    tensors[name] = with_context([&] { return "array " + quote(name); },
                                 [&] { return read_npy(member.second); });
  }
  return tensors;
}

TensorMap read_tensor_proto(const Bytes& file, const std::filesystem::path& path) {
  ExternalData external(path, nullptr, {});
  const auto weight = StoredWeight::read(file, external);
  return {{weight->record().name, weight->values()}};
}

}  // namespace

TensorMap load_tensors(const std::filesystem::path& path) {
  const Bytes file = Bytes::map_file(path);
  return with_context([&] { return "cannot read " + quote(path.string()); },
                      [&]() -> TensorMap {
                        if (file.view().starts_with("PK")) return read_npz(file);
                        if (file.view().starts_with("\x93NUMPY")) return {{"", read_npy(file)}};
                        if (path.extension() == ".pb") return read_tensor_proto(file, path);
                        fail(ErrorCode::InvalidInput,
                             "it is no .npy, .npz or .pb file; write the tensor with numpy.save");
                      });
}

void save_tensors(const TensorMap& tensors, const std::filesystem::path& path) {
  ZipWriter archive(path);
  for (const auto& [name, tensor] : tensors) {
    const NpyFile file = with_context([&key = name] { return "cannot save " + quote(key); },
                                      [&value = tensor] { return encode_npy(value); });
    const std::array<std::string_view, 2> pieces = {
        file.header, {static_cast<const char*>(file.elements.data()), file.elements.byte_size()}};
    archive.add(name + std::string(kMemberSuffix), pieces);
  }
  archive.commit();
}

}  // namespace kerf
