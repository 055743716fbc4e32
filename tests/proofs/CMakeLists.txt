add_library(reknit_proof_testing STATIC instances.cpp)
target_link_libraries(reknit_proof_testing PUBLIC reknit_prove reknit_check reknit_text)

add_executable(test_proofs facts_test.cpp shipped_test.cpp verdicts_test.cpp)
target_link_libraries(test_proofs PRIVATE reknit_test_main reknit_proof_testing)
add_test(NAME proofs COMMAND test_proofs)

# Too slow under the sanitizers, and so skipped unless it is asked for.
if(NOT REKNIT_SANITIZE)
  add_test(NAME shipped_proofs COMMAND test_proofs --no-skip --test-suite=shipped)
endif()
