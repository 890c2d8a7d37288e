#include "plait/runtime/host_buffer.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstdlib>

#include "plait/runtime/context.hpp"
#include "plait/runtime/errors.hpp"

namespace plait {

HostBuffer::HostBuffer(Index bytes) {
  constexpr Index cache_line = 64;
  if (bytes < huge_page) {
    memory_.reset(std::aligned_alloc(cache_line, round_up(greater(bytes, 1), cache_line)));
  } else if (void* mapped =
                 mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
             mapped != MAP_FAILED) {
    madvise(mapped, bytes, MADV_HUGEPAGE);
    memory_ = {mapped, Release{static_cast<std::size_t>(bytes)}};
  }
  if (!memory_)
    throw OutOfMemory(fmt::format(
        "cannot allocate {} bytes of host memory; free some, or lower the budget", bytes));
}

void HostBuffer::Release::operator()(void* memory) const {
  if (mapped_bytes > 0) {
    munmap(memory, mapped_bytes);
  } else {
    std::free(memory);
  }
}

void GrowingBuffer::pin(Context& ctx) {
  if (!pinned_) pinned_ = ctx.pin(buffer_.data(), capacity_);
}

}  // namespace plait
