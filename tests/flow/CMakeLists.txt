plait_add_tests(flow_tests grid_test.cpp problems_test.cpp)
