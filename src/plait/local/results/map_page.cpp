#include "plait/local/results/map_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "plait/local/results/picture.hpp"

namespace plait {
namespace {

using io::Colour;

constexpr Index slices_in_plane = 6;
constexpr Colour dropped_colour{0, 220, 120};

constexpr const char* style = R"(
body { font: 15px/1.45 system-ui, sans-serif; margin: 2rem auto; max-width: 70rem; padding: 0 1rem; color: #222 }
h1, td { overflow-wrap: anywhere }
h2 { font-size: 1.05rem; margin: 1.6rem 0 .4rem }
th { text-align: left; vertical-align: top; padding-right: 1.5rem; font-weight: 600; white-space: nowrap }
.slices { display: flex; gap: 4px; background: #000; padding: 4px }
figure { flex: 0 1 16.6%; position: relative; margin: 0; color: #fff; font-size: 12px; text-align: center }
figure img { width: 100%; min-height: 24px; max-height: 420px; display: block; image-rendering: pixelated }
figure b { position: absolute; top: 0; padding: 0 3px; background: #0009 }
.left { left: 0 } .right { right: 0 }
.scale { max-width: 36rem } .scale img { width: 100%; height: 14px; display: block }
.ends { display: flex; justify-content: space-between }
svg { width: 100%; display: block }
#overlay:not(:checked) ~ .slices .overlay, #overlay:checked ~ .slices .plain { display: none }
)";

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    result += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

/// From the 1st to the 99th percentile of the finite values.
std::pair<double, double> range_of(std::vector<float> values) {
  std::erase_if(values, [](float value) { return !std::isfinite(value); });
  if (values.empty()) return {0, 1};
  std::ranges::sort(values);
  const double low = values[values.size() / 100],
               high = values[values.size() - 1 - values.size() / 100];
  return {low, high > low ? high : low + std::max(std::abs(low), 1.0)};
}

double share_of(double value, std::pair<double, double> range) {
  const double share = (value - range.first) / (range.second - range.first);
  return share > 0 ? std::min(share, 1.0) : 0;
}

class Page {
 public:
  explicit Page(const MapPage& page) : page_(page), greys_(range_of(page.mean_image)) {
    for (std::size_t i = 0; i < page.map.size(); ++i) {
      if (page.analysed[i] != 0) values_.push_back(page.map[i]);
    }
    range_ = range_of(values_);
    // Two hues if both signs matter.
    signed_ = range_.first < -0.2 * range_.second && range_.second > 0;
    if (signed_) range_.first = -(range_.second = std::max(-range_.first, range_.second));
    orient();
  }

  std::string html() const {
    std::string facts;
    for (const auto& [name, value] : page_.facts) {
      facts += fmt::format("<tr><th>{}<td>{}\n", escaped(name), escaped(value));
    }
    return fmt::format(
        R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{0}</title><style>{1}</style>
<h1>{0}</h1>
<input type="checkbox" id="overlay" checked> <label for="overlay">Show the map over the mean image.</label>
Dropped voxels are green. {2}
{3}{4}{5}
<h2>Values</h2>{6}
<h2>Frames</h2>{7}
<h2>This run</h2><table>{8}</table></html>
)",
        escaped(page_.title), style,
        oriented_ ? "L is the subject's left." : "The file does not say which side is left.",
        plane(2, 0, 1), plane(1, 0, 2), plane(0, 1, 2), scale(), frames(), facts);
  }

 private:
  /// Finds the file's axis that is nearest to each of right, anterior and superior.
  void orient() {
    const auto& space = page_.space;
    oriented_ = space && (space->stored.sform_code > 0 || space->stored.qform_code > 0);
    if (!oriented_) return;
    double best = -1;
    std::array<int, 3> order{0, 1, 2};
    do {
      double fit = 0;
      for (int i = 0; i < 3; ++i)
        fit += std::abs(space->affine[i][order[i]]) / space->voxel_size[order[i]];
      if (fit > best) best = fit, axes_ = order;
    } while (std::ranges::next_permutation(order).found);
  }

  Index size(int axis) const { return page_.grid[axes_[axis]]; }
  double extent(int axis) const {
    return size(axis) * (page_.space ? page_.space->voxel_size[axes_[axis]] : 1);
  }
  Index in_file(int axis, Index at) const {
    return oriented_ && page_.space && page_.space->affine[axis][axes_[axis]] < 0
               ? size(axis) - 1 - at
               : at;
  }
  Index stride(int axis) const {
    return axes_[axis] == 0 ? 1 : axes_[axis] == 1 ? page_.grid[0] : page_.grid[0] * page_.grid[1];
  }

  Colour colour_of(double share) const { return io::colour_of(share, signed_); }

  Colour pixel(Index voxel, bool overlay) const {
    if (page_.dropped[voxel] != 0 && overlay) return dropped_colour;
    if (page_.analysed[voxel] != 0 && overlay) return colour_of(share_of(page_.map[voxel], range_));
    const auto grey = static_cast<std::uint8_t>(255 * share_of(page_.mean_image[voxel], greys_));
    return {grey, grey, grey};
  }

  /// Slices across `normal`, spread over the part that was analysed.
  std::string plane(int normal, int across, int up) const {
    Index first = size(normal) - 1, last = 0;
    for (Index voxel = 0; voxel < std::ssize(page_.analysed); ++voxel) {
      if (page_.analysed[voxel] == 0 && !values_.empty()) continue;
      const Index at = in_file(normal, voxel / stride(normal) % size(normal));
      first = lesser(first, at), last = greater(last, at);
    }
    constexpr const char* names[] = {"Sagittal", "Coronal", "Axial"};
    const char letter = "ijk"[axes_[normal]];
    std::string html = fmt::format("<h2>{}</h2><div class=\"slices\">\n",
                                   oriented_ ? names[normal] : fmt::format("Across {}", letter));
    const Index count = lesser(slices_in_plane, last - first + 1);
    for (Index k = 0; k < count; ++k) {
      const Index at = in_file(normal, first + (2 * k + 1) * (last - first + 1) / (2 * count));
      html += "<figure>";
      for (const bool overlay : {true, false}) {
        std::vector<Colour> pixels;
        for (Index y = 0; y < size(up); ++y) {
          for (Index x = 0; x < size(across); ++x) {
            pixels.push_back(pixel(at * stride(normal) + in_file(up, y) * stride(up) +
                                       in_file(across, x) * stride(across),
                                   overlay));
          }
        }
        html +=
            fmt::format(R"(<img class="{}" alt="slice {}" style="aspect-ratio:{:.4g}" src="{}">)",
                        overlay ? "overlay" : "plain", at, extent(across) / extent(up),
                        local::picture_address(pixels, size(across)));
      }
      if (oriented_) {
        html += fmt::format(R"(<b class="left">{}</b><b class="right">{}</b>)", "LP"[across],
                            "RA"[across]);
      }
      html += fmt::format("<figcaption>{} = {}</figcaption></figure>\n", letter, at);
    }
    return html + "</div>\n";
  }

  /// A histogram over the colour bar. Its end bars hold all that lies beyond.
  std::string scale() const {
    constexpr int bins = 50;
    std::array<Index, bins> counts{};
    for (const float value : values_)
      ++counts[lesser(static_cast<Index>(bins * share_of(value, range_)), bins - 1)];
    std::string bars;
    std::vector<Colour> colours;
    for (int i = 0; i < bins; ++i) {
      const double height = 100.0 * counts[i] / greater(std::ranges::max(counts), 1);
      bars += fmt::format(
          R"(<rect x="{}" y="{:.1f}" width=".9" height="{:.1f}"><title>{} voxels</title></rect>)",
          i, 100 - height, height, counts[i]);
      colours.push_back(colour_of((i + 0.5) / bins));
    }
    return fmt::format(
        R"(<div class="scale"><svg id="histogram" viewBox="0 0 {} 100" height="110" fill="#567" preserveAspectRatio="none">{}</svg>
<img id="colours" alt="colour bar" src="{}"><div class="ends"><span>≤ {:.3g}</span><span>{:.3g}</span><span>≥ {:.3g}</span></div></div>)",
        bins, bars, local::picture_address(colours, bins), range_.first,
        (range_.first + range_.second) / 2, range_.second);
  }

  std::string frames() const {
    const auto& kept = page_.kept_frames;
    std::string marks, list;
    for (auto end = kept.begin();;) {
      const auto begin = std::find(end, kept.end(), 0);
      if (begin == kept.end()) break;
      end = std::find(begin, kept.end(), 1);
      const Index first = begin - kept.begin(), count = end - begin;
      marks += fmt::format(R"(<rect x="{}" width="{}" height="1"/>)", first, count);
      list += fmt::format("{}{}{}", list.empty() ? ": " : ", ", first + 1,
                          count > 1 ? fmt::format("–{}", first + count) : "");
    }
    return fmt::format(
        R"(<svg viewBox="0 0 {0} 1" height="16" fill="#c22" style="background:#dde" preserveAspectRatio="none">{1}</svg>
<p id="frames">{2} of {0} frames were dropped{3}.</p>)",
        kept.size(), marks, std::ranges::count(kept, 0), list);
  }

  const MapPage& page_;
  std::vector<float> values_;
  std::pair<double, double> greys_, range_;
  bool signed_ = false, oriented_ = false;
  std::array<int, 3> axes_{0, 1, 2};
};

}  // namespace

std::string html_of(const MapPage& page) { return Page(page).html(); }

}  // namespace plait
