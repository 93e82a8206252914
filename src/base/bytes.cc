#include "base/bytes.h"

#include "base/mapped_file.h"

namespace kerf {

Bytes::Bytes(std::string contents) {
  auto owned = std::make_shared<const std::string>(std::move(contents));
  view_ = *owned;
  owner_ = std::move(owned);
}

Bytes Bytes::map_file(const std::filesystem::path& path) {
  return all_of(std::make_shared<MappedFile>(path));
}

Bytes Bytes::map_file(int descriptor) { return all_of(std::make_shared<MappedFile>(descriptor)); }

Bytes Bytes::all_of(const std::shared_ptr<MappedFile>& file) {
  file->settle();
  Bytes bytes(file->view(), file);
  bytes.file_ = file.get();
  return bytes;
}

Bytes Bytes::slice(std::string_view part) const {
  Bytes result = *this;
  result.view_ = part;
  return result;
}

size_t Bytes::file_offset() const { return static_cast<size_t>(data() - file_->view().data()); }

void Bytes::release_pages() const {
  if (file_) file_->release_pages(view_);
}

}  // namespace kerf
