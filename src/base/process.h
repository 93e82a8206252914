#pragma once

#include <cstdint>
#include <ctime>

namespace kerf {

/// It differs in the child of a fork.
int64_t process_id();

/// Now, in the user's time zone.
std::tm local_time();

}  // namespace kerf
