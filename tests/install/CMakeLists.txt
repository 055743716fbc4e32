# The test builds the example from the installed package. This target lets clang-tidy read it.
add_executable(own_pass EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/main.cpp)
target_link_libraries(own_pass PRIVATE reknit_api)

if(NOT REKNIT_INSTALL OR REKNIT_SANITIZE)
  return()
endif()

foreach(check library package)
  add_test(NAME install_${check}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${check} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  # Both write the build directory's manifest of installed files.
  set_tests_properties(install_${check} PROPERTIES
    RESOURCE_LOCK manifest SKIP_RETURN_CODE 77 ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endforeach()
