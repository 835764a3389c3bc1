/// @file
/// A progress bar for long work.
///
///     ProgressBar bar(std::cerr, standard_error_is_terminal());
///     Metropolis{.progress = bar.callback()}.estimate(problem);
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <ostream>
#include <string>
#include <thread>

#include "greyfit/core/progress.hpp"

namespace greyfit {

/// Whether someone is likely to be watching `std::cerr`. False where that cannot be told.
[[nodiscard]] bool standard_error_is_terminal();

/// Redraws one line of a stream, and wipes it when the work ends or the bar is destroyed.
class ProgressBar {
 public:
  /// Draws on `stream` if `enabled`: first after `pause`, and then at most once in each `pause`.
  explicit ProgressBar(std::ostream& stream, bool enabled = true,
                       std::chrono::milliseconds pause = std::chrono::milliseconds(200))
      : stream_(stream), enabled_(enabled), pause_(pause) {}

  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// For a `progress` option. The bar must outlive the work.
  GREYFIT_LAZY [[nodiscard]] ProgressCallback callback();

  /// From now on, whenever nothing has been drawn or cleared for `patience`, a thread of the bar's
  /// own shows the seconds that have passed. Call clear() before printing anything else.
  void fill_silences(std::chrono::milliseconds patience = std::chrono::milliseconds(1000));

  /// Wipes the line, so that something else can be printed after work that ended early.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  GREYFIT_LAZY void show(const Progress& progress);

  void watch(std::chrono::milliseconds patience);

  void draw(const std::string& line);

  std::ostream& stream_;
  bool enabled_;
  std::chrono::milliseconds pause_;
  std::mutex mutex_;
  Clock::time_point drawn_ = Clock::now();  ///< Or cleared.
  std::size_t width_ = 0;
  std::string bar_;  ///< As last drawn; empty once its work has ended.
  bool ended_ = false;
  std::condition_variable ending_;
  std::thread watcher_;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/progress_bar-inl.hpp"
#endif
