reknit_test(api reknit_api)
