#include "plait/report/report.hpp"

#include <chrono>
#include <thread>

#include "plait/io/error.hpp"
#include "plait/runtime/context.hpp"
#include "report/handmade.hpp"

namespace plait::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct Report : TraceTest {
  std::filesystem::path trace_of(const std::string& name) const {
    return write("trace.json", trace_json({{1, "cpu", cpu, 0, 10, {}, 0, 0, name}}));
  }

  const std::filesystem::path page = path("page.html");
};

TEST_F(Report, WritesThePageAndReturnsItsSentence) {
  const std::string returned = report::write_report(trace_of("solve"), page, false);
  EXPECT_EQ(returned, "CPU task 'solve' takes 100% of the critical path");
  EXPECT_THAT(read_file(page), StartsWith("<!DOCTYPE html>"));
  EXPECT_THAT(read_file(page), HasSubstr(returned));
}

TEST_F(Report, ReplacesAPageOnlyIfForcedAndNeverTheTrace) {
  const std::filesystem::path input = trace_of("solve");
  write("page.html", "old");
  EXPECT_THROW(report::write_report(input, page, false), io::FileError);
  EXPECT_EQ(read_file(page), "old");
  report::write_report(input, page, true);
  EXPECT_NE(read_file(page), "old");
  EXPECT_THROW(report::write_report(input, input, true), io::FileError);
}

TEST_F(Report, LeavesNoPageForABadTrace) {
  EXPECT_THROW(report::write_report(write("trace.json", "{"), page, false), io::FileError);
  EXPECT_THROW(report::write_report(path("absent.json"), page, false), io::FileError);
  EXPECT_THAT(names(), ElementsAre("trace.json"));
}

TEST_F(Report, WritesNoMarkupFromAName) {
  report::write_report(trace_of(R"(</script><!--<marquee>\u2028)"), page, false);
  for (const char* text : {"<!--", "<marquee", "\u2028"}) {
    EXPECT_THAT(read_file(page), Not(HasSubstr(text)));
  }
}

TEST_F(Report, TakesATraceWhoseFileNameIsNotUtf8) {
  EXPECT_NO_THROW(report::write_report(write("\xff.json", trace_json({})), page, false));
}

TEST_F(Report, ReadsWhatTheRuntimeWrites) {
  const Timeline timeline;
  {
    Context context({.device = Device::cpu, .threads = 2, .timeline = timeline});
    const auto array = context.array<int>(1);
    const auto nap = [](auto) { std::this_thread::sleep_for(std::chrono::milliseconds(2)); };
    context.on_host("first", nap, array.write());
    context.on_host("second", nap, array.write());
    context.on_host("third", [](auto) { throw std::runtime_error("no"); }, array.write());
    EXPECT_ANY_THROW(context.wait());
  }
  load_json(timeline.json());

  std::vector<std::string> on_path;
  on_path.reserve(analysis.path.size());
  for (const report::Step& step : analysis.path) {
    on_path.push_back(trace.names[trace.spans[step.span].name]);
  }
  ASSERT_THAT(on_path, ElementsAre("first", "second", "third"));
  EXPECT_THAT(trace.spans[analysis.path[1].span].after, ElementsAre(analysis.path[0].span));
  EXPECT_GE(microseconds(report::Kind::cpu), 4000);
  EXPECT_EQ(trace.sources.at(0).device, "CPU");
  EXPECT_EQ(trace.rows.at(0).name, "CPU 1");
  EXPECT_THAT(sentence, StartsWith("task 'third' failed; "));
}

}  // namespace
}  // namespace plait::test
