/// @file
/// The earlier name of parallel_map().
#pragma once

#include "greyfit/core/batch.hpp"

namespace greyfit::detail {

template <std::invocable<Index> Work>
[[nodiscard]] auto run_batch(const AnyExecutor& executor, Index count, const Work& work) {
  return parallel_map(executor, count, work);
}

}  // namespace greyfit::detail
