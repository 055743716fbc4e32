# The page's style and script are put into its markup, and that into the library.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.css page.js)
file(READ page.html markup)
file(READ page.css style)
file(READ page.js script)
string(CONFIGURE "${markup}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)

reknit_component(view USES reknit_explain HIDES reknit_pt2)
target_include_directories(reknit_view PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
