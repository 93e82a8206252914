#include "integrity/expectations.h"

#include <algorithm>

#include <utility>
#include "base/fail.h"
#include "base/text.h"
#include "format/file_digest.h"
#include "integrity/digest_list.h"
#include "integrity/model_files.h"
#include "integrity/signature.h"
#include "pipeline/manifest.h"
#include "pipeline/pipeline_file.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

bool is_present(const fs::path& path) {
  std::error_code absent;
  return fs::exists(path, absent);
}

fs::path with_suffix(fs::path path, std::string_view suffix) { return path += suffix; }

std::string given_digest(const std::string& text, size_t digits) {
  std::string digest = plain_digest(text);
  if (is_hexadecimal(digest, digits)) return digest;
  fail(ErrorCode::InvalidArgument, "{} is no {} digest; give its {} hexadecimal digits",
       quote(text), digits == kMd5Digits ? "MD5" : "SHA-256", digits);
}

/// A copy, since a mapping could change between its signature's check and its use.
std::string read_small(const fs::path& path) {
  constexpr size_t kLargest = size_t{64} << 20;
  const Bytes contents = Bytes::map_file(path);
  if (contents.size() > kLargest)
    fail(ErrorCode::InvalidInput, "{} is too large to be a seal; seal the model again",
         quote(path.string()));
  return std::string(contents.view());
}

void require_signature(const fs::path& seal, std::string_view text, const std::string& public_key) {
  const fs::path signature = signature_path_of(seal);
  if (!is_present(signature)) {
    fail(ErrorCode::Mismatch,
         "the seal is not signed, since there is no {}; copy it along, or sign with `kerf seal "
         "--key`",
         quote(signature.string()));
  }
  if (!ed25519::is_signed_by(text, read_small(signature), public_key)) {
    fail(ErrorCode::Mismatch,
         "the signature of {} is not valid: the seal has been changed, or another key signed it; "
         "check the key, or get the model again from its maker",
         quote(seal.string()));
  }
}

/// The digest of the contents, by the algorithm that gave `expected`.
std::string digest_like(const std::string& expected, const Bytes& contents) {
  return digest_of(
      contents, expected.size() == kMd5Digits ? Digest::Algorithm::Md5 : Digest::Algorithm::Sha256);
}

/// The name without its folders, on any system.
std::string_view last_part(std::string_view name) {
  return name.substr(name.find_last_of("/\\") + 1);
}

}  // namespace

fs::path seal_path_of(const fs::path& main) { return with_suffix(main, ".sha256"); }

fs::path signature_path_of(const fs::path& seal) { return with_suffix(seal, ".sig"); }

std::optional<fs::path> find_seal(const fs::path& main) {
  for (const char* suffix : {".sha256", ".sha256sum", ".SHA256", ".md5", ".md5sum"}) {
    if (is_present(with_suffix(main, suffix))) return with_suffix(main, suffix);
  }
  return std::nullopt;
}

Expectations::Expectations(fs::path main, const SealCheck& check)
    : main_(std::move(main)), main_name_(name_beside(main_, main_)) {
  if (check.sha256) digests_[main_name_].insert(given_digest(*check.sha256, kSha256Digits));
  if (check.md5) digests_[main_name_].insert(given_digest(*check.md5, kMd5Digits));
  if (!is_present(main_)) Bytes::map_file(main_);  // Throws the usual error.
  if (const std::optional<fs::path> seal = find_seal(main_)) {
    read_seal(*seal, check);
  } else if (check.public_key || (digests_.empty() && !names_pipeline(main_))) {
    fail(ErrorCode::File, "there is no seal {}; copy it along with the model, or {}",
         quote(seal_path_of(main_).string()),
         check.public_key ? "sign the model with `kerf seal --key`"
                          : "give the digest with --sha256, or write one with `kerf seal`");
  }
  if (names_pipeline(main_)) expect_stages();
}

