reknit_component(match USES reknit_graph reknit_sema)
