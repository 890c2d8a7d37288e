#include "plait/local/jobs/series_store.hpp"

#include <algorithm>
#include <cstring>

namespace plait::local {

SeriesStore::SeriesStore(const SeriesBoxes& bytes, Index voxels,
                         std::span<const std::uint8_t> needed, const Room& room)
    : rows_(bytes.time_slowest() ? bytes.length : 1),
      row_bytes_(voxels * bytes.width * (bytes.length / rows_)) {
  const auto keep = [&](Range some) {
    const Index voxel_bytes = row_bytes_ / voxels;
    stretches_.push_back({{some.begin * voxel_bytes, some.end * voxel_bytes}, kept_bytes_});
    kept_bytes_ += some.size() * voxel_bytes;
  };
  // Leaving voxels out costs a copy, which a few are not worth.
  if (std::ranges::count(needed, 0) <= voxels / 4) {
    keep({0, voxels});
  } else {
    for (auto end = needed.begin(); end != needed.end();) {
      const auto begin = std::find_if(end, needed.end(), std::identity{});
      end = std::find(begin, needed.end(), 0);
      if (begin != end) keep({begin - needed.begin(), end - needed.begin()});
    }
  }
  if (kept_bytes_ * rows_ > room.memory) {
    file_.emplace(room.scratch_folder);
  } else {
    memory_ = (room.reused != nullptr ? *room.reused : own_).reserve(greater(bytes_held(), 1));
  }
}

auto SeriesStore::first_ending_after(Index place) const -> std::vector<Stretch>::const_iterator {
  return std::ranges::partition_point(stretches_,
                                      [&](const Stretch& it) { return it.bytes.end <= place; });
}

Index SeriesStore::kept_before(Index offset) const {
  const Index place = offset % row_bytes_;
  const auto next = first_ending_after(place);
  return offset / row_bytes_ * kept_bytes_ +
         (next == stretches_.end() ? kept_bytes_
                                   : next->kept_before + greater(place - next->bytes.begin, 0));
}

template <class Copy>
void SeriesStore::each_stretch(Range range, const Copy& copy) const {
  Index done = 0;
  for (Index row = range.begin / row_bytes_ * row_bytes_; row < range.end; row += row_bytes_) {
    for (auto it = first_ending_after(range.begin - row);
         it != stretches_.end() && row + it->bytes.begin < range.end; ++it) {
      const Index begin = greater(row + it->bytes.begin, range.begin);
      const Index count = lesser(row + it->bytes.end, range.end) - begin;
      copy(begin - range.begin, done, count);
      done += count;
    }
  }
}

void SeriesStore::write(Index offset, std::span<const std::byte> bytes) {
  if (file_ && kept_bytes_ == row_bytes_) return file_->write_at(offset, bytes);
  const Range range{offset, offset + std::ssize(bytes)};
  const Index first = kept_before(offset);
  std::vector<std::byte> packed(file_ ? kept_before(range.end) - first : 0);
  std::byte* const to = file_ ? packed.data() : memory_ + first;
  each_stretch(range, [&](Index at, Index kept_at, Index count) {
    std::memcpy(to + kept_at, &bytes[at], count);
  });
  if (file_) file_->write_at(first, packed);
}

void SeriesStore::read(Index offset, std::span<std::byte> out) const {
  if (file_ && kept_bytes_ == row_bytes_) return file_->read_at(offset, out);
  const Range range{offset, offset + std::ssize(out)};
  const Index first = kept_before(offset);
  std::vector<std::byte> packed(file_ ? kept_before(range.end) - first : 0);
  if (file_) file_->read_at(first, packed);
  const std::byte* const from = file_ ? packed.data() : memory_ + first;
  Index filled = 0;
  each_stretch(range, [&](Index at, Index kept_at, Index count) {
    std::memset(&out[filled], 0, at - filled);
    std::memcpy(&out[at], from + kept_at, count);
    filled = at + count;
  });
  std::ranges::fill(out.subspan(filled), std::byte{});
}

}  // namespace plait::local
