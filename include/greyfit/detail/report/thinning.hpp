/// @file
/// Leaves out the points of a plot that would not change the picture. The size of a file then
/// depends on its pixels and not on its samples, and no peak is lost.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "greyfit/core/types.hpp"

namespace greyfit::detail {

/// A place in pixels. One that is not finite lifts the pen.
struct Pixel {
  double x = missing;
  double y = missing;

  [[nodiscard]] bool drawn() const { return std::isfinite(x) && std::isfinite(y); }
};

using Pixels = std::vector<Pixel>;

/// Remembers which squares of a plot have been drawn on.
class InkGrid {
 public:
  InkGrid(Pixel size, double cell)
      : size_(size),
        cell_(cell),
        columns_(index(size.x, size.x) + 1),
        inked_(columns_ * (index(size.y, size.y) + 1)) {}

  /// Marks a point, and returns whether its square was blank.
  bool mark(Pixel at) {
    char& square = inked_[index(at.y, size_.y) * columns_ + index(at.x, size_.x)];
    const bool blank = square == 0;
    square = 1;
    return blank;
  }

  /// The same for all squares along a stroke.
  bool mark(Pixel from, Pixel to) {
    const double length = std::max(std::abs(to.x - from.x), std::abs(to.y - from.y));
    const auto steps = static_cast<int>(std::min(length, size_.x + size_.y) / cell_) + 1;
    bool blank = false;
    for (int step = 0; step <= steps; ++step) {
      const double share = static_cast<double>(step) / steps;
      blank |= mark({from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)});
    }
    return blank;
  }

 private:
  [[nodiscard]] std::size_t index(double at, double limit) const {
    return static_cast<std::size_t>(std::clamp(at, 0.0, limit) / cell_);
  }

  Pixel size_;
  double cell_;
  std::size_t columns_;
  std::vector<char> inked_;
};

/// The leftmost, rightmost, highest and lowest of the points.
struct PixelExtremes {
  Pixel least{infinity, infinity};
  Pixel most{-infinity, -infinity};

  explicit PixelExtremes(const Pixels& pixels) {
    for (const Pixel& at : pixels) {
      if (at.drawn()) {
        least = {std::min(least.x, at.x), std::min(least.y, at.y)};
        most = {std::max(most.x, at.x), std::max(most.y, at.y)};
      }
    }
  }

  /// True for the first point that reaches each of the four.
  bool claim(Pixel at) {
    const auto reach = [](double value, double& extreme) {
      return value == extreme && std::isnan(extreme = missing);
    };
    const bool sideways = reach(at.x, least.x) || reach(at.x, most.x);
    return reach(at.y, least.y) || reach(at.y, most.y) || sideways;
  }
};

/// One point in each square of the finest grid that leaves few enough, so outliers all stay.
[[nodiscard]] inline Pixels thin_points(Pixels pixels, Pixel size, std::size_t budget) {
  std::erase_if(pixels, [&](Pixel at) {
    return !(at.x >= -1 && at.x <= size.x + 1 && at.y >= -1 && at.y <= size.y + 1);
  });
  for (double cell = 1; pixels.size() > budget; cell *= 1.3) {
    InkGrid grid(size, cell);
    PixelExtremes extremes(pixels);
    std::erase_if(pixels, [&](Pixel at) {
      const bool blank = grid.mark(at);
      return !extremes.claim(at) && !blank;
    });
  }
  return pixels;
}

