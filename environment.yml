# What ./run installs when it has no root. It adds CUDA if there is a GPU and no toolkit.
name: plait
channels:
  - conda-forge
dependencies:
  - binutils
  - cli11
  - cmake
  - fmt
  - gmock
  - gtest
  - gxx=14
  - isa-l
  - libpng
  - ninja
  - nlohmann_json
  - python
  - tbb-devel
  - tomlplusplus
  - zlib
