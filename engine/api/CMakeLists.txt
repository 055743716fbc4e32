reknit_component(api USES reknit_pipeline reknit_pt2 reknit_text)
