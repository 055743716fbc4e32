reknit_component(analysis HOT USES reknit_graph)
