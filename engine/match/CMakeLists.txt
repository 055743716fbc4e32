reknit_component(match USES reknit_interpret)
