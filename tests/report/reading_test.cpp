#include "plait/io/error.hpp"
#include "plait/report/page.hpp"
#include "report/handmade.hpp"

namespace plait::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

struct TraceFile : TraceTest {
  void expect_refused(const std::string& json, const std::string& words) {
    EXPECT_THAT([&] { load_json(json); }, testing::ThrowsMessage<io::FileError>(
                                              AllOf(HasSubstr("trace.json: "), HasSubstr(words))))
        << json.substr(0, 500);
  }
  std::string with(const std::string& old_text, const std::string& new_text) const {
    return std::string(good).replace(good.find(old_text), old_text.size(), new_text);
  }

  const std::string good = trace_json(
      {{1, "upload", staged_up, 5, 15, {}, 0, 1e6}, {2, "kernel", stream, 15, 20, {1}}}, {43e9});
};

TEST_F(TraceFile, OfAnotherKindIsRefused) {
  for (const char* text :
       {"hello", "<!DOCTYPE html>", "\xff\xfe", "17", "null", "{}", "[]", R"({"otherData":[]})",
        R"([{"ph":"X","ts":1}])", R"({"traceEvents":[{"ph":"X","ts":1}],"otherData":{}})"}) {
    expect_refused(text, "is not a plait trace; record one with --trace");
  }
  expect_refused("", "is empty");
}

TEST_F(TraceFile, CutShortAnywhereIsRefused) {
  for (std::size_t size = 1; size < good.size(); ++size) {
    expect_refused(good.substr(0, size), "is cut short");
  }
}

TEST_F(TraceFile, OfANewerFormatIsRefusedByItsNumberWhateverItsEvents) {
  expect_refused(R"({"traceEvents":[{"new":1}],"otherData":{"plait_trace":2}})",
                 "has trace format 2, and this plait reads up to 1");
}

TEST_F(TraceFile, WithAWrongTypeIsRefusedByEventAndField) {
  expect_refused(with(R"("ts":15)", R"("ts":"15")"), R"(in event 2, "ts" is not a number)");
  expect_refused(with(R"("name":"upload")", R"("name":7)"), R"("name" is not text)");
  expect_refused(with(R"("id":1)", R"("id":1.5)"), R"("id" is not a whole number)");
  expect_refused(with(R"("after":[1])", R"("after":[[1]])"), "not an id");
  expect_refused(with(R"("dur":10,)", ""), R"("dur" is missing)");
  expect_refused(with(R"("cat":"kernel")", R"("cat":"launch")"), R"("cat" has an unknown value)");
  expect_refused(with(R"("traceEvents":[)", R"("traceEvents":[3,)"), "in event 1");
  expect_refused(with("traceEvents", "events"), R"("traceEvents" is missing)");
  expect_refused(with(R"("plait_trace":1)", R"("plait_trace":"1")"), "not a whole number");
  expect_refused(good + "]", fmt::format("not JSON at byte {}", good.size() + 1));
}

TEST_F(TraceFile, WithAnAbsurdNumberIsRefused) {
  expect_refused(with(R"("dur":10)", R"("dur":-10)"), R"("dur" is -10, outside)");
  expect_refused(with(R"("ts":5)", R"("ts":1e300)"), R"("ts" is 1e+300, outside)");
  expect_refused(with(R"("ts":5)", R"("ts":1e999)"), "is damaged");
  expect_refused(with(R"("id":1)", R"("id":18446744073709551615)"), "outside");
  expect_refused(with(R"("tid":100001)", R"("tid":900001)"), "outside");
  expect_refused(with(R"("pid":1,"tid")", R"("pid":9,"tid")"), "no context has pid 9");
}

TEST_F(TraceFile, MayHoldOtherFieldsAndEventsHoweverDeep) {
  const std::string nest = std::string(100'000, '[') + std::string(100'000, ']');
  load_json(with(R"("traceEvents":[)", R"("traceEvents":[{"ph":"i","extra":)" + nest + "},"));
  EXPECT_EQ(trace.spans.size(), 2);
}

TEST_F(TraceFile, WithRandomDamageIsRefusedOrGivesASaneReport) {
  const std::array values{"0",    "-1", "1e14", "-1e14", "1e-300", "8999999999999999",
                          "null", "[]", "{}",   "\"\"",  "true",   "400000",
                          "2"};
  int accepted = 0;
  for (int seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937 random(seed);
    std::string json = good;
    for (int edits = 1 + random() % 2; edits > 0; --edits) {
      const std::size_t place = random() % json.size(), colon = json.find(':', place);
      if (seed % 3 == 0 || colon == std::string::npos) {
        json[place] = static_cast<char>(random());
      } else {
        json.replace(colon + 1, json.find_first_of(",}", colon) - colon - 1,
                     values[random() % values.size()]);
      }
    }
    try {
      load_json(json);
    } catch (const io::FileError&) {
      continue;
    }
    ++accepted;
    ASSERT_THAT(sentence,
                AllOf(Not(HasSubstr("nan")), Not(HasSubstr("inf")), Not(HasSubstr(" -"))));
    ASSERT_THAT(report::page_html(trace, analysis, sentence, ""), HasSubstr("</html>"));
  }
  EXPECT_GT(accepted, 50);
}

}  // namespace
}  // namespace plait::test
