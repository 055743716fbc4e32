# pip installs no C++ library, so this names all that are missing at once.

set(missing "")
foreach(dependency IN ITEMS Boost:libboost-dev fmt:libfmt-dev
    simdjson:libsimdjson-dev Eigen3:libeigen3-dev tsl-robin-map:robin-map-dev
    nlohmann_json:nlohmann-json3-dev)
  string(REPLACE ":" ";" names ${dependency})
  list(GET names 0 name)
  find_package(${name} QUIET CONFIG)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${dependency})
  endif()
endforeach()
find_library(REKNIT_DEFLATE deflate)
if(NOT REKNIT_DEFLATE)
  list(APPEND missing libdeflate:libdeflate-dev)
endif()
find_path(REKNIT_CLI11 CLI/CLI.hpp)
if(NOT REKNIT_CLI11)
  list(APPEND missing CLI11:libcli11-dev)
endif()

if(missing)
  list(TRANSFORM missing REPLACE ":.*" "" OUTPUT_VARIABLE libraries)
  list(TRANSFORM missing REPLACE ".*:" "" OUTPUT_VARIABLE packages)
  list(JOIN libraries ", " libraries)
  list(JOIN packages " " packages)
  message(FATAL_ERROR "reknit is built with C++ libraries that were not found: ${libraries}.\n"
    "On Debian or Ubuntu:\n  apt install ${packages}\n"
    "Elsewhere, or without root, install the wheel or activate the project's environment.yml.")
endif()
