reknit_component(interpret USES reknit_graph reknit_ir)
