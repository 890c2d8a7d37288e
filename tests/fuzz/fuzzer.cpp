// libFuzzer's way into the reader that PLAIT_READER names. Its samples go into the first folder
// given.
#include <algorithm>
#include <cstdint>

#include "fuzz/readers.hpp"

namespace {

const plait::test::TempFolder folder;
const plait::test::Reader* reader = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const char* name = std::getenv("PLAIT_READER");
  const auto all = plait::test::readers();
  const auto found = std::ranges::find(all, std::string_view(name != nullptr ? name : ""),
                                       &plait::test::Reader::name);
  if (found == all.end() || *argc < 2)
    throw std::invalid_argument("give PLAIT_READER and a folder");
  reader = &*found;
  if (!std::filesystem::is_directory((*argv)[1])) return 0;
  int number = 0;
  for (const std::string& sample : reader->samples(folder)) {
    std::ofstream(std::filesystem::path((*argv)[1]) / std::to_string(number++)) << sample;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  refusal(*reader, folder, {reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
