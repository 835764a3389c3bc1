// Times every registered comparison and prints the ratios.
//
//     greyfit_benchmarks [--json] [PART_OF_A_NAME...]
//
// The two sides take turns, so that both meet the same state of the machine, and each is given
// its fastest turn. Google Benchmark chooses how many calls make a turn.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>
#include <limits>
#include <map>
#include <utility>

#include "support/comparison.hpp"

namespace bench {
namespace {

struct Row {
  std::string work;
  std::string peer;
  std::function<Comparison()> set_up;
};

std::map<std::string, Row>& rows() {
  static std::map<std::string, Row> all;
  return all;
}

class Stopwatch : public benchmark::BenchmarkReporter {
 public:
  double seconds(const std::function<void()>& work, bool wall_clock) {
    benchmark::ClearRegisteredBenchmarks();
    auto* timed = benchmark::RegisterBenchmark("work", [&](benchmark::State& state) {
      while (state.KeepRunning()) {
        work();
      }
    });
    timed->MinTime(0.15)->UseRealTime();
    benchmark::RunSpecifiedBenchmarks(this);
    return wall_clock ? wall_ : processor_;
  }

  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    const auto calls = static_cast<double>(runs.front().iterations);
    wall_ = runs.front().real_accumulated_time / calls;
    processor_ = runs.front().cpu_accumulated_time / calls;
  }

 private:
  double wall_ = 0;
  double processor_ = 0;
};

std::pair<double, double> time_both(const Comparison& comparison) {
  if (!comparison.ours) {
    return {comparison.ours_seconds, comparison.peer_seconds};
  }
  // Parallel work needs every core undisturbed at once, which is rarer.
  const int turns = comparison.wall_clock ? 20 : 5;
  Stopwatch stopwatch;
  double ours = std::numeric_limits<double>::infinity();
  double peer = comparison.peer ? ours : comparison.peer_seconds;
  for (int turn = 0; turn < turns; ++turn) {
    ours = std::min(ours, stopwatch.seconds(comparison.ours, comparison.wall_clock));
    if (comparison.peer) {
      peer = std::min(peer, stopwatch.seconds(comparison.peer, comparison.wall_clock));
    }
  }
  return {ours, peer};
}

int run(bool json, const std::vector<std::string>& filters) {
  FILE* table = json ? stderr : stdout;
  std::fprintf(table, "| Name | Work | Peer | Ours, ms | Peer, ms | Ratio |\n");
  std::fprintf(table, "|---|---|---|--:|--:|--:|\n");
  std::string ratios;
  int status = 0;
  for (const auto& [name, row] : rows()) {
    const auto selects = [&name = name](const std::string& part) {
      return name.find(part) != std::string::npos;
    };
    if (!filters.empty() && std::ranges::none_of(filters, selects)) {
      continue;
    }
    std::fprintf(table, "| `%s` | %s | %s | ", name.c_str(), row.work.c_str(), row.peer.c_str());
    try {
      const auto [ours, peer] = time_both(row.set_up());
      std::fprintf(table, "%.3g | %.4g | %.2f |\n", 1e3 * ours, 1e3 * peer, peer / ours);
      ratios += (ratios.empty() ? "\"" : ", \"") + name + "\": " + std::to_string(peer / ours);
    } catch (const Skipped& reason) {
      std::fprintf(table, "| | skipped: %s |\n", reason.what());
    } catch (const std::exception& error) {
      std::fprintf(table, "| | FAILED: %s |\n", error.what());
      status = 1;
    }
    std::fflush(table);
  }
  if (json) {
    std::printf("{\"format\": 1, \"ratios\": {%s}}\n", ratios.c_str());
  }
  return status;
}

}  // namespace

Registration::Registration(std::string name, std::string work, std::string peer,
                           std::function<Comparison()> set_up) {
  rows().emplace(std::move(name), Row{std::move(work), std::move(peer), std::move(set_up)});
}

}  // namespace bench

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  const bool json = std::erase(words, "--json") > 0;
  if (std::ranges::any_of(words, [](const std::string& word) { return word.starts_with('-'); })) {
    std::fprintf(stderr, "usage: ./run bench [--json] [PART_OF_A_NAME...]\n");
    return words.front() == "--help" ? 0 : 2;
  }
  int no_flags = 1;
  benchmark::Initialize(&no_flags, argv);
  return bench::run(json, words);
}
