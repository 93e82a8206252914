# A toolchain file for 64-bit Arm Linux, with Debian's cross compiler. The variable KERF_ARM_SYSROOT
# names the folder of libraries that scripts/make_arm_sysroot.sh makes.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(KERF_ARM_SYSROOT "$ENV{KERF_ARM_SYSROOT}" CACHE PATH "Debian's arm64 libraries, unpacked")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES KERF_ARM_SYSROOT)
if(NOT EXISTS "${KERF_ARM_SYSROOT}/usr/include")
  unset(KERF_ARM_SYSROOT CACHE)
  message(FATAL_ERROR "Run scripts/make_arm_sysroot.sh FOLDER, and set KERF_ARM_SYSROOT to FOLDER.")
endif()

# The compiler has its own C and C++ libraries, so this is no CMAKE_SYSROOT.
set(CMAKE_FIND_ROOT_PATH "${KERF_ARM_SYSROOT}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES
  "${KERF_ARM_SYSROOT}/usr/include" "${KERF_ARM_SYSROOT}/usr/include/aarch64-linux-gnu")
