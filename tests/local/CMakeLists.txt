set(for_both_devices atomic_max_test.cu custom_test.cu)
plait_add_tests(local_tests plait algebra.cpp volume.cpp ${for_both_devices}
  cleaning_test.cpp correlation_test.cpp custom_host_test.cpp denoise_test.cpp invariance_test.cpp
  neighbourhood_test.cpp pca_test.cpp phantom_test.cpp refusal_test.cpp reho_random_test.cpp
  reho_test.cpp rsa_test.cpp searchlight_test.cpp series_store_test.cpp tiling_test.cpp)
if(PLAIT_HAS_CUDA)
  target_sources(local_tests PRIVATE device_memory_test.cu)
else()
  set_source_files_properties(${for_both_devices} PROPERTIES LANGUAGE CXX)
endif()
