set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# What every target of the project is compiled with.
add_library(reknit_settings INTERFACE)
find_package(Threads REQUIRED)
target_link_libraries(reknit_settings INTERFACE Threads::Threads)
target_include_directories(reknit_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(reknit_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Werror=switch;-Wno-missing-field-initializers>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${REKNIT_WERROR}>>:-Werror>"
  # GCC reports copies inside std::string and boost::small_vector that cannot happen, and takes
  # what a temporary span yields to dangle.
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict;-Wno-stringop-overread;-Wno-dangling-reference>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # It takes the alternatives that a moved variant does not hold to be read.
  target_compile_options(reknit_settings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-Wno-maybe-uninitialized>")
endif()
if(REKNIT_SANITIZE)
  target_compile_options(reknit_settings INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=address,undefined;-fno-sanitize-recover=all>")
  target_link_options(reknit_settings INTERFACE -fsanitize=address,undefined)
endif()

# Makes the library reknit_NAME from the sources of the current directory, or else from SOURCES.
# USES are visible in its headers; HIDES only in its sources. WITH names subdirectories of it.
# HOT is for what runs in every firing: many small functions, and no loop worth vectorizing.
# Nearly all is inlined there, so its rare paths are marked `noinline`, to keep the common one short.
function(reknit_component name)
  cmake_parse_arguments(ARG "HOT" "" "USES;HIDES;WITH;SOURCES" ${ARGN})
  list(TRANSFORM ARG_WITH APPEND /*.cpp)
  if(NOT ARG_SOURCES)
    file(GLOB ARG_SOURCES CONFIGURE_DEPENDS *.cpp ${ARG_WITH})
  endif()
  add_library(reknit_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(reknit_${name} PUBLIC reknit_settings ${ARG_USES} PRIVATE fmt::fmt ${ARG_HIDES})
  if(ARG_HOT AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(reknit_${name} PRIVATE
      "$<$<CONFIG:Release>:-O2;--param=max-inline-insns-auto=150;--param=max-inline-insns-single=300>"
      "$<$<CONFIG:Release>:--param=inline-unit-growth=300;--param=large-function-growth=1000>")
  endif()
endfunction()
