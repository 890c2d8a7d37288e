target_sources(plait PRIVATE
  checks.cpp
  design.cpp
  design_table.cpp
  labels.cpp
  model.cpp
  model_layout.cpp
  permutation.cpp)
