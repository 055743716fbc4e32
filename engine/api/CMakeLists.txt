reknit_component(api HIDES reknit_check reknit_format reknit_pt2 reknit_view)
