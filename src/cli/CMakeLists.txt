add_executable(plait_cli
  main.cpp analyses.cpp decoding.cpp info.cpp options.cpp phantom.cpp report.cpp terminal.cpp)
set_target_properties(plait_cli PROPERTIES OUTPUT_NAME plait UNITY_BUILD ON)  # CLI11 is slow to parse
target_compile_definitions(plait_cli PRIVATE PLAIT_VERSION="${PROJECT_VERSION}")
target_compile_options(plait_cli PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(plait_cli PRIVATE plait CLI11::CLI11 fmt::fmt)
