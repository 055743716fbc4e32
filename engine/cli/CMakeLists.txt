find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(reknit ${sources})
target_link_libraries(reknit PRIVATE reknit_api reknit_support fmt::fmt Threads::Threads)
target_compile_definitions(reknit PRIVATE REKNIT_VERSION="${PROJECT_VERSION}")
set_target_properties(reknit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
