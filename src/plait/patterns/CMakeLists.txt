target_sources(plait_runtime PRIVATE pipeline.cpp tiles.cpp nested/tree.cpp)
