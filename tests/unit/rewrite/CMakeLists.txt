reknit_test(rewrite reknit_rewrite reknit_text)
