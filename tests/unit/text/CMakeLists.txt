reknit_test(text reknit_text)
