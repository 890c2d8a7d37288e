target_sources(plait PRIVATE pipeline.cpp tiles.cpp nested/tree.cpp)
