// Every analysis through every interface, on inputs of many kinds, beside its floor.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <fstream>
#include <regex>

#include "analyses.hpp"
#include "benchmarks.hpp"
#include "measure.hpp"
#include "plait/io/deflater.hpp"
#include "plait/io/image_writer.hpp"
#include "plait/io/nifti.hpp"
#include "plait/io/nifti_layout.hpp"
#include "plait/local/task_threads.hpp"
#include "plait/runtime/host_buffer.hpp"

namespace plait::bench {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

struct Input {
  std::string name;
  std::array<Index, 4> shape;
  std::vector<AnalysisCase> cases;
  bool gzipped = false, masked = false, int16 = false;
  Index memory = 0;
};

std::vector<Input> inputs() {
  const auto every = [](const AnalysisCase& denoise, bool filters = true) {
    return std::vector{reho_case(1.8),        correlation_case(1.8), pca_case(1.8),      denoise,
                       searchlight_case(1.8), rsa_case(1.8),         clean_case(filters)};
  };
  std::vector<AnalysisCase> sizes;
  for (const auto make : {reho_case, correlation_case, pca_case, rsa_case}) {
    for (const double radius : {1.0, 4.3}) sizes.push_back(make(radius));
  }
  const AnalysisCase three = denoise_case(0, 3), five = denoise_case(0, 5);
  return {{"small", {20, 20, 20, 30}, every(three, false), true},
          {"brain", {91, 109, 91, 1200}, every(three), true, true},
          {"int16", {140, 140, 96, 288}, every(three), false, false, true},
          {"slice", {128, 128, 1, 500}, every(denoise_case(2.5))},
          {"long", {24, 24, 24, 10'000}, every(three)},
          {"primes", {53, 59, 47, 211}, every(five)},
          {"sizes", {53, 59, 23, 211}, sizes},
          {"tenfold",
           {131, 131, 132, 1000},
           {reho_case(1.8), correlation_case(1.8), three, clean_case(true)},
           false,
           false,
           false,
           Index{2} << 30}};
}

/// Slow work is timed once.
double settled(const std::function<double()>& sample) {
  const double first = sample();
  return first > 2 ? first : first > 0.5 ? sample() : median_of(sample, 3);
}

double floor_of(const Words& words) {
  return settled([&] {
    const auto cost = measure_process(words, 0);
    if (!cost) throw std::runtime_error(fmt::format("{} did not run", fmt::join(words, " ")));
    return cost->seconds;
  });
}

/// An input in memory and in files.
class Prepared {
 public:
  explicit Prepared(const Input& input) : input_(input) {
    Context ctx({.device = Device::cpu});
    floats_ = make_phantom(ctx, {input.shape, Pattern::mixed});
    series = Series::of(floats_.data(), input.shape);
    if (input.masked) apply_mask();
    std::string preamble = io::nifti_preamble(input.shape, {}, io::Storage::single, 1);
    if (input.int16) {
      shorts_.assign(floats_.begin(), floats_.end());
      series = Series::of(shorts_.data(), input.shape);
      constexpr std::int16_t datatype_and_bitpix[] = {4, 16};
      std::memcpy(&preamble[io::nifti1_layout.datatype.offset], datatype_and_bitpix, 4);
    }
    const std::span<const std::byte> parts[] = {
        std::as_bytes(std::span(preamble)),
        {static_cast<const std::byte*>(series.data), static_cast<std::size_t>(series.bytes())}};
    io::AtomicFile plain(folder / "series.nii", false);
    for (const auto part : parts) plain.append(part);
    plain.commit();
    if (input.gzipped) {
      io::AtomicFile file(path("series"), false);
      io::Deflater deflater(file);
      ctx.on_host("deflate",
                  [&] {
                    for (const auto part : parts) deflater.append(part, local::on_task_threads);
                  })
          .wait();
      deflater.finish();
      file.commit();
    }
    write_tables();
  }

  std::string path(const std::string& stem) const {
    return folder / (stem + (input_.gzipped ? ".nii.gz" : ".nii"));
  }

  /// The analysis and its options, with the files that those name.
  Words words_of(const AnalysisCase& analysis) const {
    Words words = analysis.words;
    const auto add = [&](const Words& more) {
      words.insert(words.end(), more.begin(), more.end());
    };
    if (words[0] == "searchlight") add({"--labels", folder / "labels2.tsv"});
    if (words[0] == "rsa")
      add({"--labels", folder / "labels8.tsv", "--model", folder / "model.tsv"});
    if (input_.masked) add({"--mask", folder / "mask.nii"});
    if (input_.memory > 0) add({"--memory", std::to_string(input_.memory)});
    return words;
  }

  double reading_floor() const {
    return floor_of(input_.gzipped ? Words{"igzip", "-dc", path("series")}
                                   : Words{"cat", path("series")});
  }

  /// Of a series of floats.
  double writing_floor() const {
    const std::string script =
        input_.gzipped ? fmt::format(R"(igzip -1 -T {} -c "$0" > "$1")", available_threads())
                       : fmt::format(R"(dd if=/dev/zero bs=1M count={} status=none > "$1")",
                                     ceil_div(std::ssize(floats_) * 4, 1 << 20));
    return settled([&] {
      const auto cost =
          measure_process({"sh", "-c", script, folder / "series.nii", path("copy")}, 0);
      fs::remove(path("copy"));
      return cost.value().seconds;  // NOLINT(bugprone-unchecked-optional-access)
    });
  }

  ScratchFolder folder;
  Series series;
  std::vector<std::uint8_t> mask;

 private:
  void apply_mask() {
    mask = mask_of_a_fifth(input_.shape);
    for (auto value = floats_.begin(); value != floats_.end();) {
      for (const std::uint8_t inside : mask) *value++ *= inside;
    }
    io::ImageWriter writer(folder / "mask.nii", {input_.shape.begin(), input_.shape.end() - 1}, {},
                           false);
    writer.append(std::vector<float>(mask.begin(), mask.end()));
    writer.commit();
  }

  void write_tables() const {
    for (const int classes : {2, 8}) {
      const Labels table(series.length(), classes);
      std::ofstream file(folder / fmt::format("labels{}.tsv", classes));
      file << "label\trun\n";
      for (Index t = 0; t < series.length(); ++t)
        file << table.labels[t] << '\t' << table.runs[t] << '\n';
    }
    std::ofstream model(folder / "model.tsv");
    for (int i = 0; i < 64; ++i) model << std::abs(i / 8 - i % 8) << (i % 8 < 7 ? '\t' : '\n');
  }

  const Input& input_;
  std::vector<float> floats_;
  std::vector<std::int16_t> shorts_;
};

/// `start` is what starting the device costs a process.
void survey(const Input& input, Device device, double start) {
  const Prepared data(input);
  const bool on_gpu = device == Device::gpu;
  const std::string device_name = on_gpu ? "gpu" : "cpu";
  const Index sink_bytes = data.series.voxels() * data.series.length() * Index{sizeof(float)};
  const double reading = data.reading_floor(), writing = data.writing_floor();
  print_heading(fmt::format("{}: {}, on the {}; reading {:.1f} ms, writing a series {:.1f} ms",
                            input.name, fmt::join(input.shape, "x"), device_name, 1e3 * reading,
                            1e3 * writing));
  fmt::print("  {:<18}{:>10}{:>10}{:>10}{:>10}{:>9}{:>10}{:>18}\n", "ms", "kernels", "C++",
             "Python", "command", "peak MB", "floor", "of the allowance");
  Words calls{"plait-calls", data.folder / "", device_name};
  for (const AnalysisCase& analysis : input.cases) {
    calls.push_back(fmt::format("{}", fmt::join(data.words_of(analysis), " ")));
  }
  std::vector<double> python = input.memory > 0 ? std::vector<double>() : peer_numbers(calls);
  python.resize(input.cases.size(), std::numeric_limits<double>::quiet_NaN());

  for (std::size_t i = 0; i < input.cases.size(); ++i) {
    const AnalysisCase& analysis = input.cases[i];
    const bool writes = analysis.words[0] == "denoise" || analysis.words[0] == "clean";
    Words words = data.words_of(analysis);
    words.insert(words.begin(), built_file("plait"));
    words.insert(words.end(),
                 {data.path("series"), data.path("out"), "--quiet", "--device", device_name});
    ProcessCost command{};
    command.seconds = settled([&] {
      command = measure_process(words, 0).value();  // NOLINT(bugprone-unchecked-optional-access)
      fs::remove(data.path("out"));
      return command.seconds;
    });
    const auto time = [&](const Series& series, void* results, Index budget) {
      Context ctx({.device = device, .device_memory = budget});
      const Sink sink{writes ? static_cast<float*>(results) : nullptr, series.order, series.memory};
      return settled(
          [&] { return seconds_of([&] { analysis.run(ctx, series, sink, data.mask); }); });
    };
    const double from_host =
        time(data.series, HostBuffer(writes ? sink_bytes : 0).data(), input.memory);
    double kernels = from_host;
#ifdef PLAIT_HAS_CUDA
    if (on_gpu) {
      const auto copy = gpu_memory(data.series.bytes(), data.series.data);
      Series series = data.series;
      series.data = copy.get(), series.memory = Memory::device;
      kernels = time(series, gpu_memory(writes ? sink_bytes : 1, nullptr).get(), 0);
    }
#endif
    const double floor = start + reading + (writes ? writing : 0);
    fmt::print("  {:<18}{:10.1f}{:10.1f}{:>10.1f}{:10.1f}{:9.0f}{:10.1f}{:18.2f}\n", analysis.name,
               1e3 * kernels, 1e3 * from_host, 1e3 * python[i], 1e3 * command.seconds,
               command.peak_bytes / 1e6, 1e3 * floor, command.seconds / (1.5 * floor + kernels));
    std::fflush(stdout);
  }
}

void survey(Device device, double start) {
  const char* given = std::getenv("PLAIT_SURVEY");
  const std::regex wanted(given != nullptr ? given : "");
  for (Input& input : inputs()) {
    std::erase_if(input.cases, [&](const AnalysisCase& analysis) {
      return !std::regex_search(input.name + " " + analysis.name, wanted);
    });
    if (!input.cases.empty()) survey(input, device, start);
  }
}

}  // namespace

void survey_on_cpu() { survey(Device::cpu, 0); }

void survey_on_gpu() {
  const double start = floor_of({built_file("plait_bench"), start_cuda_flag});
  print_heading(fmt::format("Starting and ending CUDA: {:.0f} ms", 1e3 * start));
  survey(Device::gpu, start);
}

}  // namespace plait::bench
