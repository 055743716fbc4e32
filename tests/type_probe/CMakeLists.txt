add_executable(type_probe type_probe.cpp)
target_link_libraries(type_probe PRIVATE reknit_ops fmt::fmt)
