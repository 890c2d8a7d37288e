#pragma once

#include <cstddef>

#include "plait/runtime/view.hpp"

namespace plait::detail {

/// A strided copy: rows of `width` bytes, repeated along up to three axes.
struct Transfer {
  struct Axis {
    Index count = 1;
    Index source_stride = 0;  // bytes
    Index target_stride = 0;
  };

  /// Between two bindings of one box, in as few and as long rows as their layouts allow.
  static Transfer between(const Binding& source, const Binding& target, Index element_size);

  Index bytes() const { return width * axes[0].count * axes[1].count * axes[2].count; }

  /// The transfer in pieces of at most `limit` bytes.
  Index piece_count(Index limit) const;
  Transfer piece(Index number, Index limit) const;

  /// The same rows, but to or from a dense buffer.
  Transfer packed_into(std::byte* buffer) const;
  Transfer unpacked_from(const std::byte* buffer) const;

  void copy_on_host() const;

  const std::byte* source = nullptr;
  std::byte* target = nullptr;
  Index width = 0;
  Axis axes[3];
};

}  // namespace plait::detail
