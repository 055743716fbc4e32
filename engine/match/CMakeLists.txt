reknit_component(match HOT USES reknit_interpret)
