#include "integrity/encrypted_model.h"

#include <algorithm>
#include <list>
#include <set>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "base/mapped_file.h"
#include "base/memory.h"
#include "base/paths.h"
#include "format/file_digest.h"
#include "integrity/cipher.h"
#include "integrity/magic.h"
#include "pipeline/pipeline_file.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

constexpr size_t kNumberBytes = 8;

struct Entry {
  std::string name;
  size_t size;
};

void write_number(size_t number, Encryptor& encryptor) {
  std::string bytes;
  for (size_t i = 0; i < kNumberBytes; ++i) bytes += static_cast<char>(uint64_t{number} >> (8 * i));
  encryptor.write(bytes);
}

std::string read_text(size_t size, Decryptor& decryptor) {
  std::string text;
  decryptor.read(size, [&](std::string_view piece) { text += piece; });
  return text;
}

/// A count or a size, none of which can exceed what is left.
size_t read_number(Decryptor& decryptor) {
  const std::string bytes = read_text(kNumberBytes, decryptor);
  uint64_t number = 0;
  for (size_t i = 0; i < kNumberBytes; ++i)
    number |= uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  if (number > decryptor.remaining())
    fail(ErrorCode::Mismatch, "it is cut short; download or copy it again");
  return number;
}

bool is_plain_relative(const std::string& name) {
  const fs::path path(name);
  return name.find('\0') == std::string::npos && path.has_filename() && path.is_relative() &&
         path.lexically_normal().generic_string() == name && *path.begin() != ".." && name != ".";
}

/// The list of files. Their contents follow it, and fill the rest exactly.
std::vector<Entry> read_entries(Decryptor& decryptor) {
  const auto refuse = [](std::string_view fault) {
    fail(ErrorCode::InvalidModel, "{}; encrypt the model again", fault);
  };
  std::vector<Entry> entries;
  std::set<std::string> names;
  size_t total = 0;
  for (size_t count = read_number(decryptor); count > 0; --count) {
    const std::string name = read_text(read_number(decryptor), decryptor);
    if (!is_plain_relative(name) || !names.insert(name).second)
      refuse("it has a file called " + quote(name));
    entries.push_back({name, read_number(decryptor)});
    total += entries.back().size;
    if (total > decryptor.remaining())
      fail(ErrorCode::Mismatch, "it is cut short; download or copy it again");
  }
  if (entries.empty() || entries.front().name.find('/') != std::string::npos)
    refuse("it holds no model");
  if (total != decryptor.remaining())
    fail(ErrorCode::Mismatch, "something has been added to its end; download or copy it again");
  return entries;
}

/// Folders that are made for some files, and go again if those do not come.
class NewFolders {
 public:
  NewFolders() = default;
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;
  ~NewFolders() {
    std::error_code has_files;
    for (; !made_.empty(); made_.pop_back()) fs::remove(made_.back(), has_files);
  }

  /// A failure shows when the file is written.
  void make(const fs::path& folder) {
    fs::path part;
    std::error_code ignored;
    for (const fs::path& name : folder) {
      part /= name;
      if (fs::create_directory(part, ignored)) made_.push_back(part);
    }
  }

 private:
  std::vector<fs::path> made_;
};

}  // namespace

void write_encrypted(const fs::path& path, const fs::path& output, std::string_view secret) {
  const std::vector<NamedFile> files = files_of_model(path);
  if (is_encrypted(files.front().contents.view()))
    fail(ErrorCode::InvalidInput, "{} is encrypted already; decrypt it first",
         quote(path.string()));
  for (const NamedFile& file : files) {
    if (!is_same_file(file.contents.file()->path(), output)) continue;
    fail(ErrorCode::InvalidArgument,
         "writing {} would replace the model itself; choose another name", quote(output.string()));
  }
  AtomicFile target(output);
  const auto sink = [&](std::string_view bytes) { target.write(bytes); };
  Encryptor encryptor(secret, sink);
  write_number(files.size(), encryptor);
  for (const auto& [name, contents] : files) {
    write_number(name.size(), encryptor);
    encryptor.write(name);
    write_number(contents.size(), encryptor);
  }
  for (const NamedFile& file : files)
    read_in_pieces(file.contents, [&](std::string_view piece) { encryptor.write(piece); });
  encryptor.finish();
  target.commit();
}

std::vector<NamedFile> decrypt_in_memory(const Bytes& encrypted, std::string_view secret) {
  Decryptor decryptor(encrypted, secret);
  std::vector<NamedFile> files;
  for (const auto& [name, size] : read_entries(decryptor)) {
    const std::shared_ptr<std::byte> memory = allocate_pages(std::max<size_t>(size, 1));
    auto* const start = reinterpret_cast<char*>(memory.get());
    char* next = start;
    decryptor.read(size, [&](std::string_view piece) { next += piece.copy(next, piece.size()); });
    files.push_back({name, Bytes({start, size}, memory)});
  }
  return files;
}

std::vector<fs::path> write_decrypted(const fs::path& path, const fs::path& output,
                                      std::string_view secret) {
  Decryptor decryptor(Bytes::map_file(path), secret);
  const std::vector<Entry> entries = read_entries(decryptor);
  const bool is_pipeline = has_manifest_name(entries.front().name);
  const fs::path main = is_pipeline ? output / entries.front().name : output;
  NewFolders folders;
  std::list<AtomicFile> files;
  std::vector<fs::path> paths;
  for (const auto& [name, size] : entries) {
    const fs::path target = paths.empty() ? main : path_beside(main, name);
    if (is_same_file(target, path) || (!paths.empty() && target == main)) {
      fail(ErrorCode::InvalidArgument, "{} is needed for another file; choose another name",
           quote(target.string()));
    }
    if (is_pipeline || !paths.empty()) folders.make(target.parent_path());
    AtomicFile& file = files.emplace_front(target);
    // Only the file that the user named may be replaced by something else.
    std::error_code absent;
    std::optional<Digest> digest;
    if ((is_pipeline || !paths.empty()) && fs::exists(target, absent)) digest.emplace();
    decryptor.read(size, [&](std::string_view piece) {
      file.write(piece);
      if (digest) digest->update(piece);
    });
    if (digest && digest->finish() != digest_of(Bytes::map_file(target))) {
      fail(ErrorCode::File,
           "{} exists, with other contents; move it away, or choose another folder",
           quote(target.string()));
    }
    file.finish();
    paths.push_back(target);
  }
  // The main file comes last.
  for (AtomicFile& file : files) file.commit();
  return paths;
}

}  // namespace kerf
