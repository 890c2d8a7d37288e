plait_add_tests(io_tests plait
  complex_test.cpp
  design_test.cpp
  gzip_test.cpp
  mask_test.cpp
  output_test.cpp
  public_files_test.cpp
  reading_test.cpp
  refusal_test.cpp
  series_test.cpp
  table_test.cpp
  writing_test.cpp)
target_include_directories(io_tests SYSTEM PRIVATE ${ISAL_INCLUDE_DIR})
