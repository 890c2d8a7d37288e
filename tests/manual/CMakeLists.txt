plait_add_tests(manual_tests plait snippets_test.cpp)
set_source_files_properties(snippets_test.cpp PROPERTIES COMPILE_OPTIONS -O0)
