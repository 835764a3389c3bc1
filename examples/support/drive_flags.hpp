// The flags that the programs for drives share.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "greyfit/friction/drive_model.hpp"
#include "support/program.hpp"

namespace support {

// --friction LAW, --loads LIST, --fix NAME=VALUE, --stop-margin S, --force-cutoff HZ and
// --position-cutoff HZ.
struct DriveFlags {
  std::string friction{};  // Empty unless given.
  std::map<std::string, double> fixed{};
  std::optional<double> stop_margin{};
  greyfit::LogFilters filters{};
  std::vector<greyfit::LoadKind> loads = greyfit::DriveOptions{}.loads;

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
    program.action(
        "--loads LIST", [this](const std::string& list) { loads = loads_in(list); },
        "Those to look for: none, or some of spring,weight,cogging,compliance (the default)");
    program.call("DriveOptions::loads", "--loads none");
    program.action("--fix NAME=VALUE", fix, "Holds a parameter, such as delay=0; may be repeated");
    program.option("--stop-margin S", stop_margin,
                   "Not fitted next to a stop; by default 0.5, or 0 if the law needs the stops");
    program.option("--force-cutoff HZ", filters.force_cutoff_hz, "Chosen from each log by default");
    program.option("--position-cutoff HZ", filters.position_cutoff_hz, "3 times that by default");
  }

  [[nodiscard]] static std::vector<greyfit::LoadKind> loads_in(const std::string& list) {
    using enum greyfit::LoadKind;
    const std::map<std::string, greyfit::LoadKind> known{
        {"spring", spring}, {"weight", weight}, {"cogging", cogging}, {"compliance", compliance}};
    std::vector<greyfit::LoadKind> kinds;
    std::istringstream words(list == "none" ? "" : list);
    for (std::string word; std::getline(words, word, ',');) {
      if (!known.contains(word)) {
        throw UsageError(
            "'" + word +
            "' is no load; give none, or some of spring, weight, cogging and compliance");
      }
      kinds.push_back(known.at(word));
    }
    return kinds;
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
