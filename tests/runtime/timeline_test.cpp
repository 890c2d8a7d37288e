#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "runtime/harness/rig.hpp"
#include "support/environment.hpp"
#include "support/files.hpp"

namespace plait::test {
namespace {

using Json = nlohmann::json;

std::vector<Json> spans_of(const std::string& trace) {
  const Json document = Json::parse(trace);
  std::vector<Json> spans;
  for (const Json& event : document.at("traceEvents")) {
    if (event.at("ph") == "X") spans.push_back(event);
  }
  return spans;
}

Json span_named(const std::string& trace, const std::string& name) {
  for (const Json& span : spans_of(trace)) {
    if (span.at("name") == name) return span;
  }
  throw std::out_of_range("no span is named " + name);
}

double start_of(const Json& span) { return span.at("ts"); }
double end_of(const Json& span) { return start_of(span) + span.at("dur").get<double>(); }

/// Runs "first" and "second" on one array of 400 bytes.
void run_two_tasks(BackEnd back_end, const std::optional<Timeline>& timeline) {
  Rig rig(back_end, {.timeline = timeline});
  Words values(100);
  const auto array = rig->borrow(values);
  rig.append(array.update(), 1, "first").wait();
  rig.append(array.update(), 2, "second");
}

PLAIT_SUITE_ON_ALL(Timelines);

TEST_P(Timelines, ShowTasksWithTheirDependenciesEvenOnesThatHadEnded) {
  const Timeline timeline;
  run_two_tasks(GetParam(), timeline);
  const Json first = span_named(timeline.json(), "first");
  const Json second = span_named(timeline.json(), "second");
  EXPECT_EQ(first["cat"], GetParam() == BackEnd::cpu ? "cpu" : "kernel");
  EXPECT_EQ(first["args"]["outcome"], "succeeded");
  EXPECT_EQ(second["args"]["after"], Json::array({first["args"]["id"]}));
  EXPECT_GE(start_of(first), 0);
  EXPECT_LE(start_of(first), end_of(first));
  EXPECT_LE(end_of(first), start_of(second));
  EXPECT_PRED2(says, timeline.dot(),
               "n0_" + first["args"]["id"].dump() + " -> n0_" + second["args"]["id"].dump() + ";");
}

TEST_P(Timelines, PutSpansOnNamedRowsWhereNoneOverlap) {
  const Timeline timeline;
  {
    Rig rig(GetParam(), {.streams = 3, .timeline = timeline});
    Words values(50);
    const auto array = rig->borrow(values);
    for (Index i = 0; i < 50; ++i) {
      rig.append(array.update({i, i + 1}), 1, {"append", static_cast<Priority>(i % 3)});
      rig->on_host("host", [](View<const Word>) {}, array.read({i, i + 1}));
    }
  }
  std::map<int, double> row_ends;
  const Json document = Json::parse(timeline.json());
  for (const Json& event : document["traceEvents"]) {
    if (event["name"] == "thread_name") row_ends[event["tid"]] = 0;
  }
  const std::vector<Json> spans = spans_of(timeline.json());
  EXPECT_GE(spans.size(), 100);
  for (const Json& span : spans) {
    ASSERT_TRUE(row_ends.contains(span["tid"])) << span;
    constexpr double rounding = 0.6;  // µs: CUDA's events resolve about half of one
    EXPECT_GE(start_of(span) + rounding, std::exchange(row_ends[span["tid"]], end_of(span)))
        << span;
  }
}

TEST_P(Timelines, ShowFailuresAndCancellations) {
  const Timeline timeline;
  Rig rig(GetParam(), {.timeline = timeline});
  const auto array = rig->array<Word>(1);
  rig.fail(array.write());
  rig.append(array.update(), 1);
  EXPECT_THROW(rig->wait(), TaskError);
  EXPECT_EQ(span_named(timeline.json(), "unlucky")["args"]["outcome"], "failed");
  EXPECT_EQ(span_named(timeline.json(), "append")["args"]["outcome"], "cancelled");
}

PLAIT_SUITE_ON_GPUS(TimelinesOfCopies);

TEST_P(TimelinesOfCopies, GiveTheirBytesAndWhetherTheyWereStaged) {
  const Timeline staged, direct;
  run_two_tasks(GetParam(), staged);
  {
    Rig rig(GetParam(), {.timeline = direct});
    rig.append(rig->borrow(rig.pinned(100), 100).update(), 1);
  }
  for (const char* name : {"upload", "download"}) {
    for (const bool is_staged : {true, false}) {
      const Json copy = span_named((is_staged ? staged : direct).json(), name);
      EXPECT_EQ(copy["cat"], name);
      EXPECT_EQ(copy["args"]["bytes"], 400);
      EXPECT_EQ(copy["args"]["staged"], is_staged);
    }
  }
}

TEST_P(TimelinesOfCopies, SayWhatPinnedMemoryWouldGiveOnceMuchWasStaged) {
  const Timeline timeline;
  {
    Rig rig(GetParam(), {.timeline = timeline});
    Words values(4 << 20);
    rig->on_stream("read", [](Stream, View<const Word>) {}, rig->borrow(values).read());
  }
  const Json context = Json::parse(timeline.json())["otherData"]["contexts"][0];
  EXPECT_GT(context["pinned_upload_rate"], 0);
  EXPECT_GT(context["pinned_download_rate"], 0);
}

TEST(TimelineText, IsValidWhateverTheNames) {
  const Timeline timeline;
  const std::string awkward = "\"q\" \\n <b>&lt;</b>\n\x01 é";
  {
    Rig rig(BackEnd::cpu, {.timeline = timeline});
    rig->on_host(awkward, [] {});
    rig->on_host("bad \xff\xc3", [] {});
  }
  EXPECT_NO_THROW(span_named(timeline.json(), awkward));
  EXPECT_NO_THROW(span_named(timeline.json(), "bad \uFFFD\uFFFD"));
  EXPECT_EQ(timeline.dot(),
            "digraph plait {\n"
            "  n0_1 [label=\"\\\"q\\\" \\\\n <b>&amp;lt;</b>   é\", shape=box];\n"
            "  n0_2 [label=\"bad \uFFFD\uFFFD\", shape=box];\n}\n");
}

TEST(TimelineText, IsValidWithNoContext) {
  EXPECT_TRUE(spans_of(Timeline().json()).empty());
  EXPECT_EQ(Timeline().dot(), "digraph plait {\n}\n");
}

TEST(TimelineText, KeepsContextsApart) {
  const Timeline timeline;
  run_two_tasks(BackEnd::cpu, timeline);
  run_two_tasks(BackEnd::simulated, timeline);
  const Json contexts = Json::parse(timeline.json())["otherData"]["contexts"];
  EXPECT_EQ(contexts.at(0)["device"], "CPU");
  EXPECT_EQ(contexts.at(1)["device"], "simulated GPU");
  EXPECT_EQ(span_named(timeline.json(), "upload")["pid"], 2);
}

class TraceVariable : public FolderTest {
 protected:
  void trace_to(const std::string& name) const {
    const ScopedVariable variable("PLAIT_TRACE", path(name));
    run_two_tasks(BackEnd::cpu, std::nullopt);
  }
};

TEST_F(TraceVariable, WritesOneFileThatHoldsEveryContext) {
  trace_to("trace.json");
  const std::size_t spans = spans_of(read_file(path("trace.json"))).size();
  EXPECT_GE(spans, 2);
  trace_to("trace.json");
  EXPECT_GE(spans_of(read_file(path("trace.json"))).size(), spans + 2);
  EXPECT_EQ(names(), std::set<std::string>{"trace.json"});
}

TEST_F(TraceVariable, WritesThroughALinkAndDoesNotReplaceIt) {
  std::filesystem::create_symlink(write("target.json", ""), path("link.json"));
  trace_to("link.json");
  EXPECT_TRUE(is_symlink(path("link.json")));
  EXPECT_NO_THROW(span_named(read_file(path("target.json")), "first"));
}

TEST_F(TraceVariable, ThatCannotBeWrittenGetsAWarning) {
  testing::internal::CaptureStderr();
  trace_to("missing/trace.json");
  EXPECT_PRED2(says, testing::internal::GetCapturedStderr(),
               "missing/trace.json: No such file or directory");
}

}  // namespace
}  // namespace plait::test
