#include <stdexcept>

#include "greyfit/analysis/envelope.hpp"
#include "greyfit/analysis/sobol.hpp"
#include "greyfit/core/mpi_executor.hpp"
#include "greyfit/estimate/hierarchical.hpp"
#include "greyfit/estimate/metropolis.hpp"
#include "support/catch.hpp"
#include "support/lines.hpp"

namespace executor_test {

using namespace greyfit;

static_assert(Executor<MpiExecutor>);

const MpiSession& mpi() {
  static const MpiSession session;
  return session;
}

bool last_rank() { return mpi().rank() == mpi().ranks() - 1; }

std::string number(Index item) { return std::to_string(item); }

TEST_CASE("every rank gets every result and computes only its share") {
  for (const Index count : {0, 1, 2, 7}) {
    Index computed = 0;
    const auto work = [&](Index item) {
      return ++computed, std::string(item, '\0') + number(item);
    };
    const auto results = mpi().executor().map(count, work);
    CHECK(computed <= (count + mpi().ranks() - 1) / mpi().ranks());
    CHECK(results == SerialExecutor::map(count, work));
  }
  CHECK(mpi().executor(ThreadExecutor{2}).map(50, number) == SerialExecutor::map(50, number));
}

TEST_CASE("a result too large for one message arrives whole") {
  const auto work = [](Index item) { return std::string(item * 20'000'000, 'x') + "end"; };
  const bool same = mpi().executor().map(2, work) == SerialExecutor::map(2, work);
  CHECK(same);
}

TEMPLATE_TEST_CASE("the first exception reaches every rank with its type and message", "", Error,
                   InvalidArgument, FileError, EvaluationError) {
  const auto work = [](Index item) {
    return item >= 5 ? throw TestType("item " + number(item)) : number(item);
  };
  for (const auto& executor : {mpi().executor(), mpi().executor(ThreadExecutor{2})}) {
    CHECK_THROWS_AS(executor.map(9, work), TestType);
    CHECK_THROWS_WITH(executor.map(9, work), "item 5");
    CHECK(executor.map(5, work) == SerialExecutor::map(5, work));
  }
}

TEST_CASE("another library's exception becomes an Error on every rank") {
  const auto work = [](Index) { return last_rank() ? throw std::logic_error("odd") : number(0); };
  CHECK_THROWS_AS(mpi().executor().map(6, work), Error);
  CHECK_THROWS_WITH(mpi().executor().map(6, work), "odd");
}

TEST_CASE("a batch inside a work item stays on its rank") {
  const auto work = [](Index item) { return mpi().executor().map(item + 1, number).back(); };
  CHECK(mpi().executor().map(5, work) == SerialExecutor::map(5, number));
}

TEST_CASE("ranks that fall out of step get an error and do not hang") {
  if (mpi().ranks() > 1) {
    CHECK_THROWS_WITH(mpi().executor().map(4 + mpi().rank(), number), Says("the same calls"));
  }
  AnyExecutor kept;
  {
    const MpiSession brief;
    kept = brief.executor();
    for (int attempt = 0; attempt < 2 && !last_rank(); ++attempt) {
      CHECK_THROWS_WITH(kept.map(4, number), Says("has ended its session"));
    }
  }
  CHECK_THROWS_WITH(kept.map(4, number), Says("has ended"));
}

TEST_CASE("any one rank can overrule the others") {
  CHECK(mpi().executor().all_agree(true));
  for (int rank = 0; rank < mpi().ranks(); ++rank) {
    CHECK(!mpi().executor().all_agree(mpi().rank() != rank));
  }
}

TEST_CASE("an intercommunicator is refused") {
  static_cast<void>(mpi());
  CHECK_THROWS_AS(MpiSession(MPI_COMM_NULL), InvalidArgument);
  if (mpi().ranks() > 1) {
    const int side = std::min(mpi().rank(), 1);
    MPI_Comm group = MPI_COMM_NULL;
    MPI_Comm both = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, 1 - side, 0, &both);
    CHECK_THROWS_WITH(MpiSession(both), Says("intercommunicator"));
    MPI_Comm_free(&both);
    MPI_Comm_free(&group);
  }
}

// Every result that an executor can affect, as one list of matrices and statuses.
struct Results {
  std::vector<Eigen::MatrixXd> numbers;
  std::vector<Status> statuses;

  Results(const AnyExecutor& executor, const ProgressCallback& progress) {
    const std::vector<Objective> lines = testing::lines({.count = 7}, 1);
    const Objective& line = lines.front();
    const Estimate fit =
        LeastSquares{.starts = 9, .executor = executor, .progress = progress}.estimate(line);
    const Posterior posterior =
        Metropolis{.draws = 100, .warmup = 200, .executor = executor, .progress = progress}
            .estimate(line);
    const Population separate =
        SeparateFits{.draws = 50, .executor = executor, .progress = progress}.estimate(lines);
    const Population hierarchical =
        Hierarchical{.draws = 20, .warmup = 9, .executor = executor, .progress = progress}.estimate(
            lines);
    const Sensitivity sensitivity =
        Sobol{.samples = 256, .executor = executor, .progress = progress}.analyse(line);
    const Prediction prediction = MonteCarlo{.executor = executor, .progress = progress}.propagate(
        line, draw_prior(line.parameters(), 200));
    numbers = {fit.values(),
               posterior.draws,
               separate.values(),
               hierarchical.draws,
               sensitivity.total_by_output,
               prediction.band.upper};
    statuses = {fit.status,          posterior.status,   separate.status,
                hierarchical.status, sensitivity.status, prediction.status};
  }

  [[nodiscard]] std::string bytes() const {
    std::string packed;
    detail::pack(packed, numbers);
    detail::pack(packed, statuses);
    return packed;
  }

  [[nodiscard]] bool agreed() const {
    const auto all = mpi().executor().map(mpi().ranks(), [&](Index) { return bytes(); });
    return std::ranges::count(all, bytes()) == mpi().ranks();
  }
};

TEST_CASE("starts chains populations indices and envelopes equal the serial ones bit for bit") {
  const bool same = Results(mpi().executor(), {}).bytes() == Results(SerialExecutor{}, {}).bytes();
  CHECK(same);
}

TEST_CASE("cancelling on one rank cancels on all") {
  const Results results(mpi().executor(), [](const Progress&) { return !last_rank(); });
  CHECK(results.agreed());
  for (const Status status : results.statuses) {
    CHECK(status == Status::cancelled);
  }
}

TEST_CASE("cancelling on one rank in the midst of sampling keeps the same draws on all") {
  const Results results(mpi().executor(), [](const Progress& progress) {
    return !(last_rank() && progress.task.ends_with("sampling") && progress.done > 10);
  });
  CHECK(results.agreed());
  CHECK(results.statuses[1] == Status::cancelled);
  CHECK(results.statuses[3] == Status::cancelled);
}

TEST_CASE("a model that throws on one rank stops a sampler on all") {
  const Density density{{{.name = "x"}}, [calls = 0](std::span<const double> x) mutable {
                          detail::require<FileError>(!last_rank() || ++calls < 300, "disk gone");
                          return -x[0] * x[0];
                        }};
  CHECK_THROWS_AS(Metropolis{.executor = mpi().executor()}.estimate(density), FileError);
}

TEST_CASE("any rank can cancel a fit from one start") {
  const LeastSquares fit{.executor = mpi().executor(),
                         .progress = [](const Progress&) { return !last_rank(); }};
  CHECK(fit.estimate(testing::lines({.count = 7}, 1).front()).status == Status::cancelled);
}

}  // namespace executor_test
