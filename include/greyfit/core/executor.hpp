/// @file
/// Where batch work runs. Each work item is seeded by its position, so results
/// never depend on the executor.
///
///     Metropolis{.seed = 1, .executor = ThreadExecutor{}}.estimate(problem);
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <exception>
#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/types.hpp"

namespace greyfit {

/// Computes the item at a position. The result is bytes, so that it can cross
/// from one process to another.
using WorkItem = std::function<std::string(Index)>;

/// `map(count, work)` returns work(0), ..., work(count - 1), or throws what the
/// first failing item threw.
template <typename T>
concept Executor =
    std::copy_constructible<T> && requires(const T& executor, Index count, const WorkItem& work) {
      { executor.map(count, work) } -> std::same_as<std::vector<std::string>>;
    };

/// Runs the items in order on the calling thread.
struct SerialExecutor {
  /// See Executor.
  [[nodiscard]] static std::vector<std::string> map(Index count, const WorkItem& work) {
    std::vector<std::string> results;
    results.reserve(count);
    for (Index i = 0; i < count; ++i) {
      results.push_back(work(i));
    }
    return results;
  }
};

/// Deals the items out to threads as they become free.
struct ThreadExecutor {
  int threads = 0;  ///< 0 means one for each core.

  /// See Executor. @throws InvalidArgument if `threads` is negative.
  [[nodiscard]] std::vector<std::string> map(Index count, const WorkItem& work) const {
    detail::require(threads >= 0, "the number of threads cannot be ", threads);
    std::vector<std::string> results(count);
    std::vector<std::exception_ptr> errors(count);
    std::atomic<Index> next = 0;
    // Items start in order, so all before a failed one run, and the first error is reproducible.
    const auto serve = [&] {
      for (Index i = next++; i < count; i = next++) {
        try {
          results[i] = work(i);
        } catch (...) {
          errors[i] = std::current_exception();
          next = count;
        }
      }
    };
    {
      const Index cores = std::thread::hardware_concurrency();
      std::vector<std::jthread> helpers;
      for (Index i = 1; i < std::min(threads > 0 ? threads : cores, count); ++i) {
        helpers.emplace_back(serve);
      }
      serve();
    }
    for (const std::exception_ptr& error : errors) {
      if (error) {
        std::rethrow_exception(error);
      }
    }
    return results;
  }
};

/// Holds any Executor; the type of every `executor` option. Serial by default.
class AnyExecutor {
 public:
  AnyExecutor() = default;

  /// Keeps a copy of `executor`.
  template <typename T>
    requires(!std::same_as<T, AnyExecutor>) && Executor<T>
  AnyExecutor(T executor)
      : map_([held = std::move(executor)](Index count, const WorkItem& work) {
          return held.map(count, work);
        }),
        serial_(std::same_as<T, SerialExecutor>) {}

  /// Whether it is a SerialExecutor, whose results need not travel as bytes.
  [[nodiscard]] bool serial() const { return serial_; }

  /// See Executor.
  [[nodiscard]] std::vector<std::string> map(Index count, const WorkItem& work) const {
    return map_(count, work);
  }

 private:
  std::function<std::vector<std::string>(Index, const WorkItem&)> map_ = &SerialExecutor::map;
  bool serial_ = true;
};

}  // namespace greyfit
