#include "format/foreign_files.h"

#include <array>

namespace kerf {
namespace {

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view explanation;
};

constexpr std::string_view kCheckpoint =
    "this is a zip archive or a pickle, such as a PyTorch checkpoint; unpack it, or export it with "
    "torch.onnx.export";

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "version https://git-lfs",
     "this is a Git LFS pointer, not the model; fetch the model with `git lfs pull`"},
    {0, "PK\x03\x04", kCheckpoint},
    {0, "\x80\x02", kCheckpoint},
    {0, "\x80\x04", kCheckpoint},
    {0, "\x1f\x8b", "this file is compressed with gzip; unpack it first"},
    {0, "\x89HDF", "this is an HDF5 file, such as a Keras model; convert it with tf2onnx"},
    {0, "\x93NUMPY", "this is a NumPy array, which can be a model's input but is no model"},
    {0, "\x89KERFENC", "this is an encrypted model, which only its path can open; give that"},
    {0, "GGUF", "this is a GGUF model; find an ONNX export of it"},
    {4, "TFL3", "this is a TFLite model; convert it with tf2onnx"},
    {4, "ORTM", "this is in ONNX Runtime's .ort format; use the .onnx file that it was made from"},
    {8, "{\"", "this is a safetensors file, with weights but no graph; export the model to ONNX"},
});

}  // namespace

std::optional<std::string_view> explain_foreign_file(std::string_view contents) {
  if (contents.empty()) return "the file is empty (0 bytes); download or export it again";
  for (const Signature& signature : kSignatures) {
    if (contents.size() > signature.offset &&
        contents.substr(signature.offset).starts_with(signature.bytes)) {
      return signature.explanation;
    }
  }
  const size_t first = contents.substr(0, 256).find_first_not_of(" \t\r\n\xef\xbb\xbf");
  if (first != std::string_view::npos && contents[first] == '<') {
    return "this is an HTML web page, not the model; download the file that the page links to";
  }
  return {};
}

}  // namespace kerf
