add_library(reknit_fuzz_targets STATIC bundle.cpp mutator.cpp targets.cpp)
target_link_libraries(reknit_fuzz_targets PUBLIC
  reknit_format reknit_pt2 reknit_rules reknit_sema reknit_text reknit_zip fmt::fmt)
target_compile_definitions(reknit_fuzz_targets PRIVATE REKNIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(test_fuzz seeded_run.cpp)
target_link_libraries(test_fuzz PRIVATE reknit_test_main reknit_fuzz_targets)
add_test(NAME fuzz COMMAND test_fuzz)

# It is a target even where it cannot be linked, so that clang-tidy can read it.
add_executable(fuzzer EXCLUDE_FROM_ALL libfuzzer.cpp)
target_link_libraries(fuzzer PRIVATE reknit_fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