void Expectations::read_seal(const fs::path& seal, const SealCheck& check) {
  const std::string text = read_small(seal);
  if (check.public_key) require_signature(seal, text, *check.public_key);
  // The digest of several files is that of their seal, which then stands for it.
  const bool is_pinned = check.sha256 && digests_[main_name_].erase(digest_of(Bytes(text))) > 0;
  const bool is_decisive = check.public_key || is_pinned || (!check.sha256 && !check.md5);
  const auto given = digests_;
  try {
    with_context([&] { return "cannot read " + quote(seal.string()); },
                 [&] { expect_listed(parse_digest_list(text)); });
  } catch (const Error&) {
    if (is_decisive) throw;
  }
  if (check.public_key) {
    for (const auto& [name, digests] : digests_) {
      if (std::ranges::count(digests, kSha256Digits, &std::string::size) > 0) continue;
      fail(ErrorCode::Mismatch,
           "the signed seal has only an MD5 digest of {}, which can be forged; "
           "seal the model again",
           quote(name));
    }
  }
  if (is_decisive || digests_ == given) return;
  // Beside a digest that the user gives, a seal counts only if it is that of this very file.
  const auto listed = std::exchange(digests_, given);
  try {
    const Bytes main = open(main_);
    if (std::ranges::all_of(listed.at(main_name_), [&](const std::string& digest) {
          return given.at(main_name_).contains(digest) || digest_like(digest, main) == digest;
        }))
      digests_ = listed;
  } catch (const Error& error) {
    // With several files, the likely cause is in the seal that the digest was meant for.
    if (listed.size() == 1) throw;
    throw error.within("the digest is neither that of the seal nor that of the model's own file");
  }
}

void Expectations::expect_listed(std::vector<FileDigest> files) {
  auto own = std::ranges::find(files, main_name_, &FileDigest::name);
  if (own == files.end())
    own = std::ranges::find(files, main_name_,
                            [](const FileDigest& file) { return last_part(file.name); });
  // The list may have been made in another folder. A model that it lacks has been renamed.
  if (own == files.end()) own = files.begin();
  const std::string folder = own->name.substr(0, own->name.size() - last_part(own->name).size());
  for (const FileDigest& file : files) {
    if (&file == &*own) {
      digests_[main_name_].insert(file.digest);
    } else if (!file.name.empty() && file.name.starts_with(folder)) {
      digests_[fs::path(file.name.substr(folder.size())).lexically_normal().generic_string()]
          .insert(file.digest);
    }
  }
}

void Expectations::expect_stages() {
  const Bytes text = digests_.contains(main_name_) ? open(main_) : Bytes::map_file(main_);
  const Manifest manifest = with_context([&] { return "cannot open " + quote(main_.string()); },
                                         [&] { return Manifest::parse(text.view()); });
  for (const Manifest::File& file : manifest.files()) {
    if (!file.sha256.empty())
      digests_[fs::path(file.name).lexically_normal().generic_string()].insert(file.sha256);
  }
}

Bytes Expectations::open(const fs::path& file) {
  const std::string name = name_beside(main_, file);
  if (const auto known = checked_.find(name); known != checked_.end()) return known->second;
  const auto expected = digests_.find(name);
  if (expected == digests_.end() || expected->second.empty()) {
    fail(ErrorCode::Mismatch,
         "no digest covers {}; seal the model with `kerf seal`, and give the digest that it prints",
         quote(name));
  }
  const Bytes contents = Bytes::map_file(file);
  for (const std::string& digest : expected->second) {
    const std::string actual = digest_like(digest, contents);
    if (actual == digest) continue;
    fail(ErrorCode::Mismatch,
         "{} has the digest {}, but {} is expected; it is damaged or has been changed, so get it "
         "again",
         quote(name), actual, printable(digest));
  }
  return checked_[name] = contents;
}

}  // namespace kerf
