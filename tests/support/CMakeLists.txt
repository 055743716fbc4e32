add_library(reknit_test_support STATIC block_view.cpp)
target_link_libraries(reknit_test_support PUBLIC reknit_graph PRIVATE fmt::fmt)
