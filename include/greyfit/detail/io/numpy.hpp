/// @file
/// Reads one array in NumPy's .npy format, versions 1 to 3.
///
/// After a signature and a length comes a Python dictionary, and then the values without a gap:
///
///     {'descr': '<f8', 'fortran_order': False, 'shape': (1000, 2), }
///
/// A table of named fields has a list for `descr`: `[('time', '<f8'), ('x', '<i2')]`.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/binary_file.hpp"
#include "greyfit/detail/io/numbers.hpp"
#include "greyfit/detail/io/source.hpp"
#include "greyfit/detail/io/variables.hpp"

namespace greyfit::detail::reading {

[[nodiscard]] inline bool starts_like_numpy(std::string_view start) {
  return start.starts_with("\x93NUMPY");
}

/// A type such as `<f8`, `>i2`, `<c16` or `<M8[ns]`, and its place in each element.
struct NumpyField {
  std::string name{};
  bool big_endian = false;
  char kind = 0;
  std::size_t size = 0;
  std::string unit{};  ///< Of a time.
  std::size_t offset = 0;

  GREYFIT_LAZY NumpyField(std::string_view label, std::string_view type, std::size_t at)
      : name(clean(label)), big_endian(type.starts_with('>')), offset(at) {
    const std::size_t bracket = std::min(type.find('['), type.size());
    const double count =
        bracket > 2 ? parse_number(type.substr(2, bracket - 2), '.').value_or(0) : 0;
    kind = count >= 1 && count < 1e6 ? type[1] : 'O';
    size = kind == 'O' ? 0 : static_cast<std::size_t>(count) * (kind == 'U' ? 4 : 1);
    unit = without_brackets(type.substr(bracket));
    unit = unit == "m" ? "min" : (unit == "D" ? "day" : unit);
  }

  [[nodiscard]] bool is_numeric() const {
    if (kind == 'M' || kind == 'm') {
      return size == 8 && is_one_of(unit, "ps|ns|us|ms|s|min|h|day");
    }
    return is_one_of(concat(kind, size), "b1|i1|i2|i4|i8|u1|u2|u4|u8|f4|f8|c8|c16");
  }

  /// A real value and what it lost when it became a double, or the two parts of a complex one.
  [[nodiscard]] std::pair<double, double> value_of(std::string_view bytes) const {
    if (kind == 'c') {
      return {decode_ieee(bytes.substr(0, size / 2), big_endian),
              decode_ieee(bytes.substr(size / 2), big_endian)};
    }
    if (kind == 'f') {
      return {decode_ieee(bytes, big_endian), 0};
    }
    const std::uint64_t bits = decode_unsigned(bytes, big_endian);
    const std::uint64_t sign = kind == 'u' || kind == 'b' ? 0 : std::uint64_t{1} << (8 * size - 1);
    if (!unit.empty() && bits == sign) {
      return {missing, 0};  // NaT
    }
    const std::uint64_t low = size == 8 ? bits % (1U << 11U) : 0;  // The 53 bits above fit.
    const double high =
        static_cast<double>((bits & ~sign) - low) - static_cast<double>(bits & sign);
    const double value = high + static_cast<double>(low);
    return {value, (high - value) + static_cast<double>(low)};
  }
};

class NumpyArray {
 public:
  GREYFIT_LAZY explicit NumpyArray(Source& source) : source_(source) {
    const std::string start(take(8));
    require<FileError>(starts_like_numpy(start) && start[6] >= 1 && start[6] <= 3, source.name(),
                       " holds something else than a NumPy array of format 1, 2 or 3");
    const std::string header(take(decode_unsigned(take(start[6] == 1 ? 2 : 4), false)));
    by_columns_ = value_of(header, "'fortran_order':").starts_with("True");
    read_types(value_of(header, "'descr':"));
    std::string_view shape = value_of(header, "'shape':");
    shape = shape.substr(0, shape.find(')'));
    double count = 1;
    while (!shape.empty()) {
      const std::size_t digits = std::min(shape.find_first_not_of("0123456789"), shape.size());
      const double extent = parse_number(shape.substr(0, digits), '.').value_or(1);
      shape.remove_prefix(std::max<std::size_t>(digits, 1));
      count *= extent;
      require<FileError>(std::max(extent, count * static_cast<double>(fields_.size())) <=
                                 static_cast<double>(source.limits().values) &&
                             count < 1e12,
                         source.name(), " declares more than the limit of ", source.limits().values,
                         " values");
      if (extent != 1) {
        shape_.push_back(static_cast<Index>(extent));
      }
    }
    count_ = static_cast<Index>(count);
  }

