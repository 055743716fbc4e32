reknit_component(syntax USES reknit_source HIDES taocpp::pegtl)
