reknit_test(syntax reknit_dsl taocpp::pegtl)
