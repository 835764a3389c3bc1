/// @file
/// Loops on the widest SIMD registers of the processor, which are found at run time.
///
///     on_widest([&]<typename Values>() {
///       for (Index i = 0; i < count; i += Values::size) {
///         (2 * Values::load(x + i)).store(x + i);
///       }
///     });
///
/// The work is compiled once for each instruction set, with all that it calls inlined.
#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "greyfit/core/types.hpp"

// MinGW cannot align its stack for the wider registers.
#if defined(__GNUC__) && defined(__x86_64__) && !defined(_WIN32)
#define GREYFIT_CHOOSES_INSTRUCTIONS
#endif

namespace greyfit::detail {

/// `portable` is what the build targets, such as SSE2 or NEON.
enum class InstructionSet : std::uint8_t { portable, avx2, avx512 };

[[nodiscard]] inline InstructionSet widest_instruction_set() {
#ifdef GREYFIT_CHOOSES_INSTRUCTIONS
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
    return InstructionSet::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return InstructionSet::avx2;
  }
#endif
  return InstructionSet::portable;
}

/// The doubles in the widest register, and in a cache line.
inline constexpr Index line_of_doubles = 8;

/// So many or a few more, to fill whole lines.
[[nodiscard]] constexpr Index in_whole_lines(Index count) {
  return (count + line_of_doubles - 1) / line_of_doubles * line_of_doubles;
}

/// Numbers that begin on a cache line.
using AlignedDoubles = std::vector<double, boost::alignment::aligned_allocator<double, 64>>;

template <int Width>
struct NativeTypes {
  using Vector = double;
  using Bits = std::uint64_t;
};

#ifdef __GNUC__
template <int Width>
  requires(Width > 1)
struct NativeTypes<Width> {
  // NOLINTBEGIN(modernize-use-using): an alias would lose the attribute.
  typedef double Vector __attribute__((vector_size(8 * Width)));
  typedef std::uint64_t Bits __attribute__((vector_size(8 * Width)));
  // NOLINTEND(modernize-use-using)
};
#endif

/// One register of doubles.
template <int Width>
class Wide {
  using Vector = typename NativeTypes<Width>::Vector;
  using Bits = typename NativeTypes<Width>::Bits;

 public:
  static constexpr Index size = sizeof(Vector) / sizeof(double);  // NOLINT(bugprone-sizeof-*)

  [[gnu::always_inline]] Wide() : all_{} {}

  // By its bits, since g++ 12 makes slow shuffles of doubles that are neighbours in memory.
  [[gnu::always_inline]] Wide(double value)
      : all_(__builtin_bit_cast(Vector, __builtin_bit_cast(std::uint64_t, value) | Bits{})) {}

  // With these it is passed in memory, so functions for different instruction sets agree on how.
  // NOLINTBEGIN(modernize-use-equals-default,bugprone-unhandled-self-assignment)
  [[gnu::always_inline]] Wide(const Wide& x) : all_(x.all_) {}
  [[gnu::always_inline]] Wide& operator=(const Wide& x) {
    all_ = x.all_;
    return *this;
  }
  // NOLINTEND(modernize-use-equals-default,bugprone-unhandled-self-assignment)

  [[nodiscard, gnu::always_inline]] static Wide load(const double* values) {
    Vector all;
    std::memcpy(&all, values, sizeof(all));
    return of(all);
  }

  [[gnu::always_inline]] void store(double* values) const {
    const Vector all = all_;
    std::memcpy(values, &all, sizeof(all));
  }

  [[nodiscard, gnu::always_inline]] double sum() const {
    Eigen::Array<double, size, 1> values;
    store(values.data());
    return values.sum();
  }

  // clang-format off
  [[gnu::always_inline]] friend Wide operator+(const Wide& x, const Wide& y) { return of(x.all_ + y.all_); }
  [[gnu::always_inline]] friend Wide operator-(const Wide& x, const Wide& y) { return of(x.all_ - y.all_); }
  [[gnu::always_inline]] friend Wide operator*(const Wide& x, const Wide& y) { return of(x.all_ * y.all_); }
  [[gnu::always_inline]] friend Wide operator/(const Wide& x, const Wide& y) { return of(x.all_ / y.all_); }
  [[gnu::always_inline]] friend Wide operator-(const Wide& x) { return of(-x.all_); }
  // clang-format on

  /// x y + z, in one instruction where there is one.
  [[gnu::always_inline]] friend Wide fused(const Wide& x, const Wide& y, const Wide& z) {
    return of(x.all_ * y.all_ + z.all_);
  }

  [[gnu::always_inline]] friend Wide if_less(const Wide& x, const Wide& y, const Wide& yes,
                                             const Wide& no) {
    return of(x.all_ < y.all_ ? yes.all_ : no.all_);
  }

  [[gnu::always_inline]] friend Wide if_zero(const Wide& x, const Wide& yes, const Wide& no) {
    return of(x.all_ == Vector{} ? yes.all_ : no.all_);
  }

