reknit_test(pt2 reknit_pt2 reknit_zip)
