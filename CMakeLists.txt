cmake_minimum_required(VERSION 3.25)
project(reknit VERSION 0.2.0 DESCRIPTION "Rewrites PyTorch graphs with rules written in text" LANGUAGES CXX)

option(REKNIT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(REKNIT_INSTALL "Build the shared library, and offer installation" ${PROJECT_IS_TOP_LEVEL})
option(REKNIT_WERROR "Treat warnings as errors" OFF)
option(REKNIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# One translation unit for each directory halves a first build, and inlines calls between its files.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

include(cmake/Component.cmake)
include(cmake/Cuda.cmake)

if(SKBUILD)
  include(python/CheckDependencies.cmake)
endif()
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(fmt REQUIRED)
include(cmake/Pegtl.cmake)

add_subdirectory(engine)
add_subdirectory(dsl)
add_subdirectory(rules)
add_subdirectory(python)

if(REKNIT_INSTALL)
  include(cmake/Install.cmake)
endif()

if(REKNIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
