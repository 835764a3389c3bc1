#include <sys/resource.h>

#include <csignal>

#include "greyfit/io/save_csv.hpp"
#include "support/program.hpp"

namespace write_test {

using namespace greyfit;
namespace fs = std::filesystem;

TEST_CASE("A write that fails halfway leaves the earlier file whole and no litter") {
  const testing::Scratch scratch;
  const fs::path path = scratch.write("fit.json", "earlier");
  rlimit before{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &before) == 0);
  const rlimit small{1000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  REQUIRE(setrlimit(RLIMIT_FSIZE, &small) == 0);
  int failures = 0;
  for (const std::size_t size : {2000, 200'000}) {  // Within the stream's buffer, and beyond it.
    try {
      write_file(path, std::string(size, 'x'));
    } catch (const FileError&) {
      ++failures;
    }
  }
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  CHECK(failures == 2);
  CHECK(testing::read_text(path) == "earlier");
  CHECK(std::distance(fs::directory_iterator(path.parent_path()), {}) == 1);
}

TEST_CASE("Replacing a file keeps its permissions and the links to it") {
  const testing::Scratch scratch;
  const fs::path path = scratch.write("fit.json", "earlier");
  const fs::perms secret = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, secret);
  fs::create_symlink("fit.json", scratch.path("link"));
  write_file(scratch.path("link"), "later");
  CHECK(fs::is_symlink(scratch.path("link")));
  CHECK(testing::read_text(path) == "later");
  CHECK(fs::status(path).permissions() == secret);
  fs::permissions(path, fs::perms::owner_read);
  CHECK_THROWS_WITH(write_file(path, ""), Says("read-only"));
  CHECK_THROWS_WITH(write_file(scratch.path("no/fit.json"), ""), Says("folder does not exist"));
  CHECK_THROWS_AS(write_file(scratch.path(""), ""), FileError);
}

TEST_CASE("CSV headings stay text and numbers stay exact") {
  const testing::Scratch scratch;
  Eigen::MatrixXd row(1, 7);
  row << 0.1, -2, 1.0 / 3, missing, infinity, 1e-300, 0;
  save_csv(scratch.path("a.csv"), {"=1+1", "\t-x", "@a,\"b\"", "+c\nd", "a;=b", "a-b", "\xB5m"},
           row);
  CHECK(testing::read_text(scratch.path("a.csv")) ==
        "'=1+1, '-x,\"'@a,\"\"b\"\"\",'+c d,\"a;'=b\",a-b,µm\n"
        "0.1,-2,0.3333333333333333,,inf,1e-300,0\n");
  CHECK_THROWS_WITH(save_csv(scratch.path("a.csv"), {"a"}, row), Says("1 headings for 7"));
}

TEST_CASE("Draws are saved with their chain") {
  const testing::Scratch scratch;
  Posterior posterior;
  posterior.parameters = {{.name = "k", .unit = "N/m"}};
  posterior.draws = Eigen::Vector4d(5, 6, 7, 8);
  CHECK_THROWS_AS(save_draws(scratch.path("a.csv"), posterior), InvalidArgument);
  posterior.chains = 2;
  save_draws(scratch.path("a.csv"), posterior);
  CHECK(testing::read_text(scratch.path("a.csv")) ==
        "chain,draw,k [N/m]\n1,1,5\n1,2,6\n2,1,7\n2,2,8\n");
}

TEST_CASE("Predictions are saved beside the measurements") {
  const testing::Scratch scratch;
  const fs::path path = scratch.path("a.csv");
  const Experiment run{.axis = Eigen::Vector2d(0, 0.5), .outputs = Eigen::Vector2d(1, missing)};
  save_predictions(path, run, Eigen::Vector2d(3, 4), {"time [s]", {"roll [rad]"}});
  CHECK(testing::read_text(path) ==
        "time [s],measured roll [rad],predicted roll [rad]\n0,1,3\n0.5,,4\n");
  CHECK_THROWS_AS(save_predictions(path, run, Eigen::Vector3d(3, 4, 5)), InvalidArgument);
  save_predictions(path, ComplexExperiment{.axis = Eigen::VectorXd::Ones(1)},
                   Eigen::MatrixXcd::Constant(1, 1, {2, -3}));
  CHECK(testing::read_text(path) == "axis,predicted output real,predicted output imag\n1,2,-3\n");
}

}  // namespace write_test
