#include "plait/local/sweep/feed.hpp"

namespace plait::local {

Feed::Feed(Context& ctx, const Source& source, Index most_voxels)
    : ctx_(ctx),
      source_(source),
      boxes_{source.series.order, source.series.length(), source.series.element_bytes()} {
  const Series& series = source.series;
  const auto* bytes = static_cast<const std::byte*>(series.data);
  const Extents extents = boxes_.extents(source.read ? most_voxels : series.voxels());
  if (source.read) {
    for (int i = 0; i < depth; ++i) buffers_.push_back(ctx.array<std::byte>(extents));
  } else {
    whole_ = series.memory == Memory::host ? ctx.borrow(bytes, extents) : ctx.adopt(bytes, extents);
  }
}

Task Feed::fetch(const Item& item, Range voxels) {
  if (!source_.read || voxels.size() == 0) return {};
  return ctx_.on_host(
      item.label, [this, voxels](const View<std::byte>& bytes) { read(voxels, bytes); },
      buffers_[item.number % depth].write(boxes_.of({0, voxels.size()})));
}

Access<const std::byte> Feed::bytes_of(const Item& item, Range voxels) const {
  return source_.read ? buffers_[item.number % depth].read(boxes_.of({0, voxels.size()}))
                      : whole_.read(boxes_.of(voxels));
}

void Feed::read(Range voxels, const View<std::byte>& bytes) const {
  const Box in_file = boxes_.of(voxels);
  const Index width = in_file[0].size();
  const Index file_stride = boxes_.of({0, source_.series.voxels()})[0].size();
  const bool adjacent = width == file_stride && width == bytes.stride(1);
  // Less than this is not worth handing to another thread.
  const Index rows_per_job = ceil_div(256 << 10, width);
  parallel_for({0, ceil_div(in_file[1].size(), rows_per_job)}, [&](Range jobs) {
    const Range rows{jobs.begin * rows_per_job, lesser(jobs.end * rows_per_job, in_file[1].size())};
    const Index rows_per_call = adjacent ? rows.size() : 1;
    for (Index row = rows.begin; row < rows.end; row += rows_per_call) {
      source_.read((in_file[1].begin + row) * file_stride + in_file[0].begin,
                   {&bytes(0, row), static_cast<std::size_t>(rows_per_call * width)});
    }
  });
}

void Feed::locate(const View<const std::byte>& bytes, Range voxels, Intake& intake) const {
  const Series& series = source_.series;
  const Index stride = bytes.stride(1) / io::size_of(series.type);
  intake.data = bytes.data();
  intake.type = series.type;
  intake.first_voxel = voxels.begin;
  intake.voxel_stride = boxes_.time_slowest() ? series.parts : stride;
  intake.time_stride = boxes_.time_slowest() ? stride : series.parts;
  intake.length = static_cast<int>(series.length());
  intake.slope = series.slope;
  intake.intercept = series.intercept;
}

}  // namespace plait::local
