// Modes as the programs give them in JSON.
#pragma once

#include <vector>

#include "greyfit/modal/modal_estimate.hpp"
#include "support/program.hpp"

namespace support {

inline Json to_json(const std::vector<greyfit::Mode>& modes) {
  Json all = Json::array();
  for (const greyfit::Mode& mode : modes) {
    Json shape = Json::array();
    for (const std::complex<double> entry : mode.shape) {
      shape.push_back({entry.real(), entry.imag()});
    }
    all.push_back({{"frequency_hz", {{"value", mode.frequency_hz}, {"sd", mode.frequency_sd_hz}}},
                   {"damping_ratio", {{"value", mode.damping_ratio}, {"sd", mode.damping_sd}}},
                   {"spread_hz", mode.spread_hz},
                   {"doubtful", mode.doubtful},
                   {"shape", shape},
                   {"shape_sd", std::vector(mode.shape_sd.begin(), mode.shape_sd.end())}});
  }
  return all;
}

}  // namespace support
