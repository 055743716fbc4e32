reknit_component(rewrite HOT USES reknit_analysis reknit_match WITH gate)
