/// @file
/// Progress reports and cancellation.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string_view>
#include <utility>

#include "greyfit/core/types.hpp"

namespace greyfit {

/// How far a long task has come.
struct Progress {
  std::string_view task{};  ///< What is being done; valid during the call.
  Index done = 0;           ///< Units of work finished.
  Index total = 0;          ///< Units in all, or at most.
};

/// Called as work goes on, by one thread at a time. Return false to cancel: the
/// task then returns its best result so far, marked Status::cancelled.
using ProgressCallback = std::function<bool(const Progress&)>;

namespace detail {

/// Counts the work of several threads, and remembers a request to stop.
class Monitor {
 public:
  Monitor(ProgressCallback callback, std::string_view task, Index total)
      : callback_(std::move(callback)), progress_{.task = task, .total = total} {}

  /// Reports more finished work, and returns whether to go on.
  bool advance(Index units = 1) {
    if (callback_) {
      const std::scoped_lock lock(mutex_);
      progress_.done += units;
      if (!cancelled_ && !callback_(progress_)) {
        cancelled_ = true;
      }
    }
    return !cancelled_;
  }

  [[nodiscard]] bool cancelled() const { return cancelled_; }

 private:
  ProgressCallback callback_;
  Progress progress_;
  std::mutex mutex_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace detail
}  // namespace greyfit
