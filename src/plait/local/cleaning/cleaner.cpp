#include "plait/local/cleaning/cleaner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "plait/local/cleaning/butterworth.hpp"

namespace plait {
namespace {

using local::Knot;
using Column = std::vector<double>;

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> text, Values&&... values) {
  throw std::invalid_argument(fmt::format(text, std::forward<Values>(values)...));
}

double dot(const Column& a, const Column& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void centre(Column& column) {
  const double first = column[0];
  for (double& value : column) value -= first;
  const double mean = std::reduce(column.begin(), column.end()) / column.size();
  for (double& value : column) value -= mean;
}

/// Adds what is new in `column`, unless that is no more than the rounding errors of `squares`.
void extend_basis(std::vector<Column>& basis, Column column, double squares) {
  for (int pass = 0; pass < 2; ++pass) {
    for (const Column& known : basis) {
      const double part = dot(column, known);
      for (std::size_t t = 0; t < column.size(); ++t) column[t] -= part * known[t];
    }
  }
  const double left = dot(column, column);
  if (!(left > 1e-24 * squares)) return;
  for (double& value : column) value /= std::sqrt(left);
  basis.push_back(std::move(column));
}

template <int width>
local::Basis<width> tabulate(const std::vector<Column>& basis, local::TableStore& store) {
  const Index length = basis.empty() ? 0 : std::ssize(basis[0]);
  Column values(round_up(std::ssize(basis), width) * length);
  for (Index k = 0; k < std::ssize(basis); ++k) {
    for (Index t = 0; t < length; ++t)
      values[(k / width * length + t) * width + k % width] = basis[k][t];
  }
  return {store.add(values)};
}

std::vector<Column> polynomials(int order, int length) {
  std::vector<Column> basis;
  Column next(length, 1);
  for (int k = 0; k <= order; ++k) {
    extend_basis(basis, next, dot(next, next));
    for (int t = 0; t < length; ++t) next[t] = basis.back()[t] * (t - (length - 1) / 2.0);
  }
  return basis;
}

/// For a spline whose first two pieces, and last two, are one cubic.
std::vector<Knot> knots_at(const std::vector<int>& places) {
  const int count = static_cast<int>(places.size());
  std::vector<Knot> knots;
  for (int i = 0; i < count; ++i) {
    const int* const at = &places[std::clamp(i - 1, 0, count - 3)];
    const double a = at[1] - at[0], b = at[2] - at[1], both = a + b;
    Knot row{3 * b, 3 * a, b, a};
    double diagonal = 2 * both;
    if (i == 0) row = {(a + 2 * both) * b / both, a * a / both, 0, both}, diagonal = b;
    if (i == count - 1) row = {b * b / both, (b + 2 * both) * a / both, both, 0}, diagonal = a;
    const double pivot = diagonal - (i > 0 ? row.lower * knots.back().upper : 0);
    knots.push_back({row.first_rise / a / pivot, row.second_rise / b / pivot, row.lower / pivot,
                     row.upper / pivot});
  }
  return knots;
}

/// As shares of the Nyquist frequency.
std::pair<double, double> edges_of(const Band& band, double repetition_seconds) {
  if (!(repetition_seconds > 0) || !std::isfinite(repetition_seconds)) {
    refuse("a band needs a repetition time above 0, not {}; give --tr", repetition_seconds);
  }
  const double nyquist = 0.5 / repetition_seconds;
  const bool open = band.high == 0 || std::isinf(band.high);
  if (!(band.low >= 0 && band.high >= 0 && (open ? band.low > 0 : band.low < band.high))) {
    refuse("a band runs from a low frequency to a higher one, not from {} to {}", band.low,
           band.high);
  }
  if (const double top = open ? band.low : band.high; top >= nyquist) {
    refuse(
        "{} Hz is not below {:.4g} Hz, the most that a repetition time of {:.4g} s can show; check "
        "--tr, or give inf as the band's end",
        top, nyquist, repetition_seconds);
  }
  return {band.low / nyquist, open ? 1 : band.high / nyquist};
}

}  // namespace

Cleaner::Cleaner(const Cleaning& cleaning) {
  if (cleaning.runs.empty()) refuse("cleaning needs one run or more");
  if (cleaning.detrend && (*cleaning.detrend < 0 || *cleaning.detrend > Cleaning::highest_order)) {
    refuse("a trend's order is 0 to {}, not {}", Cleaning::highest_order, *cleaning.detrend);
  }
  plan_.keeps_mean = !cleaning.detrend;
  if (cleaning.band) {
    const auto [low, high] = edges_of(*cleaning.band, cleaning.repetition_seconds);
    const std::vector<local::Section> sections = local::butterworth(low, high);
    std::ranges::copy(sections, plan_.sections);
    plan_.section_count = static_cast<int>(sections.size());
    // Three times the filter's length, as SciPy has it.
    plan_.padding = 3 * (1 + local::butterworth_order * (low > 0 && high < 1 ? 2 : 1));
    plan_.keeps_mean &= low == 0;
    band_share_ = high - low;
  }
  std::vector<local::RunPlan> runs;
  for (const CleaningRun& run : cleaning.runs) try {
      runs.push_back(plan_run(cleaning, run));
      frames_ += std::ssize(run.keep);
    } catch (const std::invalid_argument& error) {
      if (cleaning.runs.size() == 1) throw;
      refuse("run {}: {}", runs.size() + 1, error.what());
    }
  plan_.runs = store_.add(runs);
}

local::RunPlan Cleaner::plan_run(const Cleaning& cleaning, const CleaningRun& run) {
  std::vector<int> frames, places;
  for (int t = 0; t < std::ssize(run.keep); ++t) {
    if (run.keep[t] == 0) continue;
    frames.push_back(static_cast<int>(frames_) + t);
    places.push_back(cleaning.band ? frames.back() - frames[0] : static_cast<int>(places.size()));
  }
  const int kept = static_cast<int>(frames.size());
  if (kept < (cleaning.band ? 4 : 2))
    refuse("only {} of {} frames are kept", kept, run.keep.size());
  local::RunPlan plan{store_.add(frames), store_.add(places), places.back() + 1};
  if (plan.span <= plan_.padding) {
    refuse("the filter needs more than {} frames from the first kept to the last, not {}",
           plan_.padding, plan.span);
  }
  plan_.longest_span = std::max(plan_.longest_span, plan.span);
  if (plan.span > kept) plan.knots = store_.add(knots_at(places));
  const int trends = cleaning.detrend.value_or(-1) + 1;
  plan.trend = tabulate<2>(polynomials(trends - 1, plan.span), store_);

  std::vector<Column> basis;
  for (const Column& confound : run.confounds) {
    if (confound.size() != run.keep.size()) {
      refuse("a confound has {} values for {} frames", confound.size(), run.keep.size());
    }
    Column column(kept), work(plan_.room());
    for (int i = 0; i < kept; ++i) column[i] = confound[frames[i] - frames_];
    centre(column);
    const double squares = dot(column, column);
    if (!std::isfinite(squares)) refuse("a confound has a value that is not finite");
    for (int i = 0; i < kept; ++i) work[plan_.padding + places[i]] = column[i];
    plan_.smooth({tables().data()}, plan, kernel::Strided<double>{work.data(), 1});
    work.resize(kept);
    centre(work);
    extend_basis(basis, work, squares);
  }
  plan.confounds = tabulate<8>(basis, store_);

  // A high-pass has already paid for the trend, and every analysis ignores or keeps a mean.
  const bool high_pass = cleaning.band && cleaning.band->low > 0;
  const Index regressors = std::ssize(basis) + (high_pass ? 0 : greater(trends, 1));
  const Index freedom = static_cast<Index>(kept * band_share_ + 1e-9) - regressors;
  if (freedom < 1) {
    refuse(
        "no degrees of freedom are left: {} kept frames{} against {} regressors; use fewer "
        "confounds, a wider band or less censoring",
        kept,
        cleaning.band ? fmt::format(", {:.0f}% of whose frequencies pass,", 100 * band_share_) : "",
        regressors);
  }
  freedom_ += freedom;
  kept_.insert(kept_.end(), frames.begin(), frames.end());
  return plan;
}

void local::clean_on_cpu(const Intake& intake, const CleaningPlan& plan, const Cleaned& out) {
  const SimdLevel level = simd_level();
  const Index job = round_up(ceil_div(32'000, intake.length), 16);
  intake.workspace.share(ceil_div(intake.slots.size(), job), [&](Range jobs, std::byte* memory) {
    const Index first = intake.slots.begin;
    const Range slots{first + jobs.begin * job, lesser(first + jobs.end * job, intake.slots.end)};
    with_simd(level, [&](auto is) { clean_packs<is()>(intake, plan, out, slots, memory); });
  });
}

Series Source::analysed() const {
  if (!cleaner) return series;
  return {nullptr,
          series.type == io::DataType::float64 ? series.type : io::DataType::float32,
          {series.shape[0], series.shape[1], series.shape[2], std::ssize(cleaner->kept_frames())},
          series.order,
          series.memory};
}

}  // namespace plait
