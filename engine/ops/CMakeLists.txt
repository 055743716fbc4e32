reknit_component(ops USES reknit_support HIDES taocpp::pegtl)
