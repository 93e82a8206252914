#include "weights/weight_cache.h"

#include <zlib.h>

#include "base/atomic_file.h"
#include "base/bytes.h"
#include "base/fail.h"
#include "base/mapped_file.h"
#include "format/digest.h"
#include "kerf/text.h"

namespace kerf {
namespace {

/// Adds what says which weight this is to `place`, and what decides its elements to `state`.
void describe(const Weight& weight, Digest& place, Digest& state) {
  const auto add = [&](std::string_view text) {
    const std::string length = fmt::format("{}:", text.size());
    for (Digest* digest : {&place, &state}) {
      digest->update(length);
      digest->update(text);
    }
  };
  add(fmt::format("{}{}", to_string(weight.type()), format_shape(weight.shape())));
  const Bytes* elements = weight.raw_elements();
  if (const Weight::Recipe* recipe = weight.recipe()) {
    add(fmt::format("{} of {}", recipe->transform, recipe->sources.size()));
    for (const WeightPtr& source : recipe->sources) describe(*source, place, state);
  } else if (elements && elements->file()) {
    place.update(elements->file()->path().lexically_normal().string());
    add(fmt::format("at {}", elements->file_offset()));
    state.update(elements->file()->version());
  } else {
    const Tensor values = weight.unaligned_values();
    Digest contents;
    contents.update({static_cast<const char*>(values.data()), values.byte_size()});
    weight.release_pages();
    add(contents.finish());
  }
}

}  // namespace

WeightCache::WeightCache(const std::filesystem::path& folder) {
  std::error_code error;
  folder_ = std::filesystem::absolute(folder, error);
  if (!error) std::filesystem::create_directories(folder_, error);
  if (error) {
    fail(ErrorCode::File,
         "cannot use {} as a cache folder: {}; name a folder that can be written to",
         quote(folder.string()), error.message());
  }
}

WeightCache::Entry WeightCache::entry_for(const Weight& weight, const Layout& layout) const {
  constexpr size_t kNameDigits = 32;
  Digest place;
  Digest state;
  describe(weight, place, state);
  place.update(layout.name);
  state.update(fmt::format("{} by Kerf {}", layout.name, version()));
  Entry entry;
  entry.path_ = folder_ / (place.finish().substr(0, kNameDigits) + ".packed");
  entry.digest_ = state.finish();
  entry.bytes_ = layout.bytes;
  return entry;
}

std::string WeightCache::Entry::trailer(const void* packed) const {
  return fmt::format("{} {:08x}\n", digest_, crc32_z(0, static_cast<const Bytef*>(packed), bytes_));
}

std::shared_ptr<const void> WeightCache::Entry::map(Team& team) {
  std::shared_ptr<const MappedFile> file;
  try {
    file = std::make_shared<const MappedFile>(path_);
  } catch (const Error&) {
    return nullptr;
  }
  const std::string_view contents = file->view();
  if (contents.size() <= bytes_) return nullptr;
  const bool is_checked = file->version() == checked_version_;
  if (!is_checked && !contents.substr(bytes_).starts_with(digest_)) return nullptr;
  was_cold_ = file->populate(team);
  if (!is_checked && contents.substr(bytes_) != trailer(contents.data())) return nullptr;
  checked_version_ = file->version();
  return {file, contents.data()};
}

void WeightCache::Entry::store(const void* packed) const {
  try {
    AtomicFile file(path_);
    file.write({static_cast<const char*>(packed), bytes_});
    file.write(trailer(packed));
    file.commit_unsynced();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the cache is only an aid.
  }
}

void WeightCache::Entry::read_ahead() const {
  if (was_cold_) kerf::read_ahead(path_);
}

}  // namespace kerf
