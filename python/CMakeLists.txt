# The Python package. scikit-build-core builds it into a wheel; any other build that finds nanobind
# in .venv leaves it in BUILD/python, ready for PYTHONPATH.

if(NOT SKBUILD)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH
    "The Python to build the package for")
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import nanobind" RESULT_VARIABLE missing ERROR_QUIET)
  if(missing)
    return()
  endif()
endif()

find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "The Python package needs the headers of Python 3.11 or later "
    "(Debian: apt install python3-dev)")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# With nanobind's back end in a package of its own, one binary serves every Python from 3.11 on.
nanobind_add_module(reknit_python NB_SUPPRESS_WARNINGS NOMINSIZE PROTECT_STACK
  BACKEND_MODULE nanobind_backend BACKEND_PYPI nanobind_backend STABLE_ABI_VERSION 3.11 ${sources})
# The process may hold other copies of the libraries that are linked in.
target_link_options(reknit_python PRIVATE LINKER:--exclude-libs,ALL)
target_link_libraries(reknit_python PRIVATE reknit_api reknit_cases reknit_check reknit_prove
  reknit_view fmt::fmt)
target_compile_definitions(reknit_python PRIVATE REKNIT_VERSION="${PROJECT_VERSION}")
set_target_properties(reknit_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY reknit
  # Python cannot load a sanitized module. The target is still there for clang-tidy to read.
  EXCLUDE_FROM_ALL ${REKNIT_SANITIZE})

file(GLOB package CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} reknit/*.py reknit/*.pyi)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/reknit)
foreach(file IN LISTS package)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()

set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
# cuBLAS is loaded from where pip puts it for PyTorch.
if(SKBUILD)
  set_property(TARGET reknit APPEND PROPERTY INSTALL_RPATH $ORIGIN/../../nvidia/cu13/lib)
  set_property(TARGET reknit_python APPEND PROPERTY INSTALL_RPATH $ORIGIN/../nvidia/cu13/lib)
endif()
# CMake otherwise leaves room for these paths with empty ones, which name the working directory.
set_target_properties(reknit reknit_python PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS reknit_python reknit
  LIBRARY DESTINATION reknit ${in_wheel}
  RUNTIME DESTINATION reknit/bin ${in_wheel})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/rules DESTINATION reknit ${in_wheel}
  FILES_MATCHING PATTERN *.rules)
if(REKNIT_WHEEL_LICENSES)
  install(DIRECTORY ${REKNIT_WHEEL_LICENSES}/ DESTINATION reknit/licenses ${in_wheel})
endif()
