/// @file
/// Takes the numbers out of a MATLAB file, through matio.
#pragma once

#include <matio.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <boost/nowide/utf/convert.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <istream>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "greyfit/detail/io/variables.hpp"

namespace greyfit::detail::reading {

/// Walks a file's variables and keeps the numbers.
class MatWalker {
 public:
  MatWalker(const std::filesystem::path& path, const ReadLimits& limits)
      : file_(Mat_Open(path.string().c_str(), MAT_ACC_RDONLY), Mat_Close), limits_(limits) {
    variables_.file = clean(path.string());
    require<FileError>(file_ != nullptr, variables_.file,
                       " is damaged, or in a MAT format that this build of matio does not read; "
                       "save it again with -v7");
  }

  [[nodiscard]] Variables read() && {
    // Sizes come first, so that nothing is allocated on a header's word alone.
    std::size_t count = 0;
    for (; const Variable variable{Mat_VarReadNextInfo(file_.get()), Mat_VarFree}; ++count) {
      check_size(*variable, 0);
    }
    Mat_Rewind(file_.get());
    for (; count > 0; --count) {
      const Variable variable{Mat_VarReadNext(file_.get()), Mat_VarFree};
      require<FileError>(variable != nullptr, variables_.file, " is damaged or was cut short");
      if (variable->name != nullptr && variable->name[0] != '\0') {
        visit(*variable, clean(variable->name), "", "");
      }
    }
    return std::move(variables_);
  }

 private:
  using Variable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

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

  /// The text of the field `label`, which Simulink saves beside a signal's `values`.
  static std::string label_among(std::span<matvar_t* const> fields) {
    for (const matvar_t* field : fields) {
      if (field == nullptr || field->class_type != MAT_C_CHAR || field->data == nullptr ||
          field->name == nullptr || std::string_view(field->name) != "label") {
        continue;
      }
      if (field->data_size == 2) {
        const auto* units = static_cast<const mat_uint16_t*>(field->data);
        return clean(boost::nowide::utf::convert_string<char>(units, units + field->nbytes / 2));
      }
      return clean({static_cast<const char*>(field->data), field->nbytes});
    }
    return "";
  }

  /// `element` holds the indices of the cells and struct arrays on the way here.
  void visit(const matvar_t& variable, const std::string& name, const std::string& element,
             const std::string& alias) {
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
      const auto siblings = all.subspan(at - at % fields);
      const std::string field = all[at]->name == nullptr ? "" : clean(all[at]->name);
      const std::string step = variable.class_type == MAT_C_CELL
                                   ? concat("{", index, "}")
                                   : concat(count > 1 ? concat("(", index, ")") : "", ".", field);
      visit(
          *all[at], name + step, count > 1 ? concat(element, " ", index) : element,
          field == "values" ? label_among(siblings.first(std::min(fields, siblings.size()))) : "");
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
      variables_.warnings.push_back(
          {"skipped_variable", concat(variables_.file, ": '", name,
                                      "' is not a plain vector or "
                                      "matrix, and was passed over; save its numbers as one")});
      return;
    }
    variables_.add(std::move(array), remainder_of(variable, count),
                   shape.size() == 2 ? shape[0] : count, element);
  }

  std::unique_ptr<mat_t, decltype(&Mat_Close)> file_;
  ReadLimits limits_;
  double values_ = 0;
  Variables variables_;
};

/// Whether the next `count` bytes are a zlib stream with the right checksum.
[[nodiscard]] inline bool inflates(std::istream& file, std::int64_t count) {
  constexpr uInt block = 1U << 16U;
  std::vector<char> in(block);
  std::vector<Bytef> out(block);
  z_stream stream{};
  int status = inflateInit(&stream);
  while (status == Z_OK) {
    if (stream.avail_in == 0) {
      file.read(in.data(), std::min<std::int64_t>(count, block));
      count -= file.gcount();
      stream.next_in = reinterpret_cast<Bytef*>(in.data());
      stream.avail_in = static_cast<uInt>(file.gcount());
    }
    stream.next_out = out.data();
    stream.avail_out = block;
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END;
}

/// matio reads on past the end of a version 5 file, and past damage to a compressed variable. But
/// each variable starts with its type and length, and a compressed one ends with a checksum.
inline void require_whole_mat(const std::filesystem::path& path) {
  constexpr std::uint64_t compressed = 15;
  std::ifstream file(path, std::ios::binary);
  std::string header(128, '\0');
  file.read(header.data(), std::ssize(header));
  if (!header.starts_with("MATLAB 5")) {
    return;
  }
  const bool big_endian = header[126] == 'M';
  const auto size = static_cast<std::int64_t>(file.seekg(0, std::ios::end).tellg());
  std::int64_t next = std::ssize(header);
  for (std::array<char, 8> tag{}; next < size && file.seekg(next).read(tag.data(), 8);) {
    const auto length = static_cast<std::int64_t>(decode_unsigned({&tag[4], 4}, big_endian));
    if (decode_unsigned({tag.data(), 4}, big_endian) == compressed && !inflates(file, length)) {
      break;
    }
    next += 8 + length;
  }
  require<FileError>(next == size, clean(path.string()), " is damaged or was cut short");
}

}  // namespace greyfit::detail::reading
