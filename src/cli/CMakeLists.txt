add_library(plait_commands STATIC
  analyses.cpp analysis_command.cpp cohort.cpp decoding.cpp flow.cpp info.cpp options.cpp phantom.cpp
  program.cpp report.cpp terminal.cpp)
plait_join_sources(plait_commands)
target_compile_options(plait_commands PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(plait_commands PUBLIC plait PRIVATE CLI11::CLI11 fmt::fmt)

add_executable(plait_cli main.cpp)
set_target_properties(plait_cli PROPERTIES OUTPUT_NAME plait)
target_link_libraries(plait_cli PRIVATE plait_commands)
