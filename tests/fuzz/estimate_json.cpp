// Whatever loads must save, load again, and then save to the same text.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "greyfit/io/load_estimate.hpp"
#include "greyfit/io/save_estimate.hpp"

namespace {

template <typename Result>
void round_trip(const std::string& json, Result (*load)(std::string_view, std::string_view)) {
  std::string saved;
  try {
    saved = greyfit::to_json(load(json, "input"));
  } catch (const greyfit::FileError&) {
    return;
  }
  if (greyfit::to_json(load(saved, "saved")) != saved) {
    std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string json(data, data + size);
  round_trip(json, greyfit::estimate_from_json);
  round_trip(json, greyfit::posterior_from_json);
  return 0;
}
