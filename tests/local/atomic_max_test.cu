#include "plait/patterns/atomic.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

class AtomicMax : public DeviceTest {};
PLAIT_TEST_ON_EVERY_DEVICE(AtomicMax);

constexpr Index offers = 30'000;

/// Each of -offers to -1 once, out of order.
struct Offer {
  PLAIT_HD void operator()(Index i, View<float> places) const {
    const Index number = i * 7919 % offers;
    atomic_max(places[number % 3], static_cast<float>(number - offers));
  }
};

TEST_P(AtomicMax, KeepsTheGreatestOfAllThreadsValuesAndNeverLowers) {
  Context ctx = context({.threads = 4});
  std::vector<float> places{-1e9F, 5, -1e9F};
  ctx.for_each("offer", offers, Offer{}, ctx.borrow(places).update());
  ctx.wait();
  EXPECT_EQ(places, (std::vector<float>{-3, 5, -1}));
}

}  // namespace
}  // namespace plait::test
