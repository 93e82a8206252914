#include "base/process.h"

#include <unistd.h>

namespace kerf {

int64_t process_id() { return getpid(); }

std::tm local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return local;
}

}  // namespace kerf
