reknit_component(prove USES reknit_check reknit_support)
