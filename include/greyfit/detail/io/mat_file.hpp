/// @file
/// Takes the numbers out of a MATLAB file, through matio.
#pragma once

#include <matio.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "greyfit/detail/io/mat_contents.hpp"
#include "greyfit/detail/io/variables.hpp"

namespace greyfit::detail::reading {

/// Walks a file's variables and keeps the numbers.
class MatWalker {
 public:
  MatWalker(const std::filesystem::path& path, const ReadLimits& limits)
      : listed_(mat_variables(path)),
        file_(Mat_Open(path.string().c_str(), MAT_ACC_RDONLY), Mat_Close),
        limits_(limits) {
    variables_.file = clean(path.string());
    require<FileError>(file_ != nullptr, variables_.file,
                       " is damaged, or in a MAT format that this build of matio does not read; "
                       "save it again with -v7");
  }

  [[nodiscard]] Variables read() && {
    // Sizes come first, so that nothing is allocated on a header's word alone.
    std::vector<bool> readable;
    // In version 5, matio goes on after a variable that it cannot read.
    const std::size_t least = Mat_GetVersion(file_.get()) == MAT_FT_MAT5 ? listed_.size() : 0;
    while (true) {
      const Variable variable{Mat_VarReadNextInfo(file_.get()), Mat_VarFree};
      if (variable != nullptr) {
        check_size(*variable, 0);
      } else if (readable.size() >= least) {
        break;
      }
      readable.push_back(variable != nullptr);
    }
    Mat_Rewind(file_.get());
    std::set<std::string> seen{""};
    for (const bool expected : readable) {
      const Variable variable{Mat_VarReadNext(file_.get()), Mat_VarFree};
      require<FileError>(variable != nullptr || !expected, variables_.file,
                         " is damaged or was cut short");
      if (variable != nullptr && variable->name != nullptr && variable->name[0] != '\0') {
        const std::string& name = *seen.insert(clean(variable->name)).first;
        if (variable->class_type == MAT_C_CHAR) {
          pass_over(name, "is text");
        }
        visit(*variable, name, "", "");
      }
    }
    name_unseen(seen);
    return std::move(variables_);
  }

 private:
  static constexpr std::string_view no_array =
      "is a table, a function handle or something else than a vector or matrix; save its numbers "
      "as one";

  using Variable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

  void pass_over(const std::string& name, std::string_view reason) {
    variables_.warnings.push_back(
        {"skipped_variable",
         concat(variables_.file, ": '", name, "' was passed over, since it ", reason)});
  }

  /// In version 7.3, matio stops for good at a function handle.
  void name_unseen(const std::set<std::string>& seen) {
    std::string obstacle;
    for (const std::string& name : listed_) {
      if (seen.contains(name)) {
        continue;
      }
      if (!obstacle.empty() && Mat_GetVersion(file_.get()) == MAT_FT_MAT73) {
        pass_over(name, concat("cannot be read after '", obstacle,
                               "'; save the file without that, or with -v7"));
      } else {
        pass_over(obstacle = name, no_array);
      }
    }
  }

  static double elements(const matvar_t& variable) {
    double count = variable.dims == nullptr ? 0 : 1;
    for (int at = 0; at < variable.rank && count > 0; ++at) {
      count *= static_cast<double>(variable.dims[at]);
    }
    return count;
  }

  /// The members of a cell or struct array, some of which may be null.
  static std::span<matvar_t* const> members(const matvar_t& variable) {
    if ((variable.class_type != MAT_C_CELL && variable.class_type != MAT_C_STRUCT) ||
        variable.data == nullptr) {
      return {};
    }
    return {static_cast<matvar_t* const*>(variable.data), variable.nbytes / sizeof(matvar_t*)};
  }

  void check_size(const matvar_t& variable, int depth) {
    constexpr int deepest = 32;
    values_ += variable.class_type == MAT_C_SPARSE ? 0 : elements(variable);
    require<FileError>(values_ <= static_cast<double>(limits_.values) && depth <= deepest,
                       variables_.file, " declares more than the limit of ", limits_.values,
                       " values, or of ", deepest, " levels of cells and structs");
    for (const matvar_t* member : members(variable)) {
      if (member != nullptr) {
        check_size(*member, depth + 1);
      }
    }
  }

  static const matvar_t* field_among(std::span<matvar_t* const> fields, std::string_view name) {
    const auto found = std::ranges::find_if(fields, [&](const matvar_t* field) {
      return field != nullptr && field->data != nullptr && field->name != nullptr &&
             field->name == name;
    });
    return found == fields.end() ? nullptr : *found;
  }

  /// Simulink saves a `label` beside a signal's `values`, and dSPACE a `Name` beside its `Data`.
  static std::string label_of(std::string_view signal, std::span<matvar_t* const> fields) {
    const matvar_t* field = field_among(fields, signal == "values" ? "label" : "Name");
    if (!is_one_of(signal, "values|Data") || field == nullptr || field->class_type != MAT_C_CHAR) {
      return "";
    }
    if (field->data_size == 2) {
      return clean(utf8_of<mat_uint16_t>(
          {static_cast<const mat_uint16_t*>(field->data), field->nbytes / 2}));
    }
    return clean({static_cast<const char*>(field->data), field->nbytes});
  }

  /// Which element of `X` has the times of a dSPACE signal; 0 for any other struct.
  static double raster_of(std::span<matvar_t* const> fields) {
    const matvar_t* field = field_among(fields, "XIndex");
    const bool scalar = field != nullptr && elements(*field) == 1 && field->isComplex == 0;
    return scalar ? as_doubles(*field, field->data, 1).sum() : 0;
  }

