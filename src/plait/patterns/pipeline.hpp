#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plait/runtime/context.hpp"

namespace plait {

/// What a stage is told of the item that it is to work on.
struct Item {
  Index number = 0;  // from 0
  Index size = 0;    // what the source returned
  Index slot = 0;    // below `in_flight`, and no other item's meanwhile: which buffers to use
  Label label = "";  // the stage's task must carry it
};

struct PipelineReport {
  struct Stage {
    std::string name;
    double seconds = 0;  // that it needed, counting the items that it could work on at once
  };

  const Stage& slowest() const;

  Index items = 0;
  std::vector<Stage> stages;  // the source first
};

/// Items pass through stages in order, several at a time. A stage submits one task of any kind for
/// an item and returns it, or returns an empty Task to let the item pass.
class Pipeline {
 public:
  using Stage = std::function<Task(const Item&)>;
  /// Returns the next item's size, or 0 if there is none.
  using Source = std::function<Index(const Item&)>;

  Pipeline(Context& ctx, int in_flight);

  /// Works on one item at a time, in their order.
  Pipeline& serial(std::string name, Stage stage);
  /// Works on any number at once.
  Pipeline& parallel(std::string name, Stage stage);

  /// While `run` waits for an item's CPU task, it calls this now and then with the item's number.
  Pipeline& while_waiting(std::function<void(Index)> call);

  /// Calls `source` on this thread whenever a slot is free, and returns when every item is through.
  /// If a stage or the source throws, so does this, once no task is left running. Items in flight
  /// are dropped, and none has passed a failed one in any serial stage from there on.
  PipelineReport run(const std::string& source_name, const Source& source);

 private:
  struct Step {
    std::string name;
    Stage submit;
    bool is_serial;
  };

  Context& ctx_;
  int in_flight_;
  std::vector<Step> steps_;
  std::function<void(Index)> while_waiting_;
};

}  // namespace plait
