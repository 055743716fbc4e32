reknit_component(rewrite HOT USES reknit_analysis reknit_definitions reknit_match HIDES reknit_eval WITH gate)
