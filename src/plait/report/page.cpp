#include "plait/report/page.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

namespace plait::report {
namespace {

using Json = nlohmann::json;

constexpr std::string_view page_template =
#include "page.html.inc"
    ;
constexpr std::string_view data_marker = "{{data}}";
constexpr std::size_t most_table_rows = 200;

/// A JSON list of whole numbers, kept as text: as Json values they would take four times the
/// memory.
class Numbers {
 public:
  template <class... T>
  void add(T... values) {
    ((text_ += std::to_string(static_cast<std::int64_t>(values)) + ','), ...);
  }
  std::string json() && {
    if (text_.back() == ',') text_.pop_back();
    return std::move(text_) + ']';
  }

 private:
  std::string text_ = "[";
};

/// The order of the numbers is that in which page/model.js takes them.
std::string packed_spans(const Trace& trace) {
  Numbers numbers;
  Nanoseconds previous_start = 0;
  for (const Span& span : trace.spans) {
    numbers.add(span.id, span.name, span.row, span.kind, span.ending, span.staged, span.bytes,
                span.start - std::exchange(previous_start, span.start), span.duration(),
                span.start - span.submitted, span.after.size());
    for (const int dependency : span.after) numbers.add(dependency);
  }
  return std::move(numbers).json();
}

std::string packed_path(const Analysis& analysis) {
  Numbers numbers;
  for (const Step& step : analysis.path) {
    numbers.add(step.span, step.submission(), step.launch(), step.running());
  }
  return std::move(numbers).json();
}

Json table(const Analysis& analysis) {
  Json rows = Json::array();
  for (const Total& total : analysis.totals) {
    if (rows.size() == most_table_rows) break;
    rows.push_back({{"kind", total.kind},
                    {"count", total.count},
                    {"time", total.time},
                    {"onPath", total.on_path},
                    {"longest", total.longest}});
  }
  return {{"rows", rows}, {"leftOut", analysis.totals.size() - rows.size()}};
}

Json figures(const Trace& trace, const Analysis& analysis) {
  const auto traffic = [](const Direction& direction) {
    return Json{{"bytes", direction.all.bytes}, {"rate", direction.all.rate()}};
  };
  return {{"length", analysis.length},
          {"timeByKind", analysis.time_by_kind},
          {"hiddenShare", analysis.hidden_share ? Json(*analysis.hidden_share) : Json()},
          {"uploads", traffic(analysis.uploads)},
          {"downloads", traffic(analysis.downloads)},
          {"tasks", analysis.tasks},
          {"medianTask", analysis.median_task},
          {"failed", analysis.failed},
          {"cancelled", analysis.cancelled},
          {"dropped", trace.spans_dropped}};
}

std::string data_json(const Trace& trace, const Analysis& analysis, const std::string& sentence,
                      const std::string& title) {
  Json data{
      {"title", title},        {"sentence", sentence},     {"names", trace.names},
      {"kinds", kind_names},   {"endings", ending_names},  {"devices", Json::array()},
      {"rows", Json::array()}, {"table", table(analysis)}, {"figures", figures(trace, analysis)}};
  for (const Source& source : trace.sources) data["devices"].push_back(source.device);
  for (const Row& row : trace.rows) {
    data["rows"].push_back({{"device", row.source}, {"group", row.group}, {"name", row.name}});
  }
  return fmt::format("[{},{},{}]", data.dump(-1, ' ', true, Json::error_handler_t::replace),
                     packed_spans(trace), packed_path(analysis));
}

}  // namespace

std::string page_html(const Trace& trace, const Analysis& analysis, const std::string& sentence,
                      const std::string& title) {
  const std::size_t marker = page_template.find(data_marker);
  std::string html(page_template.substr(0, marker));
  // Only a "<" can end a script element or start a comment in one.
  for (const char c : data_json(trace, analysis, sentence, title)) {
    c == '<' ? html += "\\u003c" : html += c;
  }
  html += page_template.substr(marker + data_marker.size());
  return html;
}

}  // namespace plait::report
