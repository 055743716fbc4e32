reknit_component(passes USES reknit_eval reknit_rewrite reknit_rules)
file(GLOB sources CONFIGURE_DEPENDS fold/*.cpp)
target_sources(reknit_passes PRIVATE ${sources})
