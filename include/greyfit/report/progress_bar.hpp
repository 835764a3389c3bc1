/// @file
/// A progress bar for long work.
///
///     ProgressBar bar(std::cerr, standard_error_is_terminal());
///     Metropolis{.progress = bar.callback()}.estimate(problem);
#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>
#include <ostream>
#include <string>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include "greyfit/core/progress.hpp"
#include "greyfit/report/table.hpp"

namespace greyfit {

/// Whether someone is likely to be watching `std::cerr`. False where that cannot be told.
[[nodiscard]] inline bool standard_error_is_terminal() {
#if __has_include(<unistd.h>)
  return ::isatty(STDERR_FILENO) != 0;
#else
  return false;
#endif
}

/// Redraws one line of a stream, and wipes it when the work ends or the bar is destroyed.
class ProgressBar {
 public:
  /// Draws on `stream` if `enabled`: first after `pause`, and then at most once in each `pause`.
  explicit ProgressBar(std::ostream& stream, bool enabled = true,
                       std::chrono::milliseconds pause = std::chrono::milliseconds(200))
      : stream_(stream), enabled_(enabled), pause_(pause) {}

  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// For a `progress` option. The bar must outlive the work.
  [[nodiscard]] ProgressCallback callback() {
    if (!enabled_) {
      return {};
    }
    return [this](const Progress& progress) {
      show(progress);
      return true;
    };
  }

  /// Wipes the line, so that something else can be printed after work that ended early.
  void clear() {
    const std::scoped_lock lock(mutex_);
    draw("");
  }

 private:
  using Clock = std::chrono::steady_clock;

  void show(const Progress& progress) {
    const std::scoped_lock lock(mutex_);
    if (progress.done >= progress.total) {
      draw("");
    } else if (const Clock::time_point now = Clock::now(); now - drawn_ >= pause_) {
      drawn_ = now;
      constexpr Index cells = 30;
      const Index percent =
          100 * std::max<Index>(progress.done, 0) / std::max<Index>(progress.total, 1);
      const Index filled = percent * cells / 100;
      draw(detail::printable_text(progress.task.substr(0, 40)) + " [" + std::string(filled, '#') +
           std::string(cells - filled, '.') + "] " + std::to_string(percent) + "%");
    }
  }

  void draw(const std::string& line) {
    const std::size_t width = detail::text_width(line);
    if (width > 0 || width_ > 0) {
      const std::string cover(width_ > width ? width_ - width : 0, ' ');
      stream_ << '\r' + line + cover + '\r' << std::flush;
    }
    width_ = width;
  }

  std::ostream& stream_;
  bool enabled_;
  std::chrono::milliseconds pause_;
  std::mutex mutex_;
  Clock::time_point drawn_ = Clock::now();
  std::size_t width_ = 0;
};

}  // namespace greyfit
