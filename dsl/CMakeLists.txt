reknit_component(dsl USES reknit_ops HIDES taocpp::pegtl)
add_subdirectory(check)
