plait_add_tests(fuzz_tests plait damage_test.cpp readers.cpp)

if(PLAIT_SANITIZE MATCHES fuzzer-no-link)
  add_executable(plait_fuzzer fuzzer.cpp readers.cpp)
  target_include_directories(plait_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(plait_fuzzer PRIVATE plait fmt::fmt GTest::gtest)
  target_link_options(plait_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
