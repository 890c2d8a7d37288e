#pragma once

#include <array>
#include <string>
#include <vector>

#include "plait/local/phantom.hpp"
#include "plait/local/reho/reho.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::bench {

inline const PhantomOptions reference_volume{{61, 61, 61, 1000}, Pattern::mixed};
/// Spheres of 27, 57 and 81 voxels.
inline constexpr std::array radii{1.8, 2.3, 2.5};

/// The reference volume in one type and order.
struct Variant {
  std::string name;
  Series series;
};

/// As float32 and int16, in both orders; the first is as in a NIfTI file.
const std::vector<Variant>& reference_variants();
std::string case_name(const Variant& variant, double radius);

/// With this, the program only starts CUDA.
inline constexpr const char* start_cuda_flag = "--start-cuda";

void reho_on_cpu();
void reho_on_gpu();
void reho_commands();
void analyses_on_cpu();
void analyses_on_gpu();
void denoise_commands();
void study();
void survey_on_cpu();
void survey_on_gpu();
void flow_on_cpu();
void flow_on_gpu();
void tasks_on_cpu();
void tasks_on_gpu();
void overlap_on_gpu();
void compiling();
void patterns_on_cpu();
void patterns_on_gpu();
void nested_on_gpu();

}  // namespace plait::bench
