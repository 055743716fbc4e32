find_package(doctest REQUIRED)

add_library(reknit_test_main STATIC unit/main.cpp)
target_link_libraries(reknit_test_main PUBLIC reknit_test_support doctest::doctest fmt::fmt)
target_compile_definitions(reknit_test_main PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS REKNIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Makes the doctest program test_NAME from the sources of the current directory.
function(reknit_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE reknit_test_main ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
