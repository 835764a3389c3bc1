/// @file
/// Where batch work runs. Each work item is seeded by its position, so results
/// never depend on the executor.
///
///     Metropolis{.seed = 1, .executor = ThreadExecutor{}}.estimate(problem);
#pragma once

#include <concepts>
#include <functional>
#include <string>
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
  [[nodiscard]] static std::vector<std::string> map(Index count, const WorkItem& work);
};

/// Deals the items out to threads as they become free.
struct ThreadExecutor {
  int threads = 0;  ///< 0 means one for each core.

  /// See Executor. @throws InvalidArgument if `threads` is negative.
  [[nodiscard]] std::vector<std::string> map(Index count, const WorkItem& work) const;
};

/// Holds any Executor; the type of every `executor` option. Serial by default.
class AnyExecutor {
 public:
  /// A SerialExecutor.
  AnyExecutor() = default;

  /// Keeps a copy of `executor`.
  template <typename T>
    requires(!std::same_as<T, AnyExecutor>) && Executor<T>
  AnyExecutor(T executor) : serial_(std::same_as<T, SerialExecutor>) {
    if constexpr (requires { executor.all_agree(true); }) {
      all_agree_ = [executor](bool own) { return executor.all_agree(own); };
    }
    map_ = [held = std::move(executor)](Index count, const WorkItem& work) {
      return held.map(count, work);
    };
  }

  /// Whether `own` is true in every process, if the executor has a member of this name to ask them.
  [[nodiscard]] bool all_agree(bool own) const { return all_agree_ ? all_agree_(own) : own; }

  /// Whether it is a SerialExecutor, whose results need not travel as bytes.
  [[nodiscard]] bool serial() const { return serial_; }

  /// See Executor.
  [[nodiscard]] std::vector<std::string> map(Index count, const WorkItem& work) const;

 private:
  std::function<std::vector<std::string>(Index, const WorkItem&)> map_ = &SerialExecutor::map;
  std::function<bool(bool)> all_agree_;
  bool serial_ = true;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/core/executor-inl.hpp"
#endif
