reknit_test(sema reknit_sema)
