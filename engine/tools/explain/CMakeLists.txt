reknit_component(explain USES reknit_pipeline reknit_text HIDES reknit_pt2)
