# Gives the target taocpp::pegtl. PEGTL is only headers and many distributions lack it, so any copy
# of version 3 serves, and without one its authors' release is fetched.

find_path(PEGTL_INCLUDE_DIR tao/pegtl/parse.hpp DOC "The directory that holds PEGTL's tao/")
set(pegtl_headers ${PEGTL_INCLUDE_DIR})
if(NOT pegtl_headers)
  include(FetchContent)
  FetchContent_Declare(pegtl
    URL https://github.com/taocpp/PEGTL/archive/refs/tags/3.2.7.tar.gz
    URL_HASH SHA256=d6cd113d8bd14e98bcbe7b7f8fc1e1e33448dc359e8cd4cca30e034ec2f0642d
    SOURCE_SUBDIR include)
  message(NOTICE "Fetching PEGTL. To use a copy of version 3 instead, pass -DPEGTL_INCLUDE_DIR.")
  FetchContent_MakeAvailable(pegtl)
  set(pegtl_headers ${pegtl_SOURCE_DIR}/include)
endif()

# Through a link, since all of /usr/include would hide the headers of conda's C library.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/pegtl)
file(CREATE_LINK ${pegtl_headers}/tao ${PROJECT_BINARY_DIR}/pegtl/tao SYMBOLIC)
add_library(taocpp::pegtl INTERFACE IMPORTED)
target_include_directories(taocpp::pegtl INTERFACE ${PROJECT_BINARY_DIR}/pegtl)
