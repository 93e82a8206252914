# A user's project. `./dev package --check` builds it outside the checkout, on an installed Kerf.
cmake_minimum_required(VERSION 3.24)
project(user LANGUAGES CXX)

find_package(kerf 0.1 REQUIRED)
foreach(program run_raw split_and_run)
  add_executable(${program} ${program}.cc)
  target_link_libraries(${program} PRIVATE kerf::kerf)
endforeach()
