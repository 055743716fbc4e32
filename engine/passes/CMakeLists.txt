reknit_component(passes USES reknit_rewrite reknit_rules)
