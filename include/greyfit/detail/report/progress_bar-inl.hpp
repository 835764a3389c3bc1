/// @file
/// The bodies of report/progress_bar.hpp.
#pragma once

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include <algorithm>
#include <mutex>
#include <string>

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

GREYFIT_INLINE ProgressCallback ProgressBar::callback() {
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
  draw("");
}

GREYFIT_INLINE void ProgressBar::show(const Progress& progress) {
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

GREYFIT_INLINE void ProgressBar::draw(const std::string& line) {
  const std::size_t width = detail::text_width(line);
  if (width > 0 || width_ > 0) {
    const std::string cover(width_ > width ? width_ - width : 0, ' ');
    stream_ << '\r' + line + cover + '\r' << std::flush;
  }
  width_ = width;
}

}  // namespace greyfit
