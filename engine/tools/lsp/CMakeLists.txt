find_package(nlohmann_json REQUIRED)
reknit_component(lsp HIDES reknit_cases reknit_check reknit_explain reknit_format reknit_pt2
  nlohmann_json::nlohmann_json)
# It waits for a person, so size counts for more than speed.
target_compile_options(reknit_lsp PRIVATE $<$<CONFIG:Release>:-Os>)
