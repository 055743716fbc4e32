reknit_component(ir USES reknit_ops reknit_syntax)
