/// @file
/// The bodies of report/progress_bar.hpp.
#pragma once

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include <algorithm>
#include <chrono>
#include <mutex>
#include <string>
#include <thread>

#include "greyfit/detail/io/escape.hpp"
#include "greyfit/report/progress_bar.hpp"
#include "greyfit/report/table.hpp"

namespace greyfit {

GREYFIT_INLINE bool standard_error_is_terminal() {
#if __has_include(<unistd.h>)
  return ::isatty(STDERR_FILENO) != 0;
#else
  return false;
#endif
}

GREYFIT_INLINE ProgressBar::~ProgressBar() {
  if (watcher_.joinable()) {
    {
      const std::scoped_lock lock(mutex_);
      ended_ = true;
    }
    ending_.notify_one();
    watcher_.join();
  }
  clear();
}

GREYFIT_INLINE void ProgressBar::fill_silences(std::chrono::milliseconds patience) {
  if (enabled_ && !watcher_.joinable()) {
    watcher_ = std::thread([this, patience] { watch(patience); });
  }
}

GREYFIT_INLINE void ProgressBar::watch(std::chrono::milliseconds patience) {
  const Clock::time_point start = Clock::now();
  std::unique_lock lock(mutex_);
  while (!ending_.wait_until(lock, drawn_ + patience, [this] { return ended_; })) {
    if (const Clock::time_point now = Clock::now(); now - drawn_ >= patience) {
      drawn_ = now;
      const auto seconds = std::chrono::round<std::chrono::seconds>(now - start).count();
      draw((bar_.empty() ? "working" : bar_) + ", " + std::to_string(seconds) + " s");
    }
  }
}

GREYFIT_LAZY ProgressCallback ProgressBar::callback() {
  if (!enabled_) {
    return {};
  }
  return [this](const Progress& progress) {
    show(progress);
    return true;
  };
}

GREYFIT_INLINE void ProgressBar::clear() {
  const std::scoped_lock lock(mutex_);
  drawn_ = Clock::now();
  bar_.clear();
  draw("");
}

GREYFIT_LAZY void ProgressBar::show(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  if (progress.done >= progress.total) {
    bar_.clear();
    draw("");
  } else if (const Clock::time_point now = Clock::now(); now - drawn_ >= pause_) {
    drawn_ = now;
    constexpr Index cells = 30;
    const Index percent =
        100 * std::max<Index>(progress.done, 0) / std::max<Index>(progress.total, 1);
    const Index filled = percent * cells / 100;
    bar_ = detail::printable_text(progress.task.substr(0, 32)) + " [" + std::string(filled, '#') +
           std::string(cells - filled, '.') + "] " + std::to_string(percent) + "%";
    draw(bar_);
  }
}

GREYFIT_INLINE void ProgressBar::draw(const std::string& line) {
  const std::size_t width = detail::text_width(line);
  if (width > 0 || width_ > 0) {
    const std::string cover(width_ > width ? width_ - width : 0, ' ');
    stream_ << '\r' + line + cover + '\r' << std::flush;
  }
  width_ = width;
}

}  // namespace greyfit
