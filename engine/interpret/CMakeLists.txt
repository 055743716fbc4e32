reknit_component(interpret HOT USES reknit_graph reknit_ir)
