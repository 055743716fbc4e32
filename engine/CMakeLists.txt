add_subdirectory(support)
add_subdirectory(ops)
add_subdirectory(graph)
add_subdirectory(io)
