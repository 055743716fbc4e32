add_executable(precompile_rules main.cpp)
target_link_libraries(precompile_rules PRIVATE reknit_match reknit_rules reknit_sema fmt::fmt)

add_custom_command(OUTPUT precompiled.cpp COMMAND precompile_rules precompiled.cpp DEPENDS precompile_rules)
reknit_component(precompile SOURCES ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp
  USES reknit_ir HIDES reknit_match reknit_rules reknit_sema)
# It is only data, and the linter would need it built first.
set_target_properties(reknit_precompile PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
