#include "greyfit/detail/assess/findings.hpp"

#include "support/catch.hpp"

namespace findings_test {

using namespace greyfit;
using detail::FindingKind;
using detail::Findings;

constexpr FindingKind mended{"mended"};
constexpr FindingKind rough{"", Verdict::approximate, "measure more"};
constexpr FindingKind bad{"bad", Verdict::unreliable, "start again"};
constexpr FindingKind rough_cause{"", Verdict::approximate, "", true};
constexpr FindingKind bad_cause{"", Verdict::unreliable, "rewire", true};

TEST_CASE("the gravest finding gives the verdict, in place of an earlier one") {
  Estimate fit{.verdict = Verdict::unreliable, .reason = "old", .advice = "old"};
  Findings findings;
  findings.add(mended, "a").judge(fit, "sound");
  CHECK((fit.verdict == Verdict::good && fit.reason == "sound" && fit.advice.empty()));

  fit = {};
  findings.add(rough, "b").add(bad, "c").add(rough_cause, "d").add(bad, "e", "wait").judge(fit, "");
  CHECK((fit.verdict == Verdict::unreliable && fit.advice == "start again"));
  CHECK(fit.reason == "c, and e");
  CHECK(fit.warnings ==
        std::vector<Warning>{{"mended", "a"}, {"bad", "c; start again"}, {"bad", "e; wait"}});
  CHECK((findings.has(rough) && !findings.has(bad_cause)));
}

TEST_CASE("only a cause takes the place of a doubt that is as grave") {
  Estimate fit{.verdict = Verdict::unreliable, .reason = "old"};
  Findings().add(bad, "new").add(rough_cause, "new").amend(fit);
  CHECK((fit.verdict == Verdict::unreliable && fit.reason == "old"));
  Findings().add(bad, "symptom").add(bad_cause, "cause").amend(fit);
  CHECK((fit.reason == "cause" && fit.advice == "rewire"));
}

}  // namespace findings_test
