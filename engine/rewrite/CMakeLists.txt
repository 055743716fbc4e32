reknit_component(rewrite USES reknit_match)
