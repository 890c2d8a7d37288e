plait_add_tests(flow_tests plait grid_test.cpp problems_test.cpp)
