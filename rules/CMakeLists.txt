# The shipped files, in order of priority. A set is named by its directory, or else by the file's stem.
# A lowering comes first, since it must see the nodes that the other sets would tidy away.
set(opt_in_first scalar_tensor.rules)
set(by_default
  views.rules
  normalize.rules
  split_cat/joins.rules
  split_cat/pieces.rules
  split_cat/splits.rules
  split_cat/seams.rules
  cleanup/no_ops.rules
  cleanup/chains.rules
  cleanup/joins.rules
  cleanup/asserts.rules
  cleanup/arithmetic.rules
  fuse.rules)
set(opt_in_last fuse_linears.rules decompose_mm.rules pad_mm.rules)

set(entries "")
foreach(path IN LISTS opt_in_first by_default opt_in_last)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(REGEX MATCH "^[a-z_]+" set_name ${path})
  set(on false)
  if(path IN_LIST by_default)
    set(on true)
  endif()
  string(APPEND entries "{\"rules/${path}\", \"${set_name}\", ${on}, R\"rules(${text})rules\"},\n")
endforeach()
file(CONFIGURE OUTPUT shipped_files.inc CONTENT "@entries@" @ONLY)

reknit_component(rules)
target_include_directories(reknit_rules PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
