add_executable(test_mutation mutants.cpp mutation_test.cpp)
target_link_libraries(test_mutation PRIVATE reknit_test_main reknit_check)

if(REKNIT_SANITIZE)
  # Too slow to run here. The target is what lets clang-tidy see the sources.
  set_target_properties(test_mutation PROPERTIES EXCLUDE_FROM_ALL TRUE)
else()
  # `make test-slow` spoils the other sets too.
  add_test(NAME mutation COMMAND test_mutation
    --subcase=rules/views*,rules/normalize*,rules/split_cat/*,rules/cleanup/*)
endif()
