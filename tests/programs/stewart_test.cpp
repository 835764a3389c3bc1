#include <algorithm>
#include <cmath>
#include <functional>
#include <iomanip>
#include <sstream>
#include <string>
#include <vector>

#include "support/program.hpp"

namespace stewart_test {

using nlohmann::json;
using testing::run_program;
using Words = std::vector<std::string>;

std::string shared(const std::string& name) { return testing::data_path("stewart_logs/" + name); }

json study(const std::string& control, const std::string& methods) {
  const auto result = run_program(
      "stewart", {"--json", "--rig", shared("rig.json"), shared(control + "_s1_symmetric.csv"),
                  shared(control + "_s2_symmetric.csv"), "--validate",
                  shared(control + "_s3_forward.csv"), "--methods", methods});
  INFO(result.err);
  REQUIRE(result.status == 0);
  return result.json();
}

double value(const json& method, const char* name) { return method["parameters"][name]["value"]; }
double score(const json& method, const char* name) { return method["validation"][0][name]; }

bool warns(const json& result, const std::string& code) {
  for (const json& warning : result["warnings"]) {
    if (warning["code"] == code) {
      return true;
    }
  }
  return false;
}

// Calls `visit` with the numbers of each row under the heading.
void for_rows(const std::string& path, const std::function<void(std::vector<double>&)>& visit) {
  std::istringstream lines(testing::read_text(path));
  std::string line;
  std::getline(lines, line);
  while (std::getline(lines, line)) {
    std::vector<double> row;
    std::istringstream cells(line);
    for (std::string cell; std::getline(cells, cell, ',');) {
      row.push_back(std::stod(cell));
    }
    visit(row);
  }
}

TEST_CASE("stewart meets its figures on the stiff logs", "[slow]") {
  REQUIRE_DATA("stewart_logs/rig.json");
  const json result = study("stiff", "tm,sm,sm_gated,sm_non,joint");
  const json& methods = result["methods"];
  const json& gated = methods["sm_gated"];
  CHECK_THAT(value(gated, "mass"), WithinRel(30.4, 0.003));
  CHECK_THAT(value(gated, "rotor_mass"), WithinRel(40, 0.003));
  CHECK(std::hypot(value(gated, "inertia_xx") - 4.80835, value(gated, "inertia_yy") - 5.11035,
                   value(gated, "inertia_zz") - 9.2387) <
        0.015 * std::hypot(4.80835, 5.11035, 9.2387));
  CHECK(gated["validation"][0].at("rmse").is_null());
  CHECK(gated["validation"][0].at("rmse_moving").is_null());
  CHECK(score(methods["sm_non"], "rmse_moving") < 0.25 * score(methods["tm"], "rmse_moving"));
  CHECK(score(methods["joint"], "rmse") < 0.2 * score(methods["tm"], "rmse"));
  CHECK_FALSE(warns(methods["sm"], "poor_symmetry"));
  CHECK(result["recommended"] == "joint");
  CHECK(result["recommended_for_inertia"] == "sm_gated");
  for (const json& method : methods) {
    CHECK_FALSE((warns(method, "wiring") || warns(method, "unphysical")));
    CHECK((value(method, "delay") == 0 && value(method, "force_offset_6") == 0));
  }
}

// The joint fit on the stiff logs, with each leg's force changed.
json faulty_study(int rows_late, const std::function<double(int, double)>& change) {
  const testing::Scratch scratch;
  Words words{"--json", "--methods", "joint", "--rig", shared("rig.json")};
  for (const std::string name : {"s1_symmetric", "s2_symmetric", "s3_forward"}) {
    const std::string source = shared("stiff_" + name + ".csv");
    std::vector<std::vector<double>> rows;
    for_rows(source, [&](std::vector<double>& row) { rows.push_back(row); });
    const std::string whole = testing::read_text(source);
    std::ostringstream text;
    text << std::setprecision(9) << whole.substr(0, whole.find('\n'));
    for (int i = 0, last = static_cast<int>(rows.size()) - 1; i <= last; ++i) {
      for (int k = 0; k < 13; ++k) {
        text << (k == 0 ? '\n' : ',')
             << (k < 7 ? rows[i][k] : change(k - 6, rows[std::clamp(i - rows_late, 0, last)][k]));
      }
    }
    if (name == "s3_forward") {
      words.emplace_back("--validate");
    }
    words.push_back(scratch.write(name + ".csv", text.str() + "\n"));
  }
  return run_program("stewart", words).json();
}

TEST_CASE("stewart predicts the stiff logs as well with offsets and a delay", "[slow]") {
  REQUIRE_DATA("stewart_logs/rig.json");
  const json joint = faulty_study(
      20, [](int leg, double force) { return force + 13 - 3 * leg; })["methods"]["joint"];
  CHECK(score(joint, "rmse") < 1.2 * 0.747);
  CHECK_THAT(value(joint, "delay"), WithinAbs(0.02, 0.002));
  CHECK_THAT(value(joint, "mass"), WithinRel(30.4, 0.015));
  CHECK_THAT(value(joint, "force_offset_1"), WithinAbs(10, 1));
}

TEST_CASE("stewart tells a short delay from the lag of friction", "[slow]") {
  REQUIRE_DATA("stewart_logs/rig.json");
  const json joint = faulty_study(4, [](int, double force) { return force; })["methods"]["joint"];
  CHECK_THAT(value(joint, "delay"), WithinAbs(0.004, 0.001));
}

TEST_CASE("stewart warns of the soft logs and still predicts them", "[slow]") {
  REQUIRE_DATA("stewart_logs/rig.json");
  const json result = study("soft", "sm_gated,joint");
  CHECK(score(result["methods"]["joint"], "rmse") <= 1.0);
  CHECK(warns(result, "poor_symmetry"));
  CHECK(warns(result["methods"]["sm_gated"], "poor_symmetry"));
  CHECK(result["recommended_for_inertia"] == "joint");
}

TEST_CASE("stewart's demo shows the truth and writes a report", "[slow]") {
  const testing::Scratch scratch;
  const auto result =
      run_program("stewart", {"--methods", "tm,sm_gated", "--report", scratch.path("report.html")});
  CHECK(result.status == 0);
  CHECK_THAT(result.out, Says("truth") && Says("use sm_gated"));
  CHECK_THAT(testing::read_text(scratch.path("report.html")), Says("<svg") && Says("rotor_mass"));
}

TEST_CASE("stewart reads a user's files and refuses unusable ones", "[slow]") {
  const testing::Scratch scratch;
  REQUIRE(run_program("stewart", {"--write-demo", scratch.path("")}).status == 0);
  const std::string rig = scratch.path("rig.json");
  const std::string forward = scratch.path("s3_forward.csv");
  const auto run = [&](Words words) {
    words.insert(words.end(), {"--json", "--rig", rig});
    return run_program("stewart", words);
  };
  const auto refusal = [&](const Words& words) {
    const auto result = run(words);
    CHECK(result.status == 2);
    return result.err;
  };

  // The same run as a drive might log it: strokes in mm, currents, and a few rows lost.
  std::ostringstream text;
  text << std::setprecision(12) << "time [s]";
  for (int k = 0; k < 12; ++k) {
    text << (k < 6 ? ",length_" : ",current_") << k % 6 + 1 << (k < 6 ? " [mm]" : " [A]");
  }
  int count = 0;
  for_rows(forward, [&](std::vector<double>& row) {
    for (int k = count % 997 == 500 ? 13 : 0; k < 13; ++k) {
      text << (k == 0 ? '\n' : ',')
           << (k == 0  ? row[0]
               : k < 7 ? 1e3 * (row[k] - 0.5)
                       : row[k] / 25);
    }
    ++count;
  });
  const std::string currents = scratch.write("currents.csv", text.str() + "\n");
  const json plain = run({forward, "--methods", "tm"}).json()["methods"]["tm"];
  const auto converted =
      run({currents, "--methods", "tm", "--gain", "25", "--length-offset", "0.5"});
  CHECK_THAT(converted.err, Says("resampled"));
  CHECK_THAT(value(converted.json()["methods"]["tm"], "mass"),
             WithinRel(value(plain, "mass"), 0.002));

  const json chosen =
      run({forward, "--friction", "asymmetric", "--distinct-legs", "--fix", "leg_inertia=0.154"})
          .json();
  CHECK(warns(chosen, "not_symmetric"));
  CHECK(chosen["methods"].size() == 2);
  CHECK(value(chosen["methods"]["joint"], "leg_inertia[6]") == 0.154);

  // No output replaces an input, another output, or a rig of the user's own.
  const std::string before_refusals = testing::read_text(forward);
  CHECK_THAT(refusal({forward, "--predictions", forward}), Says("--predictions"));
  CHECK_THAT(refusal({currents, "--validate", forward, "--predictions", forward}),
             Says("--predictions"));
  CHECK_THAT(refusal({"--design", rig}), Says("--design"));
  CHECK(testing::read_text(forward) == before_refusals);
  const testing::Scratch own;
  const std::string own_rig = own.write("rig.json", std::string(100000, '['));
  CHECK(run_program("stewart", {"--write-demo", own.path("")}).status == 2);
  CHECK(testing::read_text(own_rig) == std::string(100000, '['));
  CHECK(run_program("stewart", {forward, "--rig", own_rig}).status == 2);

  const auto flipped =
      run({currents, "--methods", "tm", "--gain", "25,25,-25,25,25,25", "--length-offset", "0.5"});
  CHECK(flipped.json().at("recommended").is_null());
  CHECK_THAT(flipped.json()["reason"].get<std::string>(), Says("flipped on leg 3"));

  CHECK_THAT(refusal({currents}), Says("--gain"));
  CHECK_THAT(refusal({currents, "--gain", "25"}), Says("row 1"));
  CHECK_THAT(refusal({forward, "--methods", "sm"}), Says("not symmetric"));
  CHECK_THAT(refusal({forward, "--fix", "weight=3"}), Says("'weight'"));
  CHECK_THAT(refusal({scratch.write("few.csv", "time,a\n0,1\n1,2\n")}), Says("length_1"));
  CHECK_THAT(refusal({}), Says("at least one log"));
  CHECK_THAT(run_program("stewart", {forward}).err, Says("--rig"));
  CHECK_THAT(run_program("stewart", {forward, "--rig", scratch.write("bad.json", "{}")}).err,
             Says("base_joints"));

  const std::string path = scratch.path("run.csv");
  CHECK_THAT(refusal({"--design", path}), Says("--stroke"));
  const auto design = run({"--design", path, "--stroke", "0.65:0.8", "--max-speed", "0.2",
                           "--max-acceleration", "1", "--harmonics", "3", "--starts", "1"});
  REQUIRE(design.status == 0);
  std::vector<double> before;
  double top_speed = 0;
  int outside = 0;
  for_rows(path, [&](std::vector<double>& row) {
    for (int leg = 1; leg <= 6; ++leg) {
      outside += row[leg] < 0.65 || row[leg] > 0.8 ? 1 : 0;
      top_speed = std::max(top_speed, before.empty() ? 0 : 1e3 * std::abs(row[leg] - before[leg]));
    }
    before = row;
  });
  CHECK(outside == 0);
  CHECK(top_speed <= 0.2);
  CHECK_THAT(top_speed, WithinRel(design.json()["design"]["speed"].get<double>(), 1e-3));
  CHECK_THAT(before[1], WithinAbs(0.7163602744, 1e-9));
}

TEST_CASE("the emps example reproduces the published parameters") {
  REQUIRE_DATA("emps/DATA_EMPS.csv");
  const auto result = run_program("emps", {testing::data_path("emps/DATA_EMPS.csv")});
  REQUIRE(result.status == 0);
  for (const auto& [name, published] :
       {std::pair("mass", 95.1089), std::pair("viscous", 203.5034), std::pair("coulomb", 20.3935),
        std::pair("offset", -3.1648)}) {
    const std::string key = std::string("\n") + name + " ";
    const std::size_t at = result.out.rfind(key);
    REQUIRE(at != std::string::npos);
    CHECK_THAT(std::stod(result.out.substr(at + key.size())), WithinRel(published, 0.0025));
  }
}

}  // namespace stewart_test
