plait_add_tests(report_tests plait
  analysis_test.cpp
  critical_path_test.cpp
  reading_test.cpp
  report_test.cpp
  sentence_test.cpp)
