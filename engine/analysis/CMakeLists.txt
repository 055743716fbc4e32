reknit_component(analysis USES reknit_graph)
