target_sources(plait_runtime PRIVATE
  context.cpp core.cpp host_buffer.cpp machine.cpp messages.cpp region.cpp tape.cpp task.cpp
  backend/notes.cpp backend/plain_threads.cpp backend/threads.cpp backend/transfer.cpp
  plan/history.cpp plan/lanes.cpp plan/operation.cpp plan/planner.cpp plan/residency.cpp
  schedule/brief_tasks.cpp
  schedule/checker.cpp schedule/failures.cpp schedule/graph.cpp schedule/issuer.cpp
  schedule/runner.cpp schedule/scheduler.cpp schedule/stager.cpp schedule/stopwatch.cpp
  trace/timeline.cpp trace/tracer.cpp)

if(PLAIT_HAS_CUDA)
  target_sources(plait_runtime PRIVATE backend/cuda.cpp backend/cuda_graph.cu)
else()
  target_sources(plait_runtime PRIVATE backend/no_cuda.cpp)
endif()
