# Runs at installation. Copies the libraries that `command` loads, other than the C and C++ runtimes,
# each once and under the name that it is loaded by: a wheel can hold no links.

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${command} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
set(destination $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/reknit/lib)
file(MAKE_DIRECTORY ${destination})
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${destination}/${name})
  # Debian names a library's package after it: libfmt.so.9 is in libfmt9.
  string(REPLACE ".so." "" package ${name})
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(COPY_FILE /usr/share/doc/${package}/copyright ${destination}/${package}.copyright)
  endif()
endforeach()
