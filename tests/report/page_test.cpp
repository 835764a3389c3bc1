#include <random>

#include "greyfit/report/html.hpp"
#include "support/catch.hpp"

namespace page_test {

using namespace greyfit;

// The page as it first appears.
std::string unfolded(std::string html) {
  for (auto at = html.find("</summary>"); at != html.npos; at = html.find("</summary>")) {
    html.erase(at, html.find("</details>", at) - at);
  }
  return html;
}

int occurrences(const std::string& html, const std::string& part) {
  int found = 0;
  for (auto at = html.find(part); at != html.npos; at = html.find(part, at + 1)) {
    ++found;
  }
  return found;
}

Plot small_plot(const std::string& title) {
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(3, 0, 1);
  return Plot{.title = title}.line(x, x);
}

Table table_of(std::size_t rows, const std::string& name) {
  return {.header = {name}, .rows = std::vector<std::vector<std::string>>(rows, {"1"})};
}

TEST_CASE("A report folds minor parameters but none that is in doubt") {
  Estimate fit{.parameters = {{.name = "held", .value = 1, .sd = 0, .fixed = true}}};
  for (int i = 1; i <= 9; ++i) {
    fit.parameters.push_back({.name = "p" + std::to_string(i), .value = 1, .sd = 0.1});
  }
  fit.parameters.back().sd = infinity;
  const std::string html = Report("").add(fit).html();
  CHECK_THAT(html, Says("<td>held<") && Says("<td>p8<"));
  CHECK_THAT(unfolded(html), Says("<td>p6<") && Says("<td>p9<") && Says("3 more: held, p7, p8") &&
                                 !Says("<td>held<") && !Says("<td>p7<"));
  fit.parameters.resize(4);
  CHECK_THAT(Report("").add(fit).html(), !Says("<details>"));
}

TEST_CASE("A report shows one warning of each kind and folds the others") {
  const Estimate fit{
      .warnings = {{"gap", "run 1"}, {"hum", "50 Hz"}, {"gap", "run 2"}, {"gap", "run 1"}}};
  const std::string html = Report("").add(fit).html();
  CHECK((occurrences(html, "run 1") == 1 && occurrences(html, "run 2") == 1));
  CHECK_THAT(unfolded(html), Says("run 1") && Says("50 Hz") && Says("1 more") && !Says("run 2"));
}

TEST_CASE("Rewording changes verdicts and warnings alone and keeps them text") {
  Report report("member");
  report.add_verdict(Verdict::approximate, "why", "set member").add(Warning{"code", "member"});
  report.text("member").reword([](std::string words) {
    const std::size_t at = words.find("member");
    return at == words.npos ? words : words.replace(at, 6, "--flag <N>");
  });
  CHECK(occurrences(report.html(), "--flag &#60;N&#62;") == 2);
  CHECK_THAT(report.html(), Says("<p>member</p>"));
}

TEST_CASE("The first plot is moved above a long table and no other plot is") {
  const auto page = [](std::size_t rows) {
    Report report("");
    report.add_verdict(Verdict::good, "fine").heading("Values").add(table_of(rows, "column"));
    report.heading("Record").text("Grey is measured.").add(small_plot("early"));
    return report.heading("Fit").add(small_plot("second")).html();
  };
  const std::string brief = page(3);
  CHECK(brief.find("column") < brief.find("early"));
  const std::string html = page(40);
  CHECK((occurrences(html, "Record") == 1 && occurrences(html, "<figure>") == 2));
  std::size_t last = 0;
  for (const char* part : {"fine", "Record", "Grey is", "early", "Values", "column", "second"}) {
    CAPTURE(part);
    CHECK((html.find(part) != html.npos && html.find(part) > last));
    last = html.find(part);
  }
}

TEST_CASE("No order of parts loses one or pushes the first plot off the first screen") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Report report("");
    std::vector<std::string> names(1 + random() % 14);
    for (std::size_t i = 0; i < names.size(); ++i) {
      names[i] = "part" + std::to_string(i) + ".";
      switch (random() % 5) {
        case 0:
          report.heading(names[i]);
          break;
        case 1:
          report.text(names[i]);
          break;
        case 2:
          report.add(Warning{std::to_string(random() % 2), names[i]});
          break;
        case 3:
          report.add(table_of(random() % 30, names[i]));
          break;
        default:
          report.add(small_plot(names[i]));
      }
    }
    const std::string html = report.html();
    for (const std::string& name : names) {
      CHECK(html.find(name) != html.npos);
    }
    if (const std::size_t plot = html.find("<figure>"); plot != html.npos) {
      CHECK(occurrences(html.substr(0, plot), "<tr>") <= 16);
    }
  }
}

}  // namespace page_test
