/// @file
/// Decides which channels of an LVM segment are on its X column, and gives the others their own
/// axes.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/io/assemble.hpp"
#include "greyfit/detail/io/lvm_time.hpp"
#include "greyfit/detail/io/source.hpp"

namespace greyfit::detail::reading {

struct LvmAxes {
  const Source& source;
  std::function<LvmTiming(const Channel&)> timing_of;
  std::optional<Stamp> file_stamp;
  bool rate_given = false;

  /// A simulated signal counts `X0` from the file's start, and a measured one from its own. Where
  /// the two meet, only their stamps can be compared.
  [[nodiscard]] bool count_from_other_starts(const LvmTiming& own, const LvmTiming& main) const {
    const auto from_file_start = [&](const LvmTiming& timing) {
      return std::abs(seconds_between(*file_stamp, *timing.stamp) - timing.start) <=
             0.5 * timing.step;
    };
    return file_stamp && own.stamp && main.stamp && own.start != 0 && main.start == 0 &&
           from_file_start(own) && !from_file_start(main);
  }

  GREYFIT_LAZY void warn_if_rounded(Record& record, const LvmTiming& timing) const {
    if (timing.rounded && !rate_given) {
      const double step = timing.step;
      record.warnings.push_back(
          source.warning_at("rounded_interval", timing.line, "Delta_X is rounded to ", step,
                            ", so the rate is between ", std::floor(1 / (step + lvm_rounding)),
                            " and ", std::ceil(1 / (step - lvm_rounding)),
                            " Hz; give the exact one with ReadOptions::rate_hz"));
    }
  }

  /// Devices that were started one after another leave `X0` at 0 and differ in `Time`; channels of
  /// one device may differ in `X0` by part of a sample.
  GREYFIT_LAZY void warn_of_start(Record& record, const Channel& channel, const LvmTiming& own,
                                  const LvmTiming& main) const {
    const bool warned = std::ranges::count(record.warnings, "channel_start", &Warning::code) > 0;
    const double stamped = own.stamp && main.stamp ? seconds_between(*main.stamp, *own.stamp) : 0;
    const bool by_stamp = own.samples > 1 && std::abs(stamped) > 0.5 * main.step;
    const double late = by_stamp ? stamped : own.start - main.start;
    if (!warned && late != 0 && (by_stamp || !count_from_other_starts(own, main))) {
      record.warnings.push_back(source.warning_at(
          "channel_start", by_stamp ? own.stamp_line : own.start_line, "'", channel.name,
          "' is stamped ", rounded(std::abs(late), 3), " s ", late > 0 ? "later" : "earlier",
          " than the channel that gives the times; the samples in a row are still taken as "
          "simultaneous"));
    }
  }

  /// Whether a channel's samples stand in the rows of their times.
  [[nodiscard]] bool shares_axis(const LvmTiming& own, const LvmTiming& main, bool has_x,
                                 bool as_long) const {
    if (has_x && (own.step == 0 || main.step == 0 || (own.samples == 1 && main.samples == 1))) {
      return true;
    }
    // Delta_X means nothing for one sample in each write, and a given rate replaces it.
    const bool same_step = own.step == main.step || (own.samples == 1 && main.samples > 1) ||
                           (rate_given && has_x && as_long);
    // Channels that share a converter start within a sample of each other.
    const bool same_start = std::abs(own.start - main.start) <= (has_x ? 0.5 * main.step : 0) ||
                            count_from_other_starts(own, main);
    return same_step && same_start && own.unit == main.unit;
  }

  /// One record for each distinct X0 and Delta_X, of a table with one X column or an empty one.
  GREYFIT_LAZY [[nodiscard]] std::vector<Record> split(Record table) const {
    std::vector<Channel> channels = std::exchange(table.channels, {});
    const Channel& longest = *std::ranges::max_element(
        channels, {}, [](const Channel& channel) { return count_present(channel); });
    const LvmTiming main = timing_of(longest);
    const Index most = count_present(longest);
    const bool has_x = !is_all_missing(*table.axis);
    const Channel x_column{.name = table.axis->name, .unit = "s", .position = table.axis->position};
    if (!has_x) {
      set_even_axis(table, main, table.rows());
    }
    std::vector<Record> parts{table};
    if (!has_x) {
      warn_if_rounded(parts.front(), main);
    }
    for (Channel& channel : channels) {
      const LvmTiming own = timing_of(channel);
      const Index present = count_present(channel);
      if (present == 0 || shares_axis(own, main, has_x, present == most)) {
        if (present > 0) {
          warn_of_start(parts.front(), channel, own, main);
        }
        parts.front().channels.push_back(std::move(channel));
        continue;
      }
      table.channels = {std::move(channel)};
      Record part = on_own_axis(table, x_column, own, main);
      warn_if_rounded(part, own);
      if (has_x) {
        part.warnings.push_back(source.warning_at(
            "own_axis", own.line, "'", part.channels.front().name,
            "' is not on the X column; its times follow from its own X0 and Delta_X"));
      }
      merge_into(parts, std::move(part));
    }
    std::ranges::sort(parts, {}, [](const Record& part) { return part.channels.front().position; });
    return parts;
  }
};

}  // namespace greyfit::detail::reading