  /// A table's fields go by their own names. Objects are pickled, and are never opened.
  GREYFIT_LAZY void add_to(Variables& variables, const std::string& name) {
    const bool plain =
        !fields_.empty() && std::ranges::count(fields_, 'O', &NumpyField::kind) == 0 &&
        (shape_.size() < 2 ||
         (shape_.size() == 2 && std::min(shape_[0], shape_[1]) <= source_.limits().columns));
    const auto pass_over = [&](const std::string& what) {
      variables.warnings.push_back(
          {"skipped_variable", concat(variables.file, ": '", what,
                                      "' was passed over, since it is no "
                                      "vector or matrix of numbers; save it as one of float64")});
    };
    if (!plain) {
      pass_over(name);
      return;
    }
    const std::string_view data = take(static_cast<std::size_t>(count_) * stride_);
    for (const NumpyField& field : fields_) {
      const std::string& own = field.name.empty() ? name : field.name;
      if (field.is_numeric() && count_ > 0) {
        add_field(variables, own, field, data);
      } else if (field.kind != 'V' || fields_.size() == 1) {  // Else it is padding.
        pass_over(own);
      }
    }
  }

 private:
  GREYFIT_LAZY std::string_view take(std::size_t count) {
    const std::string_view bytes = source_.peek(count);
    require<FileError>(bytes.size() == count, source_.name(), " is damaged or was cut short");
    source_.skip(count);
    return bytes;
  }

  /// What follows a key, to the end of the header.
  [[nodiscard]] std::string_view value_of(std::string_view header, std::string_view key) const {
    require<FileError>(contains(header, key), source_.name(), " is damaged: its header lacks ",
                       key);
    return trim(header.substr(header.find(key) + key.size()));
  }

  static std::string_view take_string(std::string_view& text) {
    const std::size_t close = text.empty() ? text.npos : text.find(text.front(), 1);
    const std::string_view inner = close == text.npos ? "" : text.substr(1, close - 1);
    text = close == text.npos ? "" : trim(text.substr(close + 1));
    return inner;
  }

  /// Fields that are nested or have shapes of their own leave the array without any.
  void read_types(std::string_view text) {
    const auto add = [&](std::string_view label, std::string_view type) {
      stride_ += fields_.emplace_back(label, type, stride_).size;
    };
    const auto skip = [&](char letter) {
      const bool found = text.starts_with(letter);
      text = trim(text.substr(found ? 1 : 0));
      return found;
    };
    if (!skip('[')) {
      add("", take_string(text));
      return;
    }
    for (; skip('('); skip(',')) {
      const std::string_view label = take_string(text);
      const bool flat = skip(',') && text.starts_with('\'');
      add(label, take_string(text));
      if (!flat || !skip(')') || std::ssize(fields_) > source_.limits().columns) {
        fields_.clear();
        return;
      }
    }
  }

  GREYFIT_LAZY void add_field(Variables& variables, const std::string& name,
                              const NumpyField& field, std::string_view data) const {
    const Index rows = shape_.size() == 2 ? shape_[0] : count_;
    const Index columns = count_ / rows;
    Channel array{.name = name, .unit = field.unit, .values = Eigen::VectorXd(count_)};
    Eigen::VectorXd rest(count_);
    for (Index at = 0; at < count_; ++at) {
      const auto stored =
          static_cast<std::size_t>(by_columns_ ? at : at % rows * columns + at / rows);
      const auto [value, other] =
          field.value_of(data.substr(stored * stride_ + field.offset, field.size));
      array.values[at] = value;
      rest[at] = other;
    }
    if (field.kind == 'c') {
      array.imaginary = std::exchange(rest, {});
    }
    variables.add(std::move(array), rest.isZero(0) ? Eigen::VectorXd() : rest, rows, "");
  }

  Source& source_;
  std::vector<NumpyField> fields_;
  std::size_t stride_ = 0;
  std::vector<Index> shape_;  ///< Without the extents of 1.
  Index count_ = 0;
  bool by_columns_ = false;
};

}  // namespace greyfit::detail::reading
