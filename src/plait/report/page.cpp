#include "plait/report/page.hpp"

#include <algorithm>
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

/// The short form of a number that is whole, such as a time or an enumerator.
template <class T>
std::int64_t whole(T value) {
  return static_cast<std::int64_t>(value);
}

/// The order of the numbers is that in which page/model.js takes them.
Json packed_spans(const Trace& trace) {
  Json numbers = Json::array();
  Nanoseconds previous_start = 0;
  for (const Span& span : trace.spans) {
    for (const std::int64_t number :
         {span.id, whole(span.name), whole(span.row), whole(span.kind), whole(span.ending),
          whole(span.staged), whole(span.bytes),
          whole(span.start - std::exchange(previous_start, span.start)), whole(span.duration()),
          whole(span.start - span.submitted), whole(span.after.size())}) {
      numbers.push_back(number);
    }
    for (const int dependency : span.after) numbers.push_back(dependency);
  }
  return numbers;
}

Json packed_path(const Analysis& analysis) {
  Json numbers = Json::array();
  for (const Step& step : analysis.path) {
    for (const std::int64_t number : {whole(step.span), whole(step.submission()),
                                      whole(step.launch()), whole(step.running())}) {
      numbers.push_back(number);
    }
  }
  return numbers;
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
  data["spans"] = packed_spans(trace);
  data["path"] = packed_path(analysis);
  return data.dump(-1, ' ', true, Json::error_handler_t::replace);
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
