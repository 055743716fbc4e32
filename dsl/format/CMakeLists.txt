reknit_component(format USES reknit_source HIDES reknit_syntax)
