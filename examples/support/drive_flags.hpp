// The flags that the programs for drives share.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "greyfit/friction/friction_terms.hpp"
#include "support/program.hpp"

namespace support {

// --friction LAW, --fix NAME=VALUE, --stop-margin S, --force-cutoff HZ and --position-cutoff HZ.
struct DriveFlags {
  std::string friction{};  // Empty unless given.
  std::map<std::string, double> fixed{};
  std::optional<double> stop_margin{};
  greyfit::LogFilters filters{};

  static constexpr std::array laws{greyfit::FrictionLaw::coulomb_viscous,
                                   greyfit::FrictionLaw::asymmetric,
                                   greyfit::FrictionLaw::stribeck,
                                   greyfit::FrictionLaw::presliding,
                                   greyfit::FrictionLaw::dahl,
                                   greyfit::FrictionLaw::lugre};

  void add_to(Program& program, const std::string& friction_help) {
    std::vector<std::string> names;
    names.reserve(laws.size());
    for (const greyfit::FrictionLaw one : laws) {
      names.emplace_back(to_string(one));
    }
    const auto fix = [this](const std::string& word) {
      const std::size_t equals = word.find('=');
      if (equals == std::string::npos) {
        throw UsageError("'" + word + "' is not NAME=VALUE");
      }
      parse_word(word.substr(equals + 1), fixed[word.substr(0, equals)]);
    };
    program.choice("--friction LAW", friction, friction_help, names);
    program.action("--fix NAME=VALUE", fix, "Holds a parameter, such as delay=0; may be repeated");
    program.option("--stop-margin S", stop_margin,
                   "Not fitted next to a stop; by default 0.5, or 0 if the law needs the stops");
    program.option("--force-cutoff HZ", filters.force_cutoff_hz, "Chosen from each log by default");
    program.option("--position-cutoff HZ", filters.position_cutoff_hz, "3 times that by default");
  }

  [[nodiscard]] greyfit::FrictionLaw law_or(greyfit::FrictionLaw usual) const {
    for (const greyfit::FrictionLaw one : laws) {
      if (to_string(one) == friction) {
        return one;
      }
    }
    return usual;
  }
};

}  // namespace support
