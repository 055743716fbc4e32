reknit_test(ops_table reknit_ops)
