#include "plait/local/jobs/pending_series.hpp"

#include "plait/local/jobs/reverse_axes.hpp"
#include "plait/local/sweep/input.hpp"
#include "plait/local/task_threads.hpp"

namespace plait::local {

PendingSeries::PendingSeries(io::ImageWriter writer, const Series& input, Index frames,
                             std::span<const std::uint8_t> mask, const SeriesStore::Room& room)
    : writer_(std::move(writer)), input_(input), frames_(frames) {
  // A slab of a long series has a few kilobytes of each frame, which a file takes slowly.
  const bool is_long =
      frames > 4000 && input.voxels() * frames * input.parts * Index{sizeof(float)} <= room.memory;
  if (writer_.takes_any_order() && input.order == Order::time_slowest && !is_long) return;
  store_.emplace(SeriesBoxes{Order::time_slowest, frames, input.parts * Index{sizeof(float)}},
                 input.voxels(), mask, room);
}

Sink PendingSeries::sink() {
  if (!store_)
    return {.write = std::bind_front(&io::ImageWriter::write_at, &writer_),
            .one_thread_is_best = true};
  if (store_->whole() != nullptr) return {reinterpret_cast<float*>(store_->whole())};
  return {.write = [&store = *store_](Index first, std::span<const float> values) {
    store.write(first * Index{sizeof(float)}, std::as_bytes(values));
  }};
}

io::ImageWriter PendingSeries::finish(Context& ctx, const Progress& progress) {
  if (!store_) return std::move(writer_);
  const SeriesStore& store = *store_;
  const auto* const whole = reinterpret_cast<const float*>(store.whole());
  const Index frame = input_.voxels() * input_.parts, size = frame * frames_;
  const bool reversed = input_.order == Order::time_fastest;
  // Enough for every thread to compress a few blocks, and whole frames if they must be reordered.
  const Index wanted = Index{ctx.threads()} << 19;
  const Index piece = lesser(reversed ? round_up(wanted, frame) : wanted, size);
  std::vector<float> buffer(whole == nullptr || reversed ? piece : 0);
  for (Index first = 0; first < size; first += piece) {
    if (progress) progress("writing", static_cast<double>(first) / size);
    const auto append = [&] {
      const Index count = lesser(piece, size - first);
      std::span<const float> values(whole != nullptr ? whole + first : buffer.data(), count);
      if (whole == nullptr) {
        constexpr Index least = 1 << 16;  // values that are worth a thread
        on_task_threads(ceil_div(count, least), [&](Index i) {
          const auto part = std::span(buffer).subspan(i * least, lesser(least, count - i * least));
          store.read((first + i * least) * Index{sizeof(float)}, std::as_writable_bytes(part));
        });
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

}  // namespace plait::local
