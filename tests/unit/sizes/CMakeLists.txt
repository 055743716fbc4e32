reknit_test(sizes reknit_ops)
