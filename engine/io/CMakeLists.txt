add_subdirectory(zip)
add_subdirectory(pt2)
add_subdirectory(text)
