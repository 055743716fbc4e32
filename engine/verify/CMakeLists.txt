reknit_component(verify USES reknit_passes reknit_eval HIDES reknit_text)
