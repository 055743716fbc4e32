reknit_component(rewrite USES reknit_analysis reknit_match WITH gate)
