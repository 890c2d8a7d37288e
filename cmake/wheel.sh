# Wheels that run on any Linux with glibc 2.28, with or without a GPU. For ./run, after setup.sh.
# shellcheck shell=bash disable=SC2154

# Machine code for each family of GPUs, and PTX for those to come.
wheel_gpus='75-real;80-real;90-real;100-real;120'
# Later builds of oneTBB need a newer libstdc++ than such systems have.
wheel_packages=("sysroot_linux-64=2.28" "tbb-devel=2021.5" patchelf)
wheel_libraries=(cli11 cuda-cccl_linux-64 cuda-cudart-static_linux-64 fmt isa-l libpng libzlib
  nlohmann_json tbb tomlplusplus)

# Those of the libraries inside the wheel, from their conda packages.
gather_licences() {
  local env=$1 python=$2 folder=$3 name package
  for name in "${wheel_libraries[@]}"; do
    package=$("$python" -c 'import json, sys
print(json.load(open(sys.argv[1]))["extracted_package_dir"])' "$env/conda-meta/$name"-[0-9]*.json)
    mkdir -p "$folder/$name"
    cp -r "$package/info/licenses/." "$folder/$name"
  done
}

# build_wheel PYTHON_VERSION. From 3.12 on, one wheel serves all later versions too.
build_wheel() {
  local folder=$build/wheel packages
  local env=$folder/env python_env=$folder/python$1
  mapfile -t packages < <(environment_packages | grep -v tbb-devel)
  conda_create "$env" "${packages[@]}" "${conda_cuda_packages[@]}" "${wheel_packages[@]}" &&
    conda_create "$python_env" "python=$1" pip || fail "a wheel needs micromamba or conda"
  # Here and not in pip's own temporary environment, whose changing path would force a whole rebuild.
  "$python_env/bin/python" -m pip install -q auditwheel nanobind scikit-build-core >&2
  gather_licences "$env" "$python_env/bin/python" "$folder/licences"
  rm -rf "$folder/raw"
  PATH=$env/bin:$PATH CXX=$env/bin/g++ CUDAHOSTCXX=$env/bin/g++ CUDACXX=$env/bin/nvcc \
    CUDAARCHS=$wheel_gpus CXXFLAGS=-DFMT_HEADER_ONLY LDFLAGS="-static-libstdc++ -Wl,--as-needed" \
    "$python_env/bin/python" -m pip wheel -q --no-deps --no-build-isolation -w "$folder/raw" "$root" \
    -C build-dir="$folder/cmake" -C cmake.define.CMAKE_PREFIX_PATH="$env" \
    -C cmake.define.PLAIT_LICENCES="$folder/licences" -C wheel.py-api=cp312 >&2
  PATH=$env/bin:$PATH "$python_env/bin/auditwheel" repair --plat manylinux_2_28_x86_64 --only-plat \
    -w "$build/wheels" "$folder"/raw/*.whl
}
