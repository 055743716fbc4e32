reknit_component(sema USES reknit_ir)
