add_subdirectory(explain)
add_subdirectory(check)
add_subdirectory(cases)
add_subdirectory(view)
