add_executable(test_mutation mutants.cpp spoiled.cpp mutation_test.cpp proof_test.cpp)
target_link_libraries(test_mutation PRIVATE reknit_test_main reknit_proof_testing)

if(REKNIT_SANITIZE)
  # Too slow to run here. The target is what lets clang-tidy see the sources.
  set_target_properties(test_mutation PROPERTIES EXCLUDE_FROM_ALL TRUE)
else()
  # `make test-slow` spoils the other sets too.
  add_test(NAME mutation COMMAND test_mutation --source-file=*mutation_test.cpp
    --subcase=rules/views*,rules/normalize*,rules/split_cat/*,rules/cleanup/*)
  add_test(NAME mutant_proofs COMMAND test_mutation --source-file=*proof_test.cpp
    --subcase=rules/normalize*,rules/cleanup/*)
endif()
