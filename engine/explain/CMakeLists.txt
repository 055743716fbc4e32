reknit_component(explain USES reknit_passes reknit_text HIDES reknit_pt2)