  /// `element` holds the indices of the cells and struct arrays on the way here.
  void visit(const matvar_t& variable, const std::string& name, const std::string& element,
             const std::string& alias) {
    if (variable.class_type == MAT_C_OPAQUE || variable.class_type == MAT_C_FUNCTION) {
      pass_over(name, no_array);
      return;
    }
    if (elements(variable) == 0 || variable.class_type == MAT_C_CHAR) {
      return;
    }
    if (variable.class_type != MAT_C_CELL && variable.class_type != MAT_C_STRUCT) {
      take_array(variable, name, element, alias);
      return;
    }
    const auto all = members(variable);
    const auto count = static_cast<std::size_t>(elements(variable));
    const std::size_t fields = std::max<std::size_t>(all.size() / count, 1);
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (all[at] == nullptr) {
        continue;
      }
      const std::size_t index = at / fields + 1;
      const auto siblings =
          all.subspan(at - at % fields, std::min(fields, all.size() - at + at % fields));
      const double raster = raster_of(siblings);
      const double place = raster > 0 ? raster : static_cast<double>(index);
      const std::string field = all[at]->name == nullptr ? "" : clean(all[at]->name);
      const std::string step = variable.class_type == MAT_C_CELL
                                   ? concat("{", index, "}")
                                   : concat(count > 1 ? concat("(", index, ")") : "", ".", field);
      visit(*all[at], name + step, count > 1 || raster > 0 ? concat(element, " ", place) : element,
            label_of(field, siblings));
    }
  }

  template <typename Stored>
    requires std::is_arithmetic_v<Stored>
  static Eigen::VectorXd widen(const void* data, Index count) {
    return Eigen::Map<const Vector<Stored>>(static_cast<const Stored*>(data), count)
        .template cast<double>();
  }

  /// Empty unless the array is numeric.
  static Eigen::VectorXd as_doubles(const matvar_t& variable, const void* data, Index count) {
    using Convert = Eigen::VectorXd (*)(const void*, Index);
    const std::map<matio_classes, Convert> converters{
        {MAT_C_DOUBLE, widen<double>},      {MAT_C_SINGLE, widen<float>},
        {MAT_C_INT8, widen<std::int8_t>},   {MAT_C_UINT8, widen<std::uint8_t>},
        {MAT_C_INT16, widen<std::int16_t>}, {MAT_C_UINT16, widen<std::uint16_t>},
        {MAT_C_INT32, widen<std::int32_t>}, {MAT_C_UINT32, widen<std::uint32_t>},
        {MAT_C_INT64, widen<std::int64_t>}, {MAT_C_UINT64, widen<std::uint64_t>}};
    const auto found = converters.find(variable.class_type);
    return found == converters.end() || data == nullptr ? Eigen::VectorXd()
                                                        : found->second(data, count);
  }

  /// What 64-bit integers lose as doubles; a time stamp in ns needs it. Empty if nothing is lost.
  template <std::integral Stored>
  static Eigen::VectorXd lost_digits(const void* data, Index count) {
    constexpr Stored low_bits = 1 << 11;  // The 53 bits above these fit a double.
    Eigen::VectorXd lost(count);
    for (Index at = 0; at < count; ++at) {
      const Stored value = static_cast<const Stored*>(data)[at];
      const Stored low = value % low_bits;
      lost[at] = (static_cast<double>(value - low) - static_cast<double>(value)) +
                 static_cast<double>(low);
    }
    return (lost.array() == 0).all() ? Eigen::VectorXd() : lost;
  }

  static Eigen::VectorXd remainder_of(const matvar_t& variable, Index count) {
    if (variable.isComplex == 0 && variable.class_type == MAT_C_INT64) {
      return lost_digits<std::int64_t>(variable.data, count);
    }
    if (variable.isComplex == 0 && variable.class_type == MAT_C_UINT64) {
      return lost_digits<std::uint64_t>(variable.data, count);
    }
    return {};
  }

  void take_array(const matvar_t& variable, const std::string& name, const std::string& element,
                  const std::string& alias) {
    const auto count = static_cast<Index>(elements(variable));
    const auto* parts = variable.isComplex != 0 && variable.class_type != MAT_C_SPARSE
                            ? static_cast<const mat_complex_split_t*>(variable.data)
                            : nullptr;
    Channel array{
        .name = name,
        .values = as_doubles(variable, parts != nullptr ? parts->Re : variable.data, count),
        .imaginary = as_doubles(variable, parts != nullptr ? parts->Im : nullptr, count),
        .alias = alias};
    // Simulink saves a signal as 1 x 1 x N, so dimensions of 1 are dropped.
    std::vector<Index> shape(variable.dims, variable.dims + variable.rank);
    std::erase(shape, 1);
    if (array.values.size() == 0 || shape.size() > 2 ||
        (shape.size() == 2 && std::ranges::min(shape) > limits_.columns)) {
      pass_over(name, no_array);
      return;
    }
    variables_.add(std::move(array), remainder_of(variable, count),
                   shape.size() == 2 ? shape[0] : count, element);
  }

  std::vector<std::string> listed_;
  std::unique_ptr<mat_t, decltype(&Mat_Close)> file_;
  ReadLimits limits_;
  double values_ = 0;
  Variables variables_;
};

}  // namespace greyfit::detail::reading
