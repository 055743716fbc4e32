reknit_component(passes USES reknit_eval reknit_rewrite WITH fold)
