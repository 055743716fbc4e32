reknit_component(ops USES reknit_types HIDES taocpp::pegtl WITH families infer)
