#include "plait/local/jobs/pending_series.hpp"

#include "plait/local/sweep/sweep.hpp"

namespace plait::local {

PendingSeries::PendingSeries(io::ImageWriter writer, const Series& input, Index frames,
                             Index memory, const std::filesystem::path& scratch_folder)
    : writer_(std::move(writer)), input_(input), frames_(frames) {
  if (is_direct()) return;
  if (const Index bytes = input.voxels() * frames * input.parts * sizeof(float); bytes <= memory) {
    memory_ = HostBuffer(bytes_held_ = bytes);
  } else {
    file_.emplace(scratch_folder);
  }
}

Sink PendingSeries::sink() {
  if (is_direct()) return {.write = std::bind_front(&io::ImageWriter::write_at, &writer_)};
  if (!file_) return {memory_.data<float>()};
  return {.write = [this](Index first, std::span<const float> values) {
    file_->write_at(first * Index{sizeof(float)}, std::as_bytes(values));
  }};
}

io::ImageWriter PendingSeries::finish(Context& ctx, const Progress& progress) {
  if (is_direct()) return std::move(writer_);
  const Index frame = input_.voxels() * input_.parts, size = frame * frames_;
  const bool reversed = input_.order == Order::time_fastest;
  // Enough for every thread to compress a few blocks, and whole frames if they must be reordered.
  const Index wanted = Index{ctx.threads()} << 18;
  const Index piece = lesser(reversed ? round_up(wanted, frame) : wanted, size);
  std::vector<float> buffer(file_ || reversed ? piece : 0);
  for (Index first = 0; first < size; first += piece) {
    if (progress) progress("writing", static_cast<double>(first) / size);
    const auto append = [&] {
      const Index count = lesser(piece, size - first);
      std::span<const float> values(file_ ? buffer.data() : memory_.data<float>() + first, count);
      if (file_) {
        file_->read_at(first * Index{sizeof(float)},
                       std::as_writable_bytes(std::span(buffer).first(count)));
      }
      if (reversed) {
        on_task_threads(count / frame, [&](Index i) {
          std::ranges::copy(
              reverse_axes(values.subspan(i * frame, frame), stored_grid(input_), input_.parts),
              buffer.begin() + i * frame);
        });
        values = std::span(buffer).first(count);
      }
      writer_.append(values, on_task_threads);
    };
    with_own_errors([&] { ctx.on_host("write", append).wait(); });
  }
  return std::move(writer_);
}

void on_task_threads(Index count, const std::function<void(Index)>& function) {
  parallel_for({0, count}, [&](Range piece) {
    for (Index i = piece.begin; i < piece.end; ++i) function(i);
  });
}

}  // namespace plait::local
