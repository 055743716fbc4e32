find_package(simdjson REQUIRED)
reknit_component(pt2 USES reknit_graph HIDES reknit_zip simdjson::simdjson)
# GCC stops inlining once a unit has grown by 40%, and then even compares strings by a call.
target_compile_options(reknit_pt2 PRIVATE
  $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:--param=inline-unit-growth=100>)
