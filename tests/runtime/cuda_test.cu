// What only nvcc compiles: loops with one source for both devices, and users' own CUDA calls.
#include <cuda_runtime.h>

#include "runtime/harness/rig.hpp"

namespace plait::test {

struct Square {
  PLAIT_HD void operator()(Index i, View<Word> a) const { a[i] *= a[i]; }
};

// nvcc allows no device lambda in a test's body, which is a private member.

void cube(Rig& rig, const Array<Word>& array) {
  rig->for_each(
      "cube", array.size(), [] PLAIT_HD(Index i, View<Word> a) { a[i] *= a[i] * a[i]; },
      array.update());
}

void add_scaled(Rig& rig, const Array<Word>& to, const Array<Word>& from, Word scale) {
  rig->for_each(
      "add", to.size(),
      [scale] PLAIT_HD(Index i, View<Word> a, View<const Word> b) { a[i] += scale * b[i]; },
      to.update(), from.read());
}

/// Adds 1 on the CPU and 2 on the GPU.
struct Locate {
  PLAIT_HD void operator()(Index i, View<Word> a) const {
#ifdef __CUDA_ARCH__
    a(i) += 2;
#else
    a(i) += 1;
#endif
  }
};

namespace {

PLAIT_SUITE(Loops, BackEnd::cpu, BackEnd::gpu);

TEST_P(Loops, OfFunctorsAndLambdasSquareCubeAndAdd) {
  Rig rig(GetParam());
  for (const Index count : {0, 1, 255, 256, 257, 100'000}) {
    Words a(count), b(count), expected(count);
    for (Word i = 0; i < count; ++i) {
      a[i] = i;
      b[i] = i + 1;
      expected[i] = i * i + 2 * b[i] * b[i] * b[i];
    }
    const auto x = rig->borrow(a), y = rig->borrow(b);
    rig->for_each("square", count, Square{}, x.update());
    cube(rig, y);
    add_scaled(rig, x, y, 2);
    rig->wait();
    EXPECT_TRUE(a == expected) << count << " elements";
  }
}

TEST_P(Loops, RunOnTheContextsDeviceOverTheirRangeAlone) {
  Rig rig(GetParam());
  Words values(5);
  rig->for_each("locate", Range{2, 4}, Locate{}, rig->borrow(values).update({1, 5}));
  const Word mark = rig->has_gpu() ? 2 : 1;
  EXPECT_EQ(values, (Words{0, 0, mark, mark, 0}));
}

TEST_P(Loops, SeeMemoryThatIsPinnedForAsLongAsItsHandleLives) {
  Rig rig(GetParam());
  Words values(100'000, 3);
  const auto is_pinned = [&] {
    cudaPointerAttributes attributes{};
    return rig->has_gpu() && cudaPointerGetAttributes(&attributes, values.data()) == cudaSuccess &&
           attributes.type == cudaMemoryTypeHost;
  };
  auto handle = rig->pin(values.data(), std::ssize(values) * sizeof(Word));
  EXPECT_EQ(is_pinned(), rig->has_gpu());
  rig->for_each("square", std::ssize(values), Square{}, rig->borrow(values).update());
  handle.reset();
  EXPECT_FALSE(is_pinned());
  EXPECT_EQ(values, Words(100'000, 9));
}

TEST_P(Loops, CanBeReplayed) {
  Rig rig(GetParam());
  Words values(300, 2);
  const auto array = rig->borrow(values);
  const Recording recording = rig->record([&] {
    cube(rig, array);
    rig->for_each("empty", 0, Square{}, array.update());
    add_scaled(rig, array, array, 1);
  });
  rig->replay(recording);
  rig->replay(recording);
  rig->wait();
  EXPECT_EQ(values, Words(300, 2 * 16 * 16 * 16));
}

TEST_P(Loops, ThatRunOneTooFarAreCaughtInCheckingMode) {
  Rig rig(GetParam(), {.check = true});
  Words values(300);
  const auto array = rig->borrow(values);
  rig->for_each("long", 301, Square{}, array.update({0, 300}));
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "'long' failed: it used index (300) of access 1");
}

PLAIT_SUITE(Cuda, BackEnd::gpu);

TEST_P(Cuda, StreamsAreNonBlockingAndHaveTheirTasksPriority) {
  Rig rig(GetParam());
  int least = 0, most = 0, levels[priority_count] = {};
  ASSERT_EQ(cudaDeviceGetStreamPriorityRange(&least, &most), cudaSuccess);
  for (int i = 0; i < priority_count; ++i) {
    unsigned flags = 0;
    const auto ask = [&](Stream stream) {
      cudaStreamGetPriority(stream, &levels[i]);
      cudaStreamGetFlags(stream, &flags);
    };
    rig->on_stream({"ask", static_cast<Priority>(i)}, ask).wait();
    EXPECT_EQ(flags, unsigned{cudaStreamNonBlocking});
  }
  EXPECT_EQ(levels[0], least);
  EXPECT_TRUE(most < levels[1] && levels[1] < least) << levels[1];
  EXPECT_EQ(levels[2], most);
}

TEST_P(Cuda, MemoryAndTheDefaultStreamCanBeAdopted) {
  Rig rig(GetParam());
  constexpr Index count = 1 << 20, bytes = count * sizeof(Word);
  Word* device = nullptr;
  ASSERT_EQ(cudaMalloc(&device, bytes), cudaSuccess);
  const std::unique_ptr<Word, decltype(&cudaFree)> owner(device, cudaFree);
  ASSERT_EQ(cudaMemsetAsync(device, 1, bytes), cudaSuccess);
  const auto array = rig->adopt(device, count);
  add_scaled(rig, array, array, 2);
  rig->hand_over(array, nullptr);
  Words result(count);
  ASSERT_EQ(cudaMemcpy(result.data(), device, bytes, cudaMemcpyDeviceToHost), cudaSuccess);
  EXPECT_TRUE(result == Words(count, 0x03030303));
}

TEST_P(Cuda, ThePoolReusesMemoryAndGivesItBackWithTheContext) {
  constexpr Index count = 16 << 20, bytes = count * sizeof(Word);
  const auto free_bytes = [] {
    std::size_t available = 0, total = 0;
    EXPECT_EQ(cudaMemGetInfo(&available, &total), cudaSuccess);
    return static_cast<Index>(available);
  };
  constexpr Index slack = 8 * bytes;  // for the driver's own needs; the arrays take 32 a round
  load_kernels();
  const Index before = free_bytes();
  for (int round = 0; round < 8; ++round) {
    Rig rig(GetParam(), {.device_memory = 2 * bytes, .streams = 4});
    for (int i = 0; i < 32; ++i) rig.fill(rig->array<Word>(count).write({0, 1000}), i);
    rig->wait();
    EXPECT_LT(before - free_bytes(), slack) << "round " << round;
  }
}

TEST_P(Cuda, ARecordedBodyThatWaitsFailsAndLeavesTheContextUsable) {
  Rig rig(GetParam());
  const auto array = rig.scalar();
  rig->replay(rig->record([&] {
    rig->on_stream(
        "waits", [](Stream stream, View<Word>) { cudaStreamSynchronize(stream); }, array.update());
  }));
  EXPECT_THROW_SAYING(rig->wait(), TaskError, "task 'waits' failed");
  rig.fill(array.write(), 3);
  EXPECT_EQ(rig.values(array.read()), Words{3});
}

}  // namespace
}  // namespace plait::test
