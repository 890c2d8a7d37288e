#include "plait/local/sweep/drain.hpp"

#include <algorithm>

namespace plait::local {

bool Drain::holds_results(const Sink& sink, bool on_gpu) {
  return sink.write || (sink.data != nullptr && on_gpu && sink.memory == Memory::host);
}

Drain::Drain(Context& ctx, const Sink& sink, Index frames, int parts, Index voxels, bool on_gpu,
             const TilePlan& plan)
    : ctx_(ctx),
      sink_(sink),
      boxes_{sink.order, frames, parts * (sink.wide ? 2 : 1)},
      voxels_(voxels),
      on_gpu_(on_gpu),
      plan_(plan) {
  if (!sink) {
    whole_ = ctx.array<float>(0);
  } else if (sink.write || (holds_results(sink, on_gpu) && !plan.is_whole())) {
    Index lines = 0;
    for (const TilePlan::Step& step : plan.steps) lines = greater(lines, step.lines.size());
    const Extents extents = boxes_.extents(lines * plan.region[0].size());
    for (int i = 0; i < depth; ++i) buffers_.push_back(ctx.array<float>(extents));
  } else {
    const Extents extents = boxes_.extents(voxels);
    whole_ = sink.memory == Memory::host ? ctx.borrow(sink.data, extents)
                                         : ctx.adopt(sink.data, extents);
  }
}

Access<float> Drain::room_for(const Item& item) const {
  if (!sink_) return whole_.write();
  const Range lines = plan_.steps[item.number].lines;
  if (!buffers_.empty()) {
    return buffers_[item.number % depth].write(
        boxes_.of({0, lines.size() * plan_.region[0].size()}));
  }
  const Box box = boxes_.of(plan_.voxels_of(lines));
  return plan_.is_whole() ? whole_.write(box) : whole_.update(box);
}

SeriesOut Drain::locate(const View<float>& room, const TilePlan::Step& step) const {
  if (!sink_) return {};
  const Index width = plan_.region[0].size();
  const bool buffered = !buffers_.empty();
  const Index line = buffered ? width : plan_.grid[0];
  const Index voxel_stride = boxes_.time_slowest() ? boxes_.width : room.stride(1);
  return {room.data(),
          voxel_stride * (buffered ? -step.lines.begin * width
                                   : plan_.voxel_at(0) - plan_.voxel_at(step.lines.begin)),
          {voxel_stride, voxel_stride * line,
           voxel_stride * line * (buffered ? plan_.region[1].size() : plan_.grid[1])},
          boxes_.time_slowest() ? room.stride(1) : boxes_.width,
          static_cast<int>(boxes_.length),
          static_cast<int>(boxes_.width),
          sink_.wide};
}

Task Drain::deliver(const Item& item) const {
  const Range lines = plan_.steps[item.number].lines;
  if (lines.size() == 0 || !holds_results(sink_, on_gpu_)) return {};
  const Array<float>& array = buffers_.empty() ? whole_ : buffers_[item.number % depth];
  return ctx_.on_host(
      item.label,
      [this, lines](const View<const float>& results) {
        if (!buffers_.empty()) pass_on(results, lines);
      },
      array.read(room_for(item).request.box));
}

void Drain::pass_on(const View<const float>& buffer, Range lines) const {
  struct Piece {
    Index in_buffer, in_volume, voxels;
  };
  std::vector<Piece> pieces;
  const Range xs = plan_.centres[0];
  const Index halo = xs.begin - plan_.region[0].begin;
  for (Index line = lines.begin; line < lines.end; ++line) {
    if (!plan_.centres[1].contains(plan_.region[1].begin + line % plan_.region[1].size())) continue;
    const Index voxel = plan_.voxel_at(line) + halo;
    if (!pieces.empty() && pieces.back().in_volume + pieces.back().voxels == voxel) {
      pieces.back().voxels += xs.size();
    } else {
      pieces.push_back({(line - lines.begin) * plan_.region[0].size() + halo, voxel, xs.size()});
    }
  }
  const Index sink_stride = boxes_.of({0, voxels_})[0].size();
  for (const Piece& piece : pieces) {
    const Box from = boxes_.of({piece.in_buffer, piece.in_buffer + piece.voxels});
    const Box to = boxes_.of({piece.in_volume, piece.in_volume + piece.voxels});
    const auto pass_rows = [&](Range rows) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const std::span values(&buffer(from[0].begin, from[1].begin + row), from[0].size());
        const Index offset = to[0].begin + (to[1].begin + row) * sink_stride;
        if (sink_.write) {
          sink_.write(offset, values);
        } else {
          std::ranges::copy(values, sink_.data + offset);
        }
      }
    };
    const Range rows{0, from[1].size()};
    sink_.one_thread_is_best ? pass_rows(rows) : parallel_for(rows, pass_rows);
  }
}

}  // namespace plait::local
