reknit_component(text USES reknit_dsl reknit_graph)
