#include "friction/axis_study.hpp"

#include <array>
#include <cstdint>
#include <iostream>

#include "support/catch.hpp"

namespace axis_study_test {

using namespace axis_study;

TEST_CASE("each fault of an axis's log is allowed for", "[slow]") {
  int right = 0;
  for (std::uint64_t fault = 0; fault < fault_names.size(); ++fault) {
    for (const std::uint64_t motion : {fault % 4, (fault + 2) % 4}) {
      const Outcome outcome =
          outcome_of({static_cast<Motion>(motion), static_cast<Fault>(fault), 4 * fault + motion});
      INFO(outcome.line);
      CHECK_FALSE(outcome.misleads);
      right += outcome.right ? 1 : 0;
    }
  }
  CHECK(right >= 21);
}

// Each has a load's column, or a delay, that fits better than its noisy acceleration.
TEST_CASE("noise or a blurred step does not pass for a load", "[slow]") {
  const Outcome outcome = outcome_of(
      rig_of(GENERATE(720'069, 720'134, 720'154, 720'234, 960'194, 1'200'238, 1'440'178)));
  INFO(outcome.line);
  CHECK((outcome.right && !outcome.misleads));
}

// A spring that a weight would mimic, a compliant load that a spring would follow, and no load.
TEST_CASE("one sine does not mislead", "[slow]") {
  const std::uint64_t index = GENERATE(1'200'189, 1'440'024, 960'064);
  const Outcome outcome = outcome_of(rig_of(index));
  INFO(outcome.line);
  CHECK_FALSE(outcome.misleads);
  CHECK_THAT(outcome.fit["mass"].value, WithinRel(rig_of(index).mass, 0.05));
}

TEST_CASE("ramps and steps are fitted by simulation") {
  Rig rig(Motion::steps, GENERATE(Fault::none, Fault::read_late), 1);
  const Outcome outcome = outcome_of(rig);
  INFO(outcome.line);
  CHECK(outcome.fit.has_warning("simulated"));
  CHECK((outcome.right && !outcome.misleads));
  CHECK_THAT(outcome.fit["mass"].value, WithinRel(rig.mass, 0.03));
}

TEST_CASE("an encoder that is read late has a delay of half a sample") {
  Rig rig = Rig(Motion::sines, Fault::read_late, 2075);
  const Outcome outcome = outcome_of(rig);
  const Experiment log = rig.logs().front();
  INFO(outcome.line);
  CHECK(outcome.right);
  CHECK_THAT(outcome.fit["delay"].value / (log.axis[1] - log.axis[0]), WithinAbs(-0.5, 0.2));
}

// The figures of docs/friction.md.
TEST_CASE("the study of axes", "[.study]") {
  constexpr std::uint64_t first = 1'680'000;
  constexpr int count = 240;
  int right = 0;
  int misleading = 0;
  std::array<int, 4> verdicts{};
  for (std::uint64_t index = first; index < first + count; ++index) {
    const Outcome outcome = outcome_of(rig_of(index));
    right += outcome.right ? 1 : 0;
    misleading += outcome.misleads ? 1 : 0;
    ++verdicts.at(static_cast<std::size_t>(outcome.fit.verdict));
    if (!outcome.right || outcome.misleads) {
      std::cout << index << (outcome.misleads ? " misleads: " : ": ") << outcome.line << '\n';
    }
  }
  std::cout << "Of " << count << " logs, " << right << " are right and " << misleading
            << " mislead; " << verdicts[1] << " good, " << verdicts[2] << " approximate, "
            << verdicts[3] << " unreliable\n";
  CHECK(right >= 0.85 * count);
  CHECK(misleading <= 0.02 * count);
}

}  // namespace axis_study_test
