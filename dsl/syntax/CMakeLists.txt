reknit_component(syntax USES reknit_source reknit_types HIDES taocpp::pegtl)
