#include "base/installed_library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>

#include "kerf/text.h"

namespace kerf {
namespace {

/// The folders in which the loader looks on behalf of this library, but for those of its cache.
std::vector<std::string> loader_folders() {
  std::vector<std::string> folders;
#if defined(__GLIBC__)
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&loader_folders), &self);
  void* handle = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) handle = dlopen(nullptr, RTLD_LAZY);
  if (Dl_serinfo sizes{}; dlinfo(handle, RTLD_DI_SERINFOSIZE, &sizes) == 0) {
    std::vector<Dl_serinfo> list(sizes.dls_size / sizeof sizes + 1, sizes);
    dlinfo(handle, RTLD_DI_SERINFO, list.data());
    const Dl_serpath* entries = list[0].dls_serpath;
    for (size_t i = 0; i < sizes.dls_cnt; ++i) folders.emplace_back(entries[i].dls_name);
  }
  dlclose(handle);
#elif defined(__APPLE__)
  folders = {".", "/opt/homebrew/lib"};
#endif
  return folders;
}

}  // namespace

std::vector<std::string> installed_libraries(std::span<const std::string> names) {
  std::vector<std::string> folders = loader_folders();
  const bool has_relative_folder = std::erase_if(folders, [](const std::string& folder) {
                                     return !folder.starts_with('/');
                                   }) > 0;
  folders.emplace_back("/usr/local/lib");
  std::vector<std::string> found;
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      std::string path = std::string(folder).append("/").append(name);
      if (access(path.c_str(), F_OK) == 0) found.push_back(std::move(path));
    }
  }
  if (!has_relative_folder) found.insert(found.end(), names.begin(), names.end());
  return found;
}

void* open_library(const std::string& path, [[maybe_unused]] const char* rival) {
  int flags = RTLD_NOW | RTLD_LOCAL;
#ifdef RTLD_DEEPBIND
  // This also hides a replaced malloc, and the sanitizers refuse it, so it is not always given.
  if (rival && dlsym(RTLD_DEFAULT, rival)) flags |= RTLD_DEEPBIND;
#endif
  return dlopen(path.c_str(), flags);
}

std::string loading_fault() {
  const char* fault = dlerror();
  return printable(fault ? fault : "");
}

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

}  // namespace kerf
