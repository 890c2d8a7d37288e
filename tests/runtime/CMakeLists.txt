plait_add_tests(runtime_tests plait_runtime
  ../support/simulated_gpu.cpp
  harness/dry_run.cpp
  harness/interpreter.cpp
  harness/judge.cpp
  harness/program.cpp
  harness/rig.cpp
  box_test.cpp
  brief_tasks_test.cpp
  checking_test.cpp
  concurrency_test.cpp
  cpu_loop_test.cpp
  failure_test.cpp
  lifetime_test.cpp
  machine_test.cpp
  memory_test.cpp
  misuse_test.cpp
  plan_test.cpp
  random_program_test.cpp
  replay_test.cpp
  scale_test.cpp
  task_test.cpp
  timeline_test.cpp)
target_link_libraries(runtime_tests PRIVATE nlohmann_json::nlohmann_json)

if(PLAIT_HAS_CUDA)
  target_sources(runtime_tests PRIVATE cuda_test.cu harness/jobs.cu)
else()
  target_sources(runtime_tests PRIVATE harness/no_cuda.cpp)
endif()
