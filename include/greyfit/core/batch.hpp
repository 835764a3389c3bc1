/// @file
/// Typed work on any executor.
///
///     const std::vector<Estimate> fits = parallel_map(
///         ThreadExecutor{}, count, [&](Index i) { return LeastSquares{}.estimate(problems[i]); });
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "greyfit/core/executor.hpp"
#include "greyfit/detail/core/packing.hpp"

namespace greyfit {

/// Returns work(0), ..., work(count - 1). Work must have no effect but its result, because another
/// process may be the one that does it. A result may be
///
/// - trivially copyable, a string, an Eigen matrix or array, an Estimate or a Posterior;
/// - a vector, pair or tuple of results;
/// - a struct with a member such as `auto fields() { return std::tie(values, cost); }`.
///
/// @throws InvalidArgument if `count` is negative, and whatever the first failing item throws.
template <std::invocable<Index> Work>
[[nodiscard]] auto parallel_map(const AnyExecutor& executor, Index count, const Work& work) {
  using Result = std::remove_cvref_t<std::invoke_result_t<Work, Index>>;
  detail::require(count >= 0, "the number of work items cannot be ", count);
  std::vector<std::string> packed;
  if (!executor.serial()) {
    packed = executor.map(count, [&](Index i) {
      std::string bytes;
      detail::pack(bytes, Result(work(i)));
      return bytes;
    });
  }
  std::vector<Result> results(count);
  for (Index i = 0; i < count; ++i) {
    if (executor.serial()) {
      results[i] = work(i);
    } else {
      results[i] = detail::unpacked<Result>(std::move(packed[i]));
    }
  }
  return results;
}

}  // namespace greyfit
