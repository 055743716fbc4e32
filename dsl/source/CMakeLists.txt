reknit_component(source USES reknit_support)
