#include "api/guard.h"
#include "format/onnx_writer.h"
#include "kerf/pipeline.h"
#include "pipeline/pipeline_writer.h"

namespace kerf {

void Model::save(const std::filesystem::path& path) const {
  guarded([&] { write_onnx(*definition_, path); });
}

std::string Model::to_bytes() const {
  return guarded([&] { return encode_self_contained(*definition_).to_string(); });
}

std::filesystem::path Pipeline::save(const std::filesystem::path& folder,
                                     const std::string& prefix) const {
  if (prefix.find('/') != std::string::npos) {
    fail(ErrorCode::InvalidArgument, "the prefix {} has a '/'; make that part of the folder",
         quote(prefix));
  }
  return guarded([&] { return write_pipeline(*definition_, folder, prefix); });
}

}  // namespace kerf
