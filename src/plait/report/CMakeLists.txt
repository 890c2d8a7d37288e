target_sources(plait PRIVATE
  analysis.cpp critical_path.cpp json_file.cpp page.cpp report.cpp sentence.cpp trace.cpp)

# The page's files become one string literal. Editing one makes the next build do this again.
foreach(file page.css format.js model.js lanes.js chart.js panels.js controls.js page.html)
  string(MAKE_C_IDENTIFIER ${file} variable)
  file(READ page/${file} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
endforeach()
string(CONFIGURE "${page_html}" whole_page @ONLY)
file(CONFIGURE OUTPUT page.html.inc CONTENT "R\"plait_page(@whole_page@)plait_page\"" @ONLY)
set_property(SOURCE page.cpp TARGET_DIRECTORY plait
  APPEND PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
