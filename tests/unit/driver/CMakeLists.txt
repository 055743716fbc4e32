reknit_test(driver reknit_pipeline reknit_text)
