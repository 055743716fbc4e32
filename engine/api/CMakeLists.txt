reknit_component(api HIDES reknit_cases reknit_check reknit_format reknit_lsp reknit_prove reknit_pt2 reknit_view)
# So that the Python module does not link the server.
set_source_files_properties(server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
