if(REKNIT_SANITIZE)
  # Too slow to run here. The target is what lets clang-tidy see the sources.
  add_executable(test_mutation EXCLUDE_FROM_ALL mutants.cpp mutation_test.cpp)
  target_link_libraries(test_mutation PRIVATE reknit_test_main reknit_check)
else()
  reknit_test(mutation reknit_check)
endif()
