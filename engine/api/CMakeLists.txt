reknit_component(api USES reknit_passes reknit_pt2 reknit_text)
