#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/bytes.h"
#include "kerf/integrity.h"

namespace kerf {

/// The seal or other list of digests that lies beside a model's main file, if one does.
std::optional<std::filesystem::path> find_seal(const std::filesystem::path& main);

std::filesystem::path seal_path_of(const std::filesystem::path& main);
std::filesystem::path signature_path_of(const std::filesystem::path& seal);

/// The digests that a model's files must have: those that the user gives, those of its seal, and
/// those that a pipeline lists for its stages. Each file is mapped and hashed once.
class Expectations {
 public:
  /// Checks the seal's signature, if there is a key. Throws if there is nothing to check against.
  Expectations(std::filesystem::path main, const SealCheck& check);

  /// By name in the model's folder. A file must have all its digests.
  const std::map<std::string, std::set<std::string>>& digests() const { return digests_; }

  /// Throws a Mismatch unless the file is listed and is as expected. Returns the checked bytes.
  Bytes open(const std::filesystem::path& file);

 private:
  void read_seal(const std::filesystem::path& seal, const SealCheck& check);
  void expect_listed(std::vector<FileDigest> files);
  void expect_stages();

  std::filesystem::path main_;
  std::string main_name_;
  std::map<std::string, std::set<std::string>> digests_;
  std::map<std::string, Bytes> checked_;
};

}  // namespace kerf
