reknit_test(explain reknit_api reknit_explain)
