add_subdirectory(zip)
add_subdirectory(pt2)
