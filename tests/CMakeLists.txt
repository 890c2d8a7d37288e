find_package(GTest REQUIRED)
include(GoogleTest)

# One GoogleTest program. Outside data is looked for in PLAIT_SHARED, by default ../shared.
function(plait_add_tests name library)
  add_executable(${name} ${ARGN})
  plait_join_sources(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Tests take longer to optimise fully than to run.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Og>)
  target_link_libraries(${name} PRIVATE ${library} fmt::fmt GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(flow)
add_subdirectory(fuzz)
add_subdirectory(io)
add_subdirectory(local)
add_subdirectory(manual)
add_subdirectory(patterns)
add_subdirectory(report)
add_subdirectory(runtime)
