add_executable(fold_bench fold.cpp)
target_link_libraries(fold_bench PRIVATE reknit_eval)
