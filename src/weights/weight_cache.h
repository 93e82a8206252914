#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/thread_pool.h"
#include "weights/weight_store.h"

namespace kerf {

/// A folder of packed weights, a file for each, which any number of processes may share.
///
/// A file is named for where its weight comes from and for its layout, so a changed model's weights
/// take the place of the old ones. It holds the packed bytes and then a trailer, with a digest of
/// the state of the sources and a checksum of the bytes. A file that does not match is not used.
class WeightCache {
 public:
  /// The place of one packed weight.
  class Entry {
   public:
    /// Null unless the file is there and is right.
    std::shared_ptr<const void> map(Team& team);

    /// Replaces the file. If it cannot be written, the weight is merely packed again next time.
    void store(const void* packed) const;

    /// Does nothing unless the file came from the disk the last time. What is read ahead lies in
    /// small pages, which are slower to map ever after.
    void read_ahead() const;

   private:
    friend class WeightCache;

    std::string trailer(const void* packed) const;

    std::filesystem::path path_;
    std::string digest_;
    size_t bytes_ = 0;
    /// The version of the file that has passed its checksum.
    std::string checked_version_;
    bool was_cold_ = false;
  };

  /// Creates the folder if need be.
  explicit WeightCache(const std::filesystem::path& folder);

  Entry entry_for(const Weight& weight, const Layout& layout) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace kerf
