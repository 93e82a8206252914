#include "integrity/digest_list.h"

#include <algorithm>
#include <optional>

#include "base/fail.h"
#include "base/text.h"
#include "base/trimmed.h"
#include "base/unicode.h"
#include "format/digest.h"

namespace kerf {
namespace {

constexpr std::string_view kDigits = "0123456789abcdefABCDEF";
constexpr std::string_view kBlanks = " \t\r\x1a";
constexpr size_t kNone = std::string_view::npos;

/// A name with a backslash or a line's end is escaped, and its line starts with a backslash.
std::string escaped(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    const size_t kind = std::string_view("\\\n\r").find(letter);
    text += kind == kNone ? std::string(1, letter) : std::string{'\\', "\\nr"[kind]};
  }
  return text;
}

std::string unescaped(std::string_view text) {
  std::string name;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t kind =
        text[i] == '\\' && i + 1 < text.size() ? std::string_view("\\nr").find(text[i + 1]) : kNone;
    name += kind == kNone ? text[i] : "\\\n\r"[kind];
    i += kind == kNone ? 0 : 1;
  }
  return name;
}

/// "DIGEST  name" or "DIGEST *name", or "SHA256 (name) = DIGEST". Other lines are comments.
std::optional<FileDigest> parse_line(std::string_view line) {
  constexpr size_t kShortestDigest = 16;
  const bool is_escaped = line.starts_with('\\');
  if (is_escaped) line.remove_prefix(1);
  for (const std::string_view prefix : {"sha256:", "SHA256:", "md5:", "MD5:"}) {
    if (line.starts_with(prefix)) line = trimmed(line.substr(prefix.size()), kBlanks);
  }
  std::string_view digest = line.substr(0, line.find_first_of(kBlanks));
  std::string_view name = line.substr(digest.size());
  const size_t opening = line.find('(');
  const size_t closing = line.rfind(')');
  if (digest.size() >= kShortestDigest && is_hexadecimal(digest, digest.size())) {
    // Only the first two characters separate, since a name may start with a space or a star.
    name =
        name.starts_with("  ") || name.starts_with(" *") ? name.substr(2) : trimmed(name, kBlanks);
  } else if (opening < closing && closing != kNone && !line.starts_with('#') &&
             trimmed(line.substr(closing + 1), kBlanks).starts_with('=')) {
    name = line.substr(opening + 1, closing - opening - 1);
    digest = trimmed(line.substr(line.find('=', closing) + 1), kBlanks);
  } else {
    return std::nullopt;
  }
  if (!is_hexadecimal(digest, kSha256Digits) && !is_hexadecimal(digest, kMd5Digits)) {
    fail(ErrorCode::InvalidInput,
         "{} is no SHA-256 or MD5 digest, which have 64 and 32 digits; copy the file again",
         quote(digest));
  }
  // A dash is what the tools call their standard input.
  if (name == "-" || name == "stdin") name = {};
  return FileDigest{is_escaped ? unescaped(name) : std::string(name), plain_digest(digest)};
}

}  // namespace

bool is_hexadecimal(std::string_view text, size_t length) {
  return text.size() == length && text.find_first_not_of(kDigits) == kNone;
}

std::string format_digest_list(std::span<const FileDigest> files) {
  std::string text;
  for (const auto& [name, digest] : files)
    text += fmt::format("{}{}  {}\n", escaped(name) == name ? "" : "\\", digest, escaped(name));
  return text;
}

std::vector<FileDigest> parse_digest_list(std::string_view bytes) {
  std::string text = saved_text_as_utf8(bytes);
  std::ranges::replace(text, '\r', '\n');
  std::vector<FileDigest> files;
  for (const std::string_view line : split_text(text, '\n')) {
    if (std::optional<FileDigest> file = parse_line(trimmed(line, kBlanks)))
      files.push_back(std::move(*file));
  }
  if (files.empty())
    fail(ErrorCode::InvalidInput, "it has no digest; copy it again, or write it with `kerf seal`");
  return files;
}

}  // namespace kerf
