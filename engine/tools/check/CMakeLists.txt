reknit_component(check USES reknit_pipeline reknit_eval HIDES reknit_text)
