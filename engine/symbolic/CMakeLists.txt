reknit_component(symbolic USES reknit_support HIDES taocpp::pegtl)
