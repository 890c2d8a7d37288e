// plait._core: jobs on arrays. The package around it converts images, tables and tensors.
#include <nanobind/ndarray.h>

#include <algorithm>
#include <functional>
#include <map>

#include "cli/program.hpp"
#include "plait/io/series_reader.hpp"
#include "plait/local/results/standardise.hpp"
#include "python/flow.hpp"

namespace plait::python {
namespace {

using Bytes = nb::ndarray<const std::uint8_t, nb::any_contig, nb::device::cpu>;
using Floats = nb::ndarray<float, nb::any_contig, nb::device::cpu>;

/// By GPU. Never destroyed, since a forked child lacks their threads.
std::map<int, ContextCache>* contexts = new std::map<int, ContextCache>;

Series series_of(const nb::ndarray<nb::ro>& array, bool time_fastest) {
  using Code = nb::dlpack::dtype_code;
  const auto [code, bits, lanes] = array.dtype();
  Series series{
      .data = array.data(),
      .order = time_fastest ? Order::time_fastest : Order::time_slowest,
      .memory = array.device_type() == nb::device::cpu::value ? Memory::host : Memory::device,
      .parts = static_cast<Code>(code) == Code::Complex ? 2 : 1};
  for (int axis = 0; axis < 4; ++axis) series.shape[axis] = static_cast<Index>(array.shape(axis));
  const std::string kind = static_cast<Code>(code) == Code::Int    ? "int"
                           : static_cast<Code>(code) == Code::UInt ? "uint"
                                                                   : "float";
  for (int type = 0; type <= static_cast<int>(io::DataType::float64); ++type) {
    series.type = static_cast<io::DataType>(type);
    if (io::name_of(series.type) == kind + std::to_string(bits / series.parts)) return series;
  }
  throw nb::type_error("the series' type is not one that plait reads");
}

std::optional<io::Space> take_space(Keywords& keywords) {
  io::Geometry geometry{.xyzt_units = 2 + 8, .sform_code = 1};  // millimetres and seconds
  std::array<double, 4> steps{};
  keywords.take("steps", steps);
  std::ranges::copy(steps, geometry.pixdim.begin() + 1);
  return keywords.take("affine", geometry.srow) ? std::optional(io::space_of(geometry))
                                                : std::nullopt;
}

nb::dict as_dict(const RunSummary& summary) {
  nb::dict result;
  result["text"] = describe(summary);
  result["used"] = summary.voxels.used;
  result["dropped"] = summary.voxels.dropped;
  result["left_out"] = summary.voxels.left_out;
  result["frames_kept"] = summary.frames_kept;
  result["degrees_of_freedom"] = summary.degrees_of_freedom;
  result["device"] = summary.device;
  result["least_count"] = summary.least_count;
  result["null_maxima"] = summary.null_maxima;
  const auto as_text = [](const std::string& text) {
    return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
  };
  for (const auto& [key, lines] :
       {std::pair{"notes", summary.notes}, {"warnings", summary.warnings}}) {
    nb::list list;
    for (const std::string& line : lines) list.append(as_text(line));
    result[key] = list;
  }
  return result;
}

RunOptions take_run_options(Keywords& keywords, int gpu, const nb::callable& progress) {
  RunOptions options{.contexts = &(*contexts)[gpu]};
  keywords.choose("device", options.device,
                  {{"auto", Device::automatic}, {"cpu", Device::cpu}, {"gpu", Device::gpu}});
  keywords.take("threads", options.threads);
  keywords.take("memory", options.memory);
  keywords.take("force", options.force);
  options.progress = [&](const char* stage, double share) {
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    progress(stage, share);
  };
  return options;
}

/// `allocate(name, shape, time_fastest, is_complex)` returns an array for a result: on the host for
/// a map, and for a series where the input is.
nb::dict analyse(const std::string& name, const nb::dict& given,
                 const std::optional<nb::ndarray<nb::ro>>& array, const std::optional<Bytes>& mask,
                 const std::optional<Bytes>& centres, const nb::callable& allocate,
                 const nb::callable& progress) {
  Keywords keywords(given);
  const auto job = take_job(name, keywords);
  Arrays arrays{.space = take_space(keywords)};
  const bool time_fastest = keywords.get<bool>("time_fastest").value_or(false);
  if (array) arrays.series = series_of(*array, time_fastest);
  if (mask) arrays.mask = {mask->data(), mask->size()};
  if (centres) arrays.centres = {centres->data(), centres->size()};
  const int gpu = array && array->device_type() != nb::device::cpu::value ? array->device_id() : 0;
  RunOptions options = take_run_options(keywords, gpu, progress);
  options.arrays = &arrays;
  const bool as_rows = keywords.get<bool>("as_rows").value_or(false);
  keywords.finish(name);

  nb::dict texts;
  std::vector<nb::ndarray<>> results;
  const auto room_for = [&](const std::string& output, const Series& series, Index frames) {
    const nb::gil_scoped_acquire lock;
    std::vector shape(series.shape.begin(), series.shape.end() - 1);
    if (frames > 0) shape.push_back(frames);
    const Order order = frames > 0 && as_rows ? Order::time_fastest : series.order;
    if (frames > 0 && as_rows) shape = {series.voxels(), frames};
    const nb::object room =
        allocate(output, shape, order == Order::time_fastest, frames > 0 && series.parts == 2);
    const nb::ndarray<>& result = results.emplace_back(nb::cast<nb::ndarray<>>(room, false));
    return Sink{
        .data = static_cast<float*>(result.data()),
        .order = order,
        .memory = result.device_type() == nb::device::cpu::value ? Memory::host : Memory::device,
        .wide = result.itemsize() == sizeof(double) * series.parts};
  };
  arrays.sink = room_for;
  arrays.take_map = [&](const std::string& output, const Series& series,
                        std::span<const float> map) {
    std::ranges::copy(map, room_for(output, series, 0).data);
  };
  arrays.take_text = [&](const std::string& output, const std::string& text) {
    const nb::gil_scoped_acquire lock;
    texts[output.c_str()] = text;
  };
  RunSummary summary;
  {
    const nb::gil_scoped_release unlock;
    summary = job(options);
  }
  nb::dict result = as_dict(summary);
  result["texts"] = texts;
  return result;
}

/// Those of the neighbourhood that `denoise`, or else any other analysis, would use.
std::vector<std::array<int, 3>> offsets(const nb::dict& given, bool denoises,
                                        const std::array<Index, 4>& shape) {
  Keywords keywords(given);
  const std::optional<Shape> chosen = take_shape(keywords);
  const auto voxel_size = keywords.get<std::array<double, 3>>("voxel_size");
  DenoiseOptions options{.extent = keywords.get<std::array<Index, 3>>("extent")};
  if (chosen && chosen->radius_mm && !voxel_size) {
    throw std::invalid_argument("an array has no voxel size; give voxel_size");
  }
  if (chosen) {
    options.neighbourhood = chosen->radius_mm && voxel_size
                                ? Neighbourhood::sphere(*chosen->radius_mm, *voxel_size)
                                : chosen->in_voxels;
  }
  return (denoises ? denoise_patch({.shape = shape}, options)
                   : options.neighbourhood.value_or(Shape{}.in_voxels))
      .offsets();
}

/// In place, on arrays in C order.
void standardise(const Floats& map, const Bytes& analysed, bool z_scores,
                 std::array<double, 3> widths) {
  const std::span values(map.data(), map.size());
  const std::span inside(analysed.data(), analysed.size());
  if (z_scores) z_score(values, inside);
  std::ranges::reverse(widths);
  if (widths[0] > 0)
    smooth(values, inside, {map.shape_ptr()[2], map.shape_ptr()[1], map.shape_ptr()[0]}, widths);
}

/// The first file of a series, which has its header.
std::filesystem::path first_image(const std::vector<std::filesystem::path>& paths) {
  const std::vector<std::filesystem::path> files =
      io::SeriesReader(paths, io::Complex::accepted).files();
  return *std::ranges::find_if(files, [](const auto& path) { return path.extension() != ".txt"; });
}

int run_command(std::vector<std::string> words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (std::string& word : words) pointers.push_back(word.data());
  const nb::gil_scoped_release unlock;
  return cli::run_program(static_cast<int>(pointers.size()), pointers.data());
}

void translate(const std::exception_ptr& thrown, void* file_error) {
  const auto raise = [](PyObject* kind, const std::exception& error) {
    PyErr_Format(kind, "%s", error.what());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const io::FileError& error) {
    raise(static_cast<PyObject*>(file_error), error);
  } catch (const OutOfMemory& error) {
    raise(PyExc_MemoryError, error);
  } catch (const std::invalid_argument& error) {
    raise(PyExc_ValueError, error);
  }
}

void define(nb::module_& module) {
  using nb::literals::operator""_a;
  const nb::tuple bases = nb::make_tuple(nb::handle(PyExc_OSError), nb::handle(PyExc_ValueError));
  PyObject* const file_error = PyErr_NewExceptionWithDoc(
      "plait.FileError", "A file, image or table that cannot be used.", bases.ptr(), nullptr);
  module.attr("FileError") = nb::handle(file_error);
  nb::register_exception_translator(translate, file_error);
  module.attr("version") = version();
  module.def("analyse", analyse, "name"_a, "keywords"_a, "array"_a.none().noconvert(),
             "mask"_a.none(), "centres"_a.none(), "allocate"_a, "progress"_a);
  module.def("flow", [](const nb::dict& given, const nb::callable& progress) {
    Keywords keywords(given);
    return solve_flow(keywords, take_run_options(keywords, 0, progress));
  });
  module.def("offsets", offsets);
  module.def("standardise", standardise, "map"_a.noconvert(), "analysed"_a, "zscore"_a, "widths"_a);
  module.def("corrected_p", [](const Floats& accuracy, const std::vector<float>& maxima) {
    return corrected_p({accuracy.data(), accuracy.size()}, maxima);
  });
  module.def("first_image", first_image);
  module.def("run_command", [](const std::vector<std::filesystem::path>& words) {
    return run_command({words.begin(), words.end()});  // as paths, which need not be UTF-8
  });
  module.def("release", [] {
    for (auto& [device, cache] : *contexts) cache.clear();
  });
  module.def("forget", [] { contexts = new std::map<int, ContextCache>; });
}

}  // namespace
}  // namespace plait::python

NB_MODULE(_core, module) { plait::python::define(module); }
