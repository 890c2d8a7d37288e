plait_add_tests(local_tests
  neighbourhood_test.cpp phantom_test.cpp reho_test.cpp reho_random_test.cpp tiling_test.cpp)
