/// @file
/// Runs typed work on an executor, by packing each result into bytes. The bytes
/// pass between copies of one program and are never stored.
#pragma once

#include <concepts>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/core/executor.hpp"

namespace greyfit::detail {

template <typename T, typename Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

// A struct can be packed once it has an overload of fields(), here or in its own namespace.
auto fields(MaybeConst<Warning> auto& item) { return std::tie(item.code, item.message); }

auto fields(MaybeConst<ParameterEstimate> auto& item) {
  auto& [name, unit, value, sd, fixed, at_bound] = item;
  return std::tie(name, unit, value, sd, fixed, at_bound);
}

auto fields(MaybeConst<Estimate> auto& item) {
  auto& [method, status, parameters, covariance, warnings, rmse, noise_sd, noise_known,
         log_likelihood, observations, degrees_of_freedom, iterations, validation, verdict, reason,
         advice, noise_factors] = item;
  return std::tie(method, status, parameters, covariance, warnings, rmse, noise_sd, noise_known,
                  log_likelihood, observations, degrees_of_freedom, iterations, validation, verdict,
                  reason, advice, noise_factors);
}

template <typename T>
concept EigenStorage = std::derived_from<T, Eigen::PlainObjectBase<T>>;

template <typename T>
concept Sequence = !EigenStorage<T> && requires(T& items) { items.resize(0); };

template <std::copyable T>
void pack(std::string& bytes, const T& item) {
  if constexpr (EigenStorage<T>) {
    pack(bytes, item.rows());
    pack(bytes, item.cols());
    if (item.size() > 0) {
      bytes.append(reinterpret_cast<const char*>(item.data()), item.size() * sizeof(*item.data()));
    }
  } else if constexpr (Sequence<T>) {
    pack(bytes, item.size());
    for (const auto& element : item) {
      pack(bytes, element);
    }
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&item), sizeof(T));
  } else {
    std::apply([&](const auto&... field) { (pack(bytes, field), ...); }, fields(item));
  }
}

inline void take_bytes(std::string_view& bytes, void* target, std::size_t count) {
  require(count <= bytes.size(), "the executor returned a result that was cut short");
  if (count > 0) {
    std::memcpy(target, bytes.data(), count);
  }
  bytes.remove_prefix(count);
}

template <std::copyable T>
void unpack(std::string_view& bytes, T& item) {
  if constexpr (EigenStorage<T>) {
    Index rows = 0;
    Index cols = 0;
    unpack(bytes, rows);
    unpack(bytes, cols);
    item.resize(rows, cols);
    take_bytes(bytes, item.data(), item.size() * sizeof(*item.data()));
  } else if constexpr (Sequence<T>) {
    std::size_t size = 0;
    unpack(bytes, size);
    item.resize(size);
    for (auto& element : item) {
      unpack(bytes, element);
    }
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    take_bytes(bytes, &item, sizeof(T));
  } else {
    std::apply([&](auto&... field) { (unpack(bytes, field), ...); }, fields(item));
  }
}

/// Returns work(0), ..., work(count - 1). Work must have no effect but its
/// result, because another process may be the one that does it.
template <std::invocable<Index> Work>
[[nodiscard]] auto run_batch(const AnyExecutor& executor, Index count, const Work& work) {
  std::vector<std::invoke_result_t<Work, Index>> results(count);
  if (executor.serial()) {
    for (Index i = 0; i < count; ++i) {
      results[i] = work(i);
    }
    return results;
  }
  std::vector<std::string> packed = executor.map(count, [&](Index i) {
    std::string bytes;
    pack(bytes, work(i));
    return bytes;
  });
  for (Index i = 0; i < count; ++i) {
    const std::string owned = std::move(packed[i]);
    std::string_view bytes = owned;
    unpack(bytes, results[i]);
  }
  return results;
}

}  // namespace greyfit::detail
