reknit_component(types USES reknit_symbolic)