/// Of a curve that runs one way: in each column of pixels, the highest and lowest point in order.
[[nodiscard]] inline Pixels column_extremes(const Pixels& pixels, double width) {
  const auto column = [&](std::size_t i) {
    return std::floor(std::clamp(pixels[i].x, -1.0, width + 1));
  };
  Pixels kept;
  for (std::size_t first = 0, end = 0; first < pixels.size(); first = end) {
    std::size_t top = first;
    std::size_t bottom = first;
    for (end = first; end < pixels.size() && column(end) == column(first); ++end) {
      if (pixels[end].drawn()) {
        top = !pixels[top].drawn() || pixels[end].y < pixels[top].y ? end : top;
        bottom = !pixels[bottom].drawn() || pixels[end].y > pixels[bottom].y ? end : bottom;
      }
    }
    if (column(first) < 0 || column(first) > width) {  // Out of view: only the way in matters.
      top = first;
      bottom = end - 1;
    }
    kept.push_back(pixels[std::min(top, bottom)]);
    if (top != bottom) {
      kept.push_back(pixels[std::max(top, bottom)]);
    }
  }
  return kept;
}

/// Douglas and Peucker: appends what lies after `first`, to within a quarter of a pixel.
inline void simplify_stroke(const Pixel* first, const Pixel* last, Pixels& kept) {
  const Pixel chord{last->x - first->x, last->y - first->y};
  const double length = std::max(chord.x * chord.x + chord.y * chord.y, 1e-12);
  const Pixel* farthest = nullptr;
  double greatest = 0.25 * 0.25;
  for (const Pixel* at = first + 1; at < last; ++at) {
    const Pixel offset{at->x - first->x, at->y - first->y};
    const double along = std::clamp((offset.x * chord.x + offset.y * chord.y) / length, 0.0, 1.0);
    const Pixel gap{offset.x - along * chord.x, offset.y - along * chord.y};
    if (const double distance = gap.x * gap.x + gap.y * gap.y; distance > greatest) {
      greatest = distance;
      farthest = at;
    }
  }
  if (farthest == nullptr) {
    kept.push_back(*last);
  } else {
    simplify_stroke(first, farthest, kept);
    simplify_stroke(farthest, last, kept);
  }
}

[[nodiscard]] inline Pixels simplified(const Pixels& pixels) {
  constexpr std::size_t longest = 512;  // Bounds the depth and the quadratic worst case.
  Pixels kept;
  for (std::size_t first = 0; first < pixels.size();) {
    std::size_t last = first;
    while (pixels[first].drawn() && last + 1 < pixels.size() && last - first < longest &&
           pixels[last + 1].drawn()) {
      ++last;
    }
    if (first == 0 || pixels[first].drawn() != pixels[first - 1].drawn()) {
      kept.push_back(pixels[first]);
    }
    if (last > first) {
      simplify_stroke(&pixels[first], &pixels[last], kept);
    }
    first = std::max(last, first + 1);
  }
  return kept;
}

/// Keeps only the strokes that ink a blank square.
[[nodiscard]] inline Pixels new_strokes(const Pixels& pixels, Pixel size, double cell) {
  InkGrid grid(size, cell);
  PixelExtremes extremes(pixels);
  Pixels kept;
  bool joined = false;
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const Pixel to = pixels[i];
    const bool continues = i > 0 && pixels[i - 1].drawn();
    const Pixel from = continues ? pixels[i - 1] : to;
    const bool blank = to.drawn() && grid.mark(from, to);
    const bool keep = (to.drawn() && extremes.claim(to)) || blank;
    if (keep && !joined) {
      kept.insert(kept.end(), {Pixel{}, from});
    }
    if (keep) {
      kept.push_back(to);
    }
    joined = keep;
  }
  return kept;
}

[[nodiscard]] inline Pixels thin_line(const Pixels& pixels, Pixel size) {
  constexpr std::size_t budget = 15'000;
  const auto one_way = [&](double sign) {
    return std::ranges::adjacent_find(pixels, [&](Pixel a, Pixel b) {
             return !(sign * a.x <= sign * b.x);
           }) == pixels.end();
  };
  if (static_cast<double>(pixels.size()) > 4 * size.x && (one_way(1) || one_way(-1))) {
    return simplified(column_extremes(pixels, size.x));
  }
  Pixels kept = simplified(pixels);
  for (double cell = 1; kept.size() > budget; cell *= 1.3) {
    kept = new_strokes(kept, size, cell);
  }
  return kept;
}

}  // namespace greyfit::detail
