#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <mutex>
#include "base/function_ref.h"

namespace kerf {

/// Files that belong together, and appear together. They are written in a hidden folder, which
/// commit() renames if their destination is new, and else empties into it.
///
/// A hidden folder that a killed process has left behind is removed by the next writer there.
class AtomicFolder {
 public:
  /// An empty path stands for the working directory. Missing parents are created.
  explicit AtomicFolder(const std::filesystem::path& destination);
  /// Removes the hidden folder, with whatever has not been committed.
  ~AtomicFolder();
  AtomicFolder(const AtomicFolder&) = delete;
  AtomicFolder& operator=(const AtomicFolder&) = delete;

  /// Where to write the file of this name. It must be on the disk before commit(). Throws if
  /// something other than a file has the name in the destination. Thread-safe.
  std::filesystem::path add(const std::string& name);

  /// The file added last is the index, by which readers find the others. In an existing folder the
  /// old index goes first and the new one comes last, so that no index is ever beside files of
  /// another set. The files that `obsolete` names go too, and all others stay. It is called while
  /// no other writer can commit there. On an error, the old files are put back.
  void commit(FunctionRef<std::vector<std::string>()> obsolete);

 private:
  class OpenFolder;

  static void remove_abandoned(const std::filesystem::path& folder);
  void merge(FunctionRef<std::vector<std::string>()> obsolete);

  std::filesystem::path destination_;
  bool is_new_;
  std::filesystem::path hidden_;
  /// Its lock tells other writers that the hidden folder is in use.
  std::unique_ptr<OpenFolder> claim_;
  std::mutex mutex_;
  std::vector<std::string> names_;
};

}  // namespace kerf
