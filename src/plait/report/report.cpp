#include "plait/report/report.hpp"

#include "plait/io/atomic_file.hpp"
#include "plait/io/output.hpp"
#include "plait/report/page.hpp"
#include "plait/report/sentence.hpp"

namespace plait::report {

std::string write_report(const std::filesystem::path& trace, const std::filesystem::path& page,
                         bool force) {
  io::check_file_output(page, {&trace, 1}, force);
  const Trace contents = read_trace(trace);
  const Analysis analysis = analyse(contents);
  std::string sentence = bottleneck_sentence(contents, analysis);
  io::write_file(page, page_html(contents, analysis, sentence, trace.filename()), force);
  return sentence;
}

}  // namespace plait::report
