reknit_component(passes USES reknit_eval reknit_rewrite reknit_rules WITH fold)
