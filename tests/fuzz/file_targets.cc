#include <fmt/core.h>
#include <zlib.h>

#include <fstream>

#include "format/npy.h"
#include "format/onnx_reader.h"
#include "format/zip.h"
#include "integrity/cipher.h"
#include "integrity/digest_list.h"
#include "integrity/encrypted_model.h"
#include "integrity/magic.h"
#include "kerf/kerf.h"
#include "pipeline/manifest.h"
#include "pipeline/pipeline_file.h"
#include "targets.h"

namespace kerf::fuzz {
namespace {

namespace fs = std::filesystem;

/// From "x" by way of "hidden" to "y". tests/fuzz/seeds.py knows these names.
Model two_layers() {
  ModelEditor editor;
  editor.add_input({"x", ElementType::Float32, {{{2, ""}, {8, ""}}}});
  for (const auto& [from, to] : {std::pair("x", "hidden"), std::pair("hidden", "y")}) {
    std::vector<float> values(64);
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i * *to % 11) - 5;
    editor.add_node({"MatMul", {from, editor.add_constant(Tensor::of({8, 8}, values))}, {to}});
  }
  editor.add_output("y");
  return editor.build();
}

std::string contents_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void overwrite(const fs::path& path, std::string_view contents) {
  fs::remove(path);
  std::ofstream(path, std::ios::binary) << contents;
}

std::vector<float> run_on_ones(const Pipeline& model, const SessionOptions& options) {
  const Tensor ones = Tensor::of({2, 8}, std::vector<float>(16, 1));
  const Tensor result = Session(model, options).run({{"x", ones}}).at(0);
  return {result.values<float>().begin(), result.values<float>().end()};
}

void read_array(const Bytes& file) {
  const Tensor tensor = read_npy(file).clone();
  const NpyFile saved = encode_npy(tensor);
  const std::string_view elements(static_cast<const char*>(saved.elements.data()),
                                  saved.elements.byte_size());
  Tensor again;
  require(attempt([&] { again = read_npy(exact_copy(saved.header + std::string(elements))); }) &&
              again.shape() == tensor.shape() && again.type() == tensor.type(),
          "a saved array is read as it was");
}

}  // namespace

void arrays(std::string_view input) {
  if (!input.starts_with("PK")) return read_array(exact_copy(input));
  for (const auto& [name, member] : read_zip(exact_copy(input))) read_array(member);
}

void pipeline(std::string_view input) {
  static const fs::path folder = [] {
    const fs::path stages = scratch_folder("pipeline") / "stages";
    split(two_layers(), {.at = {"hidden"}}).pipeline.save(stages);
    fs::copy_file(stages / "stage1.onnx", stages / "../outside.onnx");
    fs::create_symlink("../outside.onnx", stages / "link.onnx");
    return fs::canonical(stages);
  }();
  const fs::path manifest = folder / Manifest::kFileName;
  const auto open = [&](const fs::path& file) {
    if (file == manifest) return exact_copy(input);
    Bytes contents = Bytes::map_file(file);
    require(fs::canonical(file).parent_path() == folder, "a stage lies in its pipeline's folder");
    return contents;
  };
  attempt([&] { parse_digest_list(exact_copy(input).view()); });  // A seal is text too.
  for (const bool checks_digests : {false, true}) {
    const Pipeline stages(std::make_shared<const PipelineDefinition>(
        open_pipeline(manifest, checks_digests, {.open = open})));
    attempt([&] { Session(stages, {.threads = 1}).run(sample_inputs(stages)); });
  }
}

/// The input is a change to a right file, since that depends on the processor: two bytes of its new
/// length, and then a mask, which starts at its end.
void cache(std::string_view input) {
  static const Model model = two_layers();
  static const SessionOptions options{.threads = 1, .cache_dir = scratch_folder("cache")};
  static const std::vector<float> expected = run_on_ones(model, options);
  static const fs::path file = *fs::directory_iterator(options.cache_dir);
  static const std::string right = contents_of(file);
  if (input.size() < 2) return;

  std::string changed = right;
  const auto shift =
      static_cast<int16_t>(static_cast<uint8_t>(input[0]) * 256 + static_cast<uint8_t>(input[1]));
  changed.resize(std::max<ptrdiff_t>(std::ssize(right) + shift, 0));
  input = input.substr(2, changed.size());
  for (size_t i = 0; i < input.size(); ++i) changed[changed.size() - 1 - i] ^= input[i];
  // The fuzzer can work out a checksum, which is no defence against a forger.
  constexpr size_t kTrailerBytes = 74;
  if (changed != right && changed.size() == right.size()) {
    const auto sum =
        crc32_z(0, reinterpret_cast<const Bytef*>(changed.data()), changed.size() - kTrailerBytes);
    if (changed.ends_with(fmt::format(" {:08x}\n", sum)) &&
        !changed.starts_with(right.substr(0, right.size() - kTrailerBytes)))
      return;
  }

  overwrite(file, changed);
  std::vector<float> results;
  require(attempt([&] { results = run_on_ones(model, options); }) && results == expected,
          "a damaged cache changes no result");
  require(contents_of(file) == right, "a damaged cache is rebuilt");
}

/// An input that does not start as an encrypted file does is encrypted first, which takes it past
/// the authentication to the list of files.
void encrypted(std::string_view input) {
  const std::string key(64, '7');
  std::string sealed;
  if (is_encrypted(input)) {
    constexpr size_t kCostAt = 9;
    // Between these, a passphrase's key is slow to derive on purpose.
    if (input.size() > kCostAt && input[kCostAt] > 6 && input[kCostAt] <= 20) return;
    sealed = input;
  } else {
    const auto sink = [&](std::string_view bytes) { sealed += bytes; };
    Encryptor encryptor(key, sink);
    encryptor.write(input);
    encryptor.finish();
  }
  const std::vector<NamedFile> files = decrypt_in_memory(exact_copy(sealed), key);
  for (const NamedFile& file : files) {
    const std::string placed = (fs::path("/folder") / file.name).lexically_normal();
    require(placed.starts_with("/folder/"), "a decrypted file lies below its folder");
  }
  if (is_encrypted(input)) {
    sealed[sealed.size() / 2] ^= 1;
    require(!attempt([&] { decrypt_in_memory(exact_copy(sealed), key); }), "a change is noticed");
  }
  const fs::path folder = "/nowhere.enc";
  const auto open = [&](const fs::path& path) {
    for (const NamedFile& file : files) {
      if (folder / file.name == path) return file.contents;
    }
    throw Error(ErrorCode::File, "there is no such file");
  };
  open_pipeline(folder / files.front().name, false, {.open = open, .is_confidential = true});
}

}  // namespace kerf::fuzz
