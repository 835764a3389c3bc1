/// @file
/// The bodies of core/executor.hpp.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <string>
#include <thread>
#include <vector>

#include "greyfit/core/executor.hpp"

namespace greyfit {

GREYFIT_INLINE std::vector<std::string> SerialExecutor::map(Index count, const WorkItem& work) {
  std::vector<std::string> results;
  results.reserve(count);
  for (Index i = 0; i < count; ++i) {
    results.push_back(work(i));
  }
  return results;
}

namespace detail {

/// Threads that are joined at the end of the scope; libc++ lacks the standard type for that.
struct JoiningThreads {
  std::vector<std::thread> threads;

  ~JoiningThreads() {
    for (std::thread& thread : threads) {
      thread.join();
    }
  }
};

}  // namespace detail

GREYFIT_INLINE std::vector<std::string> ThreadExecutor::map(Index count,
                                                            const WorkItem& work) const {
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
    detail::JoiningThreads helpers;
    for (Index i = 1; i < std::min(threads > 0 ? threads : cores, count); ++i) {
      helpers.threads.emplace_back(serve);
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

GREYFIT_INLINE std::vector<std::string> AnyExecutor::map(Index count, const WorkItem& work) const {
  return map_(count, work);
}

}  // namespace greyfit
