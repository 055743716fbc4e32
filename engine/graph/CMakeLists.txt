reknit_component(graph HOT USES reknit_ops)
