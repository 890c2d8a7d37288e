#include "plait/runtime/backend/transfer.hpp"

#include <cstring>

namespace plait::detail {
namespace {

/// How many steps along the row and along each axis one piece takes.
struct PieceShape {
  PieceShape(const Transfer& transfer, Index limit) {
    for (int level = 0; level < 4; ++level) {
      whole[level] = level == 0 ? transfer.width : transfer.axes[level - 1].count;
      // Equal steps, so that no piece is a sliver.
      step[level] = ceil_div(whole[level], ceil_div(whole[level], limit));
      limit = step[level] == whole[level] ? limit / step[level] : 1;
    }
  }
  Index count(int level) const { return ceil_div(whole[level], step[level]); }

  Index whole[4];
  Index step[4];
};

Transfer with_dense(Transfer transfer, Index Transfer::Axis::* stride) {
  Index bytes = transfer.width;
  for (Transfer::Axis& axis : transfer.axes) {
    axis.*stride = bytes;
    bytes *= axis.count;
  }
  return transfer;
}

}  // namespace

Transfer Transfer::between(const Binding& source, const Binding& target, Index element_size) {
  Transfer result{static_cast<const std::byte*>(source.data), static_cast<std::byte*>(target.data),
                  source.box[0].size() * element_size};
  int used = 0;
  for (int axis = 1; axis < max_axes; ++axis) {
    const Axis next{source.box[axis].size(), source.strides[axis] * element_size,
                    target.strides[axis] * element_size};
    if (next.count == 1) continue;
    const Axis last = used > 0 ? result.axes[used - 1] : Axis{result.width, 1, 1};
    if (next.source_stride == last.count * last.source_stride &&
        next.target_stride == last.count * last.target_stride) {
      (used > 0 ? result.axes[used - 1].count : result.width) *= next.count;
    } else {
      result.axes[used++] = next;
    }
  }
  return result;
}

Index Transfer::piece_count(Index limit) const {
  const PieceShape shape(*this, limit);
  return shape.count(0) * shape.count(1) * shape.count(2) * shape.count(3);
}

Transfer Transfer::piece(Index number, Index limit) const {
  const PieceShape shape(*this, limit);
  Transfer result = *this;
  for (int level = 0; level < 4; number /= shape.count(level++)) {
    const Index begin = number % shape.count(level) * shape.step[level];
    const Axis axis = level == 0 ? Axis{width, 1, 1} : axes[level - 1];
    result.source += begin * axis.source_stride;
    result.target += begin * axis.target_stride;
    (level == 0 ? result.width : result.axes[level - 1].count) =
        lesser(shape.step[level], axis.count - begin);
  }
  return result;
}

Transfer Transfer::packed_into(std::byte* buffer) const {
  Transfer result = with_dense(*this, &Axis::target_stride);
  result.target = buffer;
  return result;
}

Transfer Transfer::unpacked_from(const std::byte* buffer) const {
  Transfer result = with_dense(*this, &Axis::source_stride);
  result.source = buffer;
  return result;
}

void Transfer::copy_on_host() const {
  for (Index k = 0; k < axes[2].count; ++k) {
    for (Index j = 0; j < axes[1].count; ++j) {
      for (Index i = 0; i < axes[0].count; ++i) {
        const auto offset = [&](Index Axis::* stride) {
          return i * axes[0].*stride + j * axes[1].*stride + k * axes[2].*stride;
        };
        std::memcpy(target + offset(&Axis::target_stride), source + offset(&Axis::source_stride),
                    width);
      }
    }
  }
}

}  // namespace plait::detail
