reknit_test(syntax reknit_format reknit_syntax taocpp::pegtl)
