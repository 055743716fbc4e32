add_executable(fold_bench fold.cpp)
target_link_libraries(fold_bench PRIVATE reknit_eval)

add_library(reknit_workloads STATIC workloads.cpp)
target_link_libraries(reknit_workloads PUBLIC reknit_test_support)

add_executable(rewrite_bench rewrite.cpp)
target_link_libraries(rewrite_bench PRIVATE reknit_pipeline reknit_pt2 reknit_workloads fmt::fmt)

# The peers are built only for `make bench`.
add_executable(vf2_peer EXCLUDE_FROM_ALL vf2_peer.cpp)
target_link_libraries(vf2_peer PRIVATE reknit_workloads)
add_custom_target(benchmarks DEPENDS reknit fold_bench rewrite_bench vf2_peer)
if(TARGET reknit_python)
  add_dependencies(benchmarks reknit_python)
endif()

find_library(MLIR_LIBRARY MLIR PATHS /usr/lib/llvm-19/lib NO_DEFAULT_PATH)
find_library(LLVM_LIBRARY LLVM PATHS /usr/lib/llvm-19/lib NO_DEFAULT_PATH)
if(MLIR_LIBRARY AND LLVM_LIBRARY)
  add_executable(mlir_peer EXCLUDE_FROM_ALL mlir_peer.cpp)
  target_include_directories(mlir_peer SYSTEM PRIVATE /usr/lib/llvm-19/include)
  target_link_libraries(mlir_peer PRIVATE ${MLIR_LIBRARY} ${LLVM_LIBRARY})
  add_dependencies(benchmarks mlir_peer)
endif()
