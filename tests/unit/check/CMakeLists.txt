reknit_test(check reknit_check reknit_text)

# Too slow under the sanitizers, and so skipped unless it is asked for.
if(NOT REKNIT_SANITIZE)
  add_test(NAME shipped_rules COMMAND test_check --no-skip --test-suite=shipped)
endif()
