reknit_component(text USES reknit_syntax reknit_graph)
