#pragma once

#include <deque>
#include <thread>
#include <vector>

#include "plait/runtime/errors.hpp"
#include "plait/runtime/plan/lanes.hpp"
#include "plait/runtime/schedule/brief_tasks.hpp"
#include "plait/runtime/schedule/stager.hpp"
#include "plait/runtime/schedule/stopwatch.hpp"

namespace plait::detail {

/// The thread that puts ready operations on the GPU's streams and sees them end. It polls events,
/// because a host function holds up its stream and is never called after a fault.
class Issuer {
 public:
  Issuer(Scheduler& scheduler, const Runner& runner, int streams, int staging_threads);
  /// All operations must have ended.
  ~Issuer();

 private:
  struct LaneState {
    Stream stream = nullptr;
    Index watched_through = 0;      // the host waits for the operation at this position, if not 0
    std::deque<Operation*> parked;  // ready, but the lane is full
  };

  void run();
  /// Returns whether there was an operation.
  bool issue_next();
  void issue(Operation& operation);
  bool may_go_express(const Operation& operation);
  bool ends_soon(OperationRef ref);
  void check_express_lane();
  void carry_out_steps();
  bool poll(int lane);
  void retire(Operation& operation);
  void watch(int lane, Index position);
  void poll_one_watched();
  void mark_every_lane();
  bool poll_all();
  bool has_work_in_flight() const;
  void rest(Clock::duration idle);
  void give_up(const std::exception& cause);
  void refuse(Operation& operation);

  Scheduler& scheduler_;
  const Runner& runner_;
  Gpu& gpu_;
  Lanes lanes_;
  BriefTasks brief_;
  Stager stager_;
  Stopwatch stopwatch_;
  std::deque<LaneState> states_;
  std::vector<Event> events_;  // for each mark
  std::vector<OperationRef> watched_;
  std::deque<int> watched_lanes_;
  std::deque<Operation*> unparked_;
  Operation* in_hand_ = nullptr;      // taken, and not yet anywhere else
  Operation* last_issued_ = nullptr;  // not yet reported to the scheduler
  std::exception_ptr fault_;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

}  // namespace plait::detail
