# What `cmake --install` and `cpack` give: the command, libreknit, its headers and the rules.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# One shared library holds all components and exports only the API, so that its users need none of
# the project's dependencies to build.
set_target_properties(reknit_api PROPERTIES
  CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN ON)
add_library(reknit_shared SHARED $<TARGET_OBJECTS:reknit_api>)
add_library(reknit::reknit ALIAS reknit_shared)
target_link_libraries(reknit_shared PRIVATE reknit_api)
target_link_options(reknit_shared PRIVATE
  LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_compile_features(reknit_shared INTERFACE cxx_std_20)
target_include_directories(reknit_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(reknit_shared PROPERTIES
  OUTPUT_NAME reknit
  EXPORT_NAME reknit
  LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

install(TARGETS reknit)
install(TARGETS reknit_shared EXPORT reknit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/reknit TYPE INCLUDE)
install(DIRECTORY rules DESTINATION ${CMAKE_INSTALL_DATADIR}/reknit FILES_MATCHING PATTERN *.rules)
install(DIRECTORY editors DESTINATION ${CMAKE_INSTALL_DATADIR}/reknit)
install(DIRECTORY docs TYPE DOC)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/reknit)
install(EXPORT reknit NAMESPACE reknit:: FILE reknitConfig.cmake DESTINATION ${package_directory})
write_basic_package_version_file(reknitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/reknitConfigVersion.cmake DESTINATION ${package_directory})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The reknit project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "reknit reads the archives of torch.export, applies rewrite rules and passes,
and writes archives that PyTorch loads. It does not need PyTorch itself.")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS graphviz)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
