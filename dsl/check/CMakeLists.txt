reknit_component(check USES reknit_dsl)
