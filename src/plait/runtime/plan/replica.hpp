// Arrays as the planner sees them.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "plait/runtime/plan/history.hpp"

namespace plait::detail {

class Core;

inline Binding dense_binding(void* data, const Box& box) {
  const Index row = box[0].size(), plane = row * box[1].size();
  return {data, {1, row, plane, plane * box[2].size()}, box};
}

/// How many elements into `whole` a part of it starts.
inline Index offset_of(const Box& part, const Binding& whole) {
  Index offset = 0;
  for (int axis = 0; axis < max_axes; ++axis) {
    offset += (part[axis].begin - whole.box[axis].begin) * whole.strides[axis];
  }
  return offset;
}

/// The binding of a part of `whole`'s box.
inline Binding narrow(Binding whole, const Box& part, Index element_size, const Box& array) {
  whole.data = static_cast<std::byte*>(whole.data) + offset_of(part, whole) * element_size;
  whole.box = part;
  whole.first = offset_of(part, dense_binding(nullptr, array));
  return whole;
}

/// A box of an array, stored densely in the host's memory or the device's.
struct Replica {
  Replica(std::uint64_t id, const Box& whole, const Box& part, Index element_bytes, bool device,
          bool forgets)
      : array_id(id),
        array_box(whole),
        box(part),
        element_size(element_bytes),
        on_device(device),
        valid(part),
        history(part, forgets) {}

  Index bytes() const { return box.size() * element_size; }

  Binding bind(const Box& part) const {
    return narrow(dense_binding(data, box), part, element_size, array_box);
  }

  const std::uint64_t array_id;
  const Box array_box;
  const Box box;
  const Index element_size;
  const bool on_device;
  bool pinned = false;
  std::byte* data = nullptr;          // on the device, set when the allocation is issued
  std::shared_ptr<void> host_memory;  // if plait allocated it
  std::atomic<bool> lost = false;     // the allocation failed, with this error:
  std::exception_ptr loss;

  // The planner's.
  alignas(64) BoxMap<bool> valid;
  History history;
  ArrayState* array = nullptr;
  std::list<Replica*>::iterator place_in_queue;
};

using Bindings = InlineVector<Binding, 4>;

inline Binding bind(const Use& use) {
  return use.replica != nullptr ? use.replica->bind(use.box) : Binding{.box = use.box};
}

struct ArrayState {
  /// The user's memory, to which results go back; null for an owned array.
  Replica* home() const {
    if (origin == Origin::owned) return nullptr;
    return origin == Origin::borrowed ? host.get() : on_device.front().get();
  }

  Core* core = nullptr;
  std::weak_ptr<ArrayState> handle;
  Origin origin = Origin::owned;
  std::unique_ptr<Replica> host;  // of the whole array; its memory comes when first needed
  std::vector<std::unique_ptr<Replica>> on_device;
  std::vector<OperationRef> evictions;  // each follows the tasks on a replica that is gone
};

}  // namespace plait::detail