  [[gnu::always_inline]] friend Wide copysign(const Wide& size_of, const Wide& sign_of) {
    constexpr std::uint64_t sign = std::uint64_t{1} << 63;
    const Bits bits = (__builtin_bit_cast(Bits, size_of.all_) & ~sign) |
                      (__builtin_bit_cast(Bits, sign_of.all_) & sign);
    return of(__builtin_bit_cast(Vector, bits));
  }

  /// For a whole number from -1023, which gives 0, to 1024, which gives infinity.
  [[gnu::always_inline]] friend Wide power_of_two(const Wide& x) {
    const Bits bits = __builtin_bit_cast(Bits, x.all_ + (0x1p52 + 1023)) << 52;
    return of(__builtin_bit_cast(Vector, bits));
  }

  [[gnu::always_inline]] friend Wide sqrt(const Wide& x) {
    Eigen::Array<double, size, 1> values;
    x.store(values.data());
    values = values.sqrt();
    return load(values.data());
  }

  /// Of `size` registers. It swaps ever larger squares across the diagonal.
  template <Index Side = 1>
  [[gnu::always_inline]] static void transpose(Wide* rows) {
    if constexpr (Side < size) {
#pragma GCC unroll 8
      for (Index k = 0; k < size; ++k) {
        if ((k & Side) == 0) {
          swap_squares<Side>(rows[k], rows[k + Side], std::make_integer_sequence<Index, size>{});
        }
      }
      transpose<2 * Side>(rows);
    }
  }

 private:
  template <Index Side, Index... K>
  [[gnu::always_inline]] static void swap_squares(Wide& upper, Wide& lower,
                                                  std::integer_sequence<Index, K...> /*lanes*/) {
    const Vector x = upper.all_;
    const Vector y = lower.all_;
#if defined(__GNUC__) && !defined(__clang__)  // With AVX-512, g++ would move each number singly.
    upper.all_ = __builtin_shuffle(x, y, Bits{((K & Side) == 0 ? K : size + (K ^ Side))...});
    lower.all_ = __builtin_shuffle(x, y, Bits{((K & Side) == 0 ? K ^ Side : size + K)...});
#else
    upper.all_ = Vector{((K & Side) == 0 ? x[K] : y[K ^ Side])...};
    lower.all_ = Vector{((K & Side) == 0 ? x[K ^ Side] : y[K])...};
#endif
  }

  [[nodiscard, gnu::always_inline]] static Wide of(const Vector& all) {
    Wide result;
    result.all_ = all;
    return result;
  }

  Vector all_;
};

template <typename Values>
concept WideValues = requires(const double* values) {
  { Values::load(values) } -> std::same_as<Values>;
};

template <typename Work>
concept WideWork = requires(const Work& work) { work.template operator()<Wide<2>>(); };

#ifdef GREYFIT_CHOOSES_INSTRUCTIONS
[[gnu::target("avx512f,avx512dq,avx2,fma"), gnu::flatten]] void on_avx512(
    const WideWork auto& work) {
  work.template operator()<Wide<8>>();
}

[[gnu::target("avx2,fma"), gnu::flatten]] void on_avx2(const WideWork auto& work) {
  work.template operator()<Wide<4>>();
}
#endif

[[gnu::flatten]] void on_portable(const WideWork auto& work) {
  work.template operator()<Wide<2>>();
}

/// Calls `work.operator()<Values>()`, where `Values` is the Wide of an instruction set.
void on_widest(const WideWork auto& work,
               [[maybe_unused]] InstructionSet set = widest_instruction_set()) {
#ifdef GREYFIT_CHOOSES_INSTRUCTIONS
  if (set != InstructionSet::portable) {
    set == InstructionSet::avx512 ? on_avx512(work) : on_avx2(work);
    return;
  }
#endif
  on_portable(work);
}

/// Calls `visit.operator()<Some>(i)` for so many entries: in registers, and what is left singly.
template <WideValues Values>
[[gnu::always_inline]] inline void each_of(Index count, const auto& visit) {
  Index i = 0;
  for (; i + Values::size <= count; i += Values::size) {
    visit.template operator()<Values>(i);
  }
  for (; i < count; ++i) {
    visit.template operator()<Wide<1>>(i);
  }
}

/// The sum of `term.operator()<Some>(i)` over so many entries.
template <WideValues Values>
[[nodiscard, gnu::always_inline]] inline double sum_of(Index count, const auto& term) {
  constexpr Index size = Values::size;
  Values sums[]{{}, {}, {}, {}};
  Index i = 0;
  for (; i + 4 * size <= count; i += 4 * size) {
#pragma GCC unroll 4
    for (Index k = 0; k < 4; ++k) {
      sums[k] = sums[k] + term.template operator()<Values>(i + k * size);
    }
  }
  double sum = i > 0 ? ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum() : 0;
  for (; i < count; ++i) {
    sum += term.template operator()<Wide<1>>(i).sum();
  }
  return sum;
}

template <WideValues Values>
[[nodiscard, gnu::always_inline]] inline double dot(const double* x, const double* y, Index count) {
  return sum_of<Values>(
      count, [=]<WideValues Some>(Index i) { return Some::load(x + i) * Some::load(y + i); });
}

}  // namespace greyfit::detail
