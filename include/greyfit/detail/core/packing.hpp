/// @file
/// Results as bytes, which pass between copies of one program and are never stored.
#pragma once

#include <concepts>
#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "greyfit/core/posterior.hpp"

namespace greyfit::detail {

template <typename T, typename Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

// A struct can be packed once it has a member fields(), or an overload like these.
auto fields(MaybeConst<Suggestion> auto& item) {
  auto& [state, term, value, sd] = item;
  return std::tie(state, term, value, sd);
}

auto fields(MaybeConst<Warning> auto& item) { return std::tie(item.code, item.message); }

auto fields(MaybeConst<ParameterEstimate> auto& item) {
  auto& [name, unit, value, sd, fixed, at_bound, per_experiment, vague] = item;
  return std::tie(name, unit, value, sd, fixed, at_bound, per_experiment, vague);
}

auto fields(MaybeConst<Score> auto& item) {
  auto& [rmse, fit_percent, samples, outputs, horizon] = item;
  return std::tie(rmse, fit_percent, samples, outputs, horizon);
}

auto fields(MaybeConst<Estimate> auto& item) {
  auto& [method, status, parameters, covariance, warnings, rmse, noise_sd, noise_known,
         log_likelihood, observations, degrees_of_freedom, iterations, validation, verdict, reason,
         advice, noise_factors, horizon, repairs, suggestions, other_solutions] = item;
  return std::tie(method, status, parameters, covariance, warnings, rmse, noise_sd, noise_known,
                  log_likelihood, observations, degrees_of_freedom, iterations, validation, verdict,
                  reason, advice, noise_factors, horizon, repairs, suggestions, other_solutions);
}

auto fields(MaybeConst<Posterior> auto& item) {
  using Base = std::conditional_t<std::is_const_v<std::remove_reference_t<decltype(item)>>,
                                  const Estimate, Estimate>;
  return std::tie(static_cast<Base&>(item), item.draws, item.chains, item.r_hat, item.bulk_ess,
                  item.tail_ess, item.acceptance_rate);
}

template <typename T>
decltype(auto) fields_of(T& item) {
  if constexpr (requires { std::tuple_size<T>::value; }) {
    return (item);
  } else if constexpr (requires { item.fields(); }) {
    return item.fields();
  } else {
    return fields(item);
  }
}

template <typename T>
concept EigenStorage = std::derived_from<T, Eigen::PlainObjectBase<T>>;

template <typename T>
concept Sequence = !EigenStorage<T> && requires(T& items) { items.resize(0); };

template <typename Reference>
void pack(std::string& bytes, Reference&& item) {
  using T = std::remove_cvref_t<Reference>;
  if constexpr (EigenStorage<T>) {
    pack(bytes, item.rows());
    pack(bytes, item.cols());
    if (item.size() > 0) {
      bytes.append(reinterpret_cast<const char*>(item.data()), item.size() * sizeof(*item.data()));
    }
  } else if constexpr (Sequence<T>) {
    pack(bytes, item.size());
    for (auto& element : item) {
      pack(bytes, element);
    }
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&item), sizeof(T));
  } else {
    std::apply([&](auto&... field) { (pack(bytes, field), ...); }, fields_of(item));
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
    std::apply([&](auto&... field) { (unpack(bytes, field), ...); }, fields_of(item));
  }
}

template <std::copyable T>
[[nodiscard]] T unpacked(std::string owned) {
  std::string_view bytes = owned;
  T item{};
  unpack(bytes, item);
  return item;
}

}  // namespace greyfit::detail
