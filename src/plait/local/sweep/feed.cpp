#include "plait/local/sweep/feed.hpp"

namespace plait::local {

Feed::Feed(Context& ctx, const Source& source, Index most_voxels)
    : ctx_(ctx),
      source_(source),
      element_size_(io::size_of(source.series.type)),
      time_slowest_(source.series.order == Order::time_slowest) {
  const Series& series = source.series;
  const auto* bytes = static_cast<const std::byte*>(series.data);
  const Box box = box_of({0, source.read ? most_voxels : series.voxels()});
  const Extents extents(box[0].end, box[1].end);
  if (source.read) {
    for (int i = 0; i < depth; ++i) buffers_.push_back(ctx.array<std::byte>(extents));
  } else {
    whole_ = series.memory == Memory::host ? ctx.borrow(bytes, extents) : ctx.adopt(bytes, extents);
  }
}

Box Feed::box_of(Range voxels) const {
  const Index length = source_.series.length();
  Box box;
  box[0] = time_slowest_ ? Range{voxels.begin * element_size_, voxels.end * element_size_}
                         : Range{0, length * element_size_};
  box[1] = time_slowest_ ? Range{0, length} : voxels;
  return box;
}

Task Feed::fetch(const Item& item, Range voxels) {
  if (!source_.read || voxels.size() == 0) return {};
  return ctx_.on_host(
      item.label, [this, voxels](const View<std::byte>& bytes) { read(voxels, bytes); },
      buffers_[item.number % depth].write(box_of({0, voxels.size()})));
}

Access<const std::byte> Feed::bytes_of(const Item& item, Range voxels) const {
  return source_.read ? buffers_[item.number % depth].read(box_of({0, voxels.size()}))
                      : whole_.read(box_of(voxels));
}

void Feed::read(Range voxels, const View<std::byte>& bytes) const {
  const Box in_file = box_of(voxels);
  const Index width = in_file[0].size();
  const Index file_stride = box_of({0, source_.series.voxels()})[0].size();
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
  const Index stride = bytes.stride(1) / element_size_;
  intake.data = bytes.data();
  intake.type = source_.series.type;
  intake.first_voxel = voxels.begin;
  intake.voxel_stride = time_slowest_ ? 1 : stride;
  intake.time_stride = time_slowest_ ? stride : 1;
  intake.length = static_cast<int>(source_.series.length());
}

}  // namespace plait::local
