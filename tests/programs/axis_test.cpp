#include <cmath>
#include <iomanip>
#include <numbers>
#include <sstream>
#include <string>

#include "greyfit/io/read.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/program.hpp"

namespace axis_test {

using nlohmann::json;
using testing::run_program;

double value(const json& fit, const char* name) { return fit["parameters"][name]["value"]; }

// A motor of 0.02 kg m^2 with 0.5 N m/A, logged in degrees and mA at jittered times.
std::string motor_log() {
  std::ostringstream text;
  text << std::setprecision(12) << "time [s],angle [deg],current [mA]\n";
  greyfit::Random random(1);
  for (int i = 0; i < 5000; ++i) {
    const double t = 1e-3 * (i + random.uniform(-0.3, 0.3));
    const double speed = 6 * std::cos(3 * t) + 4 * std::cos(8 * t);
    const double torque = 0.02 * (-18 * std::sin(3 * t) - 32 * std::sin(8 * t)) + 0.01 * speed +
                          std::copysign(0.3, speed) + 0.02 * random.normal();
    text << t << ',' << (2 * std::sin(3 * t) + 0.5 * std::sin(8 * t)) * 180 / std::numbers::pi
         << ',' << 2000 * torque << '\n';
  }
  return text.str();
}

TEST_CASE("axis with no file shows a simulated slide beside its truth", "[slow]") {
  const testing::Scratch scratch;
  const auto result = run_program("axis", {"--report", scratch.path("report.html")});
  CHECK(result.status == 0);
  CHECK(result.out.starts_with("verdict: good"));
  CHECK_THAT(result.out, Says("truth") && Says("with coulomb_viscous friction"));
  CHECK_THAT(testing::read_text(scratch.path("report.html")), Says("<svg") && Says("delay"));
}

TEST_CASE("axis resamples a motor's log and gives the units that its columns imply") {
  const testing::Scratch scratch;
  const std::string path = scratch.write("motor.csv", motor_log());
  const auto run = [&](std::vector<std::string> words) {
    words.insert(words.end(), {path, "--position", "angle", "--force", "current", "--json",
                               "--friction", "coulomb_viscous"});
    return run_program("axis", words);
  };
  const auto result = run({"--gain", "0.5", "--validate", path, "--fix", "offset=0"});
  REQUIRE(result.status == 0);
  const json fit = result.json();
  CHECK_THAT(result.err, Says("resampled"));
  CHECK_THAT(value(fit, "mass"), WithinRel(0.02, 0.01));
  CHECK_THAT(value(fit, "coulomb"), WithinRel(0.3, 0.01));
  CHECK(fit["parameters"]["mass"]["unit"] == "kg m^2");
  CHECK(fit["parameters"]["viscous"]["unit"] == "N m s/rad");
  CHECK(fit["validation"][0]["rmse"] == fit["rmse_whole"]);

  CHECK(run({}).json()["parameters"]["coulomb"]["unit"] == "A");
  CHECK(run({"--gain", "-0.5"}).json()["verdict"] == "unreliable");
  CHECK_THAT(run({"--gain", "0"}).err, Says("--gain"));
  CHECK_THAT(run({"--fix", "weight=1"}).err, Says("'weight'"));
  CHECK(run({"--predictions", path}).status == 2);
  CHECK(testing::read_text(path) == motor_log());
  CHECK_THAT(run_program("axis", {path}).err, Says("--position"));
}

// An arm of 0.02 kg m^2 that lifts a weight. Each column's heading comes with its size in SI.
std::string arm_log(const std::string& headings, double second, double angle, double torque,
                    bool speed = false) {
  std::ostringstream text;
  text << std::setprecision(12) << headings << '\n';
  greyfit::Random random(2);
  for (int i = 0; i < 1000; ++i) {
    const double t = 4e-3 * i;
    const double q = std::sin(3 * t) + 0.3 * std::sin(8 * t);
    const double v = 3 * std::cos(3 * t) + 2.4 * std::cos(8 * t);
    const double force = 0.02 * (-9 * std::sin(3 * t) - 19.2 * std::sin(8 * t)) + 0.05 * v +
                         std::copysign(0.1, v) + 0.3 * std::sin(q - 0.5) + 0.002 * random.normal();
    text << t / second << ',' << (speed ? v : q) / angle << ',' << force / torque << '\n';
  }
  return text.str();
}

TEST_CASE("axis gives the same answer for a log in any units") {
  constexpr double turn = 2 * std::numbers::pi;
  const testing::Scratch scratch;
  const auto run = [&](const std::string& log, const std::string& flag = "--position") {
    return run_program("axis", {scratch.write("arm.csv", log), flag, "2", "--force", "3", "--json",
                                "--friction", "coulomb_viscous"});
  };
  const json plain = run(arm_log("t [s],q [rad],f [N m]", 1, 1, 1)).json();
  CHECK_THAT(value(plain, "mass"), WithinRel(0.02, 0.01));
  for (const std::string& log :
       {arm_log("t (ms),q (deg),f (mNm)", 1e-3, turn / 360, 1e-3),
        arm_log("t [min],q [rev],f [lbf in]", 60, turn, 4.4482216152605 * 0.0254),
        arm_log("time,q_mrad,f_Ncm", 1, 1e-3, 1e-2)}) {
    const json fit = run(log).json();
    for (const char* name : {"mass", "coulomb", "viscous", "weight_sin"}) {
      CHECK_THAT(value(fit, name), WithinRel(value(plain, name), 1e-4));
      CHECK(fit["parameters"][name]["unit"] == plain["parameters"][name]["unit"]);
    }
  }
  for (const char* flag : {"--position", "--speed"}) {
    const json fit = run(arm_log("t [s],n [rpm],f [N m]", 1, turn / 60, 1, true), flag).json();
    CHECK_THAT(value(fit, "mass"), WithinRel(0.02, 0.01));
  }
  CHECK_THAT(run(arm_log("t [s],q [bar],f [N m]", 1, 1, 1)).err, Says("'q' is in bar"));
  CHECK_THAT(run(arm_log("t [s],q [rad],f [N m]", 1, 1, 1), "--speed").err, Says("no speed"));
}

TEST_CASE("axis writes a model that fit takes up", "[slow]") {
  const testing::Scratch scratch;
  const std::string log = scratch.write(
      "arm.csv", arm_log("t [s],position [deg],force [mNm]", 1, std::numbers::pi / 180, 1e-3));
  const std::string model = scratch.path("arm.txt");
  for (const char* law : {"lugre", "dahl", "stribeck", "asymmetric", "coulomb_viscous"}) {
    REQUIRE(run_program("axis", {log, "--position", "position", "--force", "force", "--friction",
                                 law, "--write-model", model})
                .status < 2);
    CHECK(testing::read_text(model).starts_with("# Written by greyfit\n"));
    const auto checked = run_program("fit", {model});
    INFO(law << checked.err);
    CHECK(checked.status == 0);
  }
  const json fit = run_program("fit", {model, log, "--json"}).json();
  CHECK_THAT(value(fit, "mass"), WithinRel(0.02, 0.02));
  CHECK_THAT(value(fit, "weight_cos"), WithinRel(-0.3 * std::sin(0.5), 0.05));
}

TEST_CASE("axis predicts a robot joint over its whole log", "[slow]") {
  REQUIRE_DATA("robot_joint/tx40_joint_4.csv");
  const auto result =
      run_program("axis", {testing::data_path("robot_joint/tx40_joint_4.csv"), "--position",
                           "angle", "--force", "torque", "--rate", "5000", "--json"});
  REQUIRE(result.status == 0);
  CHECK(result.json()["rmse_whole"] <= 0.5);
  CHECK(result.json()["verdict"] == "approximate");
  CHECK_THAT(value(result.json(), "mass"), WithinRel(0.033, 0.1));
}

TEST_CASE("axis finds a force that is 8 ms late on a measured slide", "[slow]") {
  REQUIRE_DATA("emps/DATA_EMPS.csv");
  const greyfit::Record record = greyfit::read_record(testing::data_path("emps/DATA_EMPS.csv"));
  const Eigen::VectorXd& position = greyfit::column(record, "qm").values;
  const Eigen::VectorXd& force = greyfit::column(record, "force").values;
  std::ostringstream text;
  text << std::setprecision(12) << "x [m],f [N]\n";
  for (greyfit::Index i = 8; i < position.size(); ++i) {
    text << position[i] << ',' << force[i - 8] << '\n';
  }
  const testing::Scratch scratch;
  const auto result = run_program("axis", {scratch.write("late.csv", text.str()), "--position", "x",
                                           "--force", "f", "--rate", "1000", "--json"});
  REQUIRE(result.status == 0);
  CHECK_THAT(value(result.json(), "delay"), WithinAbs(0.008, 0.002));
  CHECK_THAT(value(result.json(), "mass"), WithinRel(95.1089, 0.01));
}

TEST_CASE("the two link arm example finds its base parameters") {
  const auto result = run_program("two_link_arm", {});
  REQUIRE(result.status == 0);
  for (const auto& [name, truth] : {std::pair("upper_inertia + 0.16 lower_mass", 0.49),
                                    std::pair("upper_moment + 0.4 lower_mass", 1.4)}) {
    const std::size_t at = result.out.rfind(name);
    REQUIRE(at != std::string::npos);
    CHECK_THAT(std::stod(result.out.substr(at + std::string(name).size())),
               WithinRel(truth, 0.005));
  }
}

}  // namespace axis_test
