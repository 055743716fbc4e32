# The calls are compiled in, so that the program can be copied to a machine with a GPU.
set(calls "")
foreach(file kernel_calls.jsonl large_calls.jsonl)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(APPEND calls "${text}")
endforeach()
file(CONFIGURE OUTPUT calls.inc CONTENT "R\"calls(@calls@)calls\"\n" @ONLY)

add_library(reknit_gpu_comparison STATIC comparison.cpp)
target_include_directories(reknit_gpu_comparison PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(reknit_gpu_comparison PUBLIC reknit_kernel_testing)

add_executable(gpu_check gpu_check.cpp timing.cpp fmt_functions.cpp)
target_link_libraries(gpu_check PRIVATE reknit_gpu_comparison)
target_link_options(gpu_check PRIVATE LINKER:--as-needed)
set_source_files_properties(fmt_functions.cpp PROPERTIES
  COMPILE_OPTIONS "-O0;-fkeep-inline-functions" SKIP_UNITY_BUILD_INCLUSION ON)

add_test(NAME gpu_check COMMAND gpu_check)
set_tests_properties(gpu_check PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped: ")
