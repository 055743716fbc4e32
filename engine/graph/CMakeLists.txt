reknit_component(graph USES reknit_ops)
