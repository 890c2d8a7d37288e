#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "plait/io/space.hpp"
#include "plait/runtime/portable.hpp"

namespace plait {

/// What a map's report shows. Volumes have x fastest.
struct MapPage {
  std::string title;
  std::array<Index, 3> grid;
  std::optional<io::Space> space;
  std::vector<float> map, mean_image;
  std::vector<std::uint8_t> analysed, dropped;
  std::vector<std::uint8_t> kept_frames;  // for each frame
  std::vector<std::pair<std::string, std::string>> facts;
};

/// One page of HTML that has no script and fetches nothing.
std::string html_of(const MapPage& page);

}  // namespace plait
