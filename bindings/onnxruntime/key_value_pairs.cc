#include "key_value_pairs.h"

#include <algorithm>

#include "slots.h"

OrtKeyValuePairs::OrtKeyValuePairs(kerf::drop_in::Entries given) : entries(std::move(given)) {
  list();
}

void OrtKeyValuePairs::list() {
  keys.clear();
  values.clear();
  for (const auto& [key, value] : entries) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
}

namespace kerf::drop_in {

const char* look_up(const Entries& entries, const char* key) noexcept {
  const auto found = key ? entries.find(key) : entries.end();
  return found == entries.end() ? nullptr : found->second.c_str();
}

// The ABI gives these no way to report a failure.
void add_key_value_pairs(OrtApi& api) {
  api.CreateKeyValuePairs = [](OrtKeyValuePairs** pairs) {
    if (!pairs) return;
    *pairs = nullptr;
    release_status(attempt([&] { *pairs = new OrtKeyValuePairs; }));
  };
  api.AddKeyValuePair = [](OrtKeyValuePairs* pairs, const char* key, const char* value) {
    if (!pairs || !key || !value) return;
    release_status(attempt([&] {
      pairs->entries[key] = value;
      pairs->list();
    }));
  };
  api.RemoveKeyValuePair = [](OrtKeyValuePairs* pairs, const char* key) {
    if (!pairs || !key) return;
    release_status(attempt([&] {
      pairs->entries.erase(key);
      pairs->list();
    }));
  };
  api.GetKeyValue = [](const OrtKeyValuePairs* pairs, const char* key) {
    return pairs ? look_up(pairs->entries, key) : nullptr;
  };
  api.GetKeyValuePairs = [](const OrtKeyValuePairs* pairs, const char* const** keys,
                            const char* const** values, size_t* count) {
    if (!pairs || !keys || !values || !count) return;
    *keys = pairs->keys.data();
    *values = pairs->values.data();
    *count = std::min(pairs->keys.size(), pairs->values.size());
  };
  release_with_delete(api.ReleaseKeyValuePairs);
}

}  // namespace kerf::drop_in
