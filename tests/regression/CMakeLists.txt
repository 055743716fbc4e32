reknit_test(regression reknit_api reknit_eval)
