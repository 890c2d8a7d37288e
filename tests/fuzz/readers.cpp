#include "fuzz/readers.hpp"

#include <fmt/format.h>

#include <cstring>

#include "plait/flow/gas/outputs.hpp"
#include "plait/flow/gas/run.hpp"
#include "plait/io/checksum.hpp"
#include "plait/io/image_file.hpp"
#include "plait/io/image_writer.hpp"
#include "plait/io/mask.hpp"
#include "plait/io/number_table.hpp"
#include "plait/local/jobs/analyses.hpp"
#include "plait/report/report.hpp"

namespace plait::test {
namespace {

using Samples = std::vector<std::string>;
constexpr Index frames = 6;

std::string image(const TempFolder& folder, const char* name, Index width) {
  std::vector<float> values(width * 2 * frames);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = i * i % 11;
  io::Space space = io::axis_aligned_space({2, 3, 4}, 2);
  if (width == 1) space.stored.nifti2 = true;
  io::ImageWriter writer(folder.path(name), {width, 2, 1, frames}, space, true);
  writer.append(values);
  writer.commit();
  return read_file(folder.path(name));
}

/// As a series, with a report that draws by its geometry, and as a map on its own grid.
void read_image(const TempFolder& folder, std::string_view bytes) {
  const auto path = folder.write("image", bytes);
  io::ImageFile file(path, io::Complex::accepted);
  file.read_scaled();
  if (io::frame_count(file.header(), path) == 1) return void(io::read_mask(path, file.header()));
  static ContextCache contexts;
  RehoJob job{{{path}, folder.path("w.nii")}};
  job.shape.radius_mm = file.header().space ? std::optional(3.0) : std::nullopt;
  job.results.report = folder.path("w.html");
  for (const auto& output : {job.output, job.results.report}) std::filesystem::remove(output);
  reho_file(job, {.device = Device::cpu, .threads = 1, .contexts = &contexts});
}

/// A file of one kind is no file of the others, so it is refused only if all refuse it.
void read_table(const TempFolder& folder, std::string_view bytes) {
  const auto path = folder.write("table", bytes);
  const Index lengths[] = {frames};
  const std::function<void()> uses[] = {
      [&] { check_folds(read_design({path}, lengths)); },
      [&] { read_model(path, Samples{"a", "b", "c"}); },
      [&] { Cleaner(read_cleaning({.detrend = 0, .keep_frames = path}, lengths, 2)); },
      [&] {
        const CleaningFiles files{
            .confounds = {path}, .columns = {"1"}, .fd_threshold = 1, .dummy_scans = -1};
        Cleaner(read_cleaning(files, lengths, 2));
      },
      [&] { Cleaner(read_cleaning({.confounds = {path}, .columns = {"*"}}, lengths, 2)); }};
  std::vector<std::exception_ptr> refusals;
  for (const auto& use : uses) {
    try {
      use();
    } catch (const io::FileError&) {
      refusals.push_back(std::current_exception());
    } catch (const std::invalid_argument&) {
      refusals.push_back(std::current_exception());
    }
  }
  if (refusals.size() == std::size(uses)) std::rethrow_exception(refusals.back());
}

Samples tables(const TempFolder& /*folder*/) {
  return {"label\trun\tblock\na\t1\t1\nb\t1\t2\nn/a\t1\t3\na\t2\t4\nb\t2\t5\nb\t2\t5\n",
          "\xef\xbb\xbf,a,\"b\",c\r\na,0,1,2\r\nb,1,0,3\r\nc,2,3,0\r\n", "# kept\n1 1 0 1 1 1\n",
          "csf;framewise_displacement;non_steady_state_outlier00\n1,5;n/a;1\n2;0,1;0\n4;2;0\n"
          "3;0;0\n9;0;0\n1e2;0;0\n"};
}

Samples traces(const TempFolder& /*folder*/) {
  std::string events = R"({"ph":"M","name":"thread_name","pid":1,"tid":1,"args":{"name":"CPU"}})";
  int id = 0;
  for (const char* kind : {"cpu", "upload", "kernel", "jobs", "download", "access", "memory"}) {
    events += fmt::format(
        R"(,{{"ph":"X","name":"n{0}","cat":"{1}","ts":{2},"dur":9,"pid":1,"tid":{3},"args":)"
        R"({{"id":{0},"after":[{4}],"submitted":{0},"bytes":64,"staged":true,"outcome":"succeeded"}}}})",
        id, kind, 10 * id, id % 5 * 100'000 + 1, id / 2);
    ++id;
  }
  return {R"({"traceEvents":[)" + events +
          R"(],"otherData":{"plait_trace":1,"spans_dropped":0,"contexts":[{"pid":1,"device":"G",)"
          R"("threads":2,"pinned_upload_rate":1e9,"pinned_download_rate":0}]}})"};
}

void read_trace(const TempFolder& folder, std::string_view bytes) {
  std::filesystem::remove(folder.path("page.html"));
  report::write_report(folder.write("trace", bytes), folder.path("page.html"), false);
}

constexpr std::string_view small_case = R"(until = 0.02
[domain]
low = [0, 0]
high = [1, 1]
cells = [16, 16]
[refinement]
levels = 1
[initial]
density = 1
pressure = 1
[[region]]
low = [0, 0]
high = [0.5, 1]
density = 2
pressure = 2
)";

Context& one_thread() {
  static Context ctx({.device = Device::cpu, .threads = 1});
  return ctx;
}

Samples checkpoints(const TempFolder& folder) {
  flow::Case problem = flow::read_case(folder.write("case.toml", small_case));
  problem.until = 0.019, problem.every = 0;
  flow::run_flow(one_thread(), problem, {.folder = folder.path("run"), .force = true});
  return {read_file(folder.path("run/checkpoint.plait"))};
}

/// With the CRC mended, so that the damage gets past it. A state may be sound and slow to step.
void resume(const TempFolder& folder, std::string_view bytes) {
  std::string mended(bytes);
  if (mended.size() > 4) {
    const std::uint32_t sum =
        io::crc32(0, std::as_bytes(std::span(mended).first(bytes.size() - 4)));
    std::memcpy(&mended[mended.size() - 4], &sum, 4);
  }
  const flow::Case problem = flow::read_case(folder.write("case.toml", small_case));
  const flow::Checkpoint checkpoint = flow::read_checkpoint(folder.write("saved", mended), problem);
  flow::Simulation simulation(one_thread(), problem.grid, problem.gas.scheme(one_thread()));
  try {
    simulation.restore(checkpoint.snapshot);
    simulation.advance(problem.until, [](double) { return false; });
  } catch (const flow::NotPhysical& error) {
    throw std::invalid_argument(error.what());
  }
}

constexpr Reader all_readers[] = {
    {"nifti",
     [](const TempFolder& folder) {
       return Samples{image(folder, "a.nii", 3), image(folder, "b.nii", 1),
                      image(folder, "a.nii.gz", 3)};
     },
     read_image},
    {"npy", [](const TempFolder& folder) { return Samples{image(folder, "a.npy", 3)}; },
     read_image},
    {"table", tables, read_table},
    {"trace", traces, read_trace},
    {"checkpoint", checkpoints, resume},
    {"case", [](const TempFolder&) { return Samples{std::string(small_case)}; },
     [](const TempFolder& folder, std::string_view bytes) {
       flow::device_for(flow::read_case(folder.write("case.toml", bytes)), Device::automatic);
     }},
};

}  // namespace

std::span<const Reader> readers() { return all_readers; }

std::string refusal(const Reader& reader, const TempFolder& folder, std::string_view bytes) try {
  reader.read(folder, bytes);
  return {};
} catch (const io::FileError& error) {
  return error.what();
} catch (const std::invalid_argument& error) {
  return error.what();
}

}  // namespace plait::test
