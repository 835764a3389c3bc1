/// @file
/// Keeps subnormal numbers out of a simulation.
///
/// The derivatives by the initial state of a damped system fade into them, and rounding then keeps
/// them from reaching 0. Intel's processors take some hundred cycles for each operation on one.
#pragma once

#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace greyfit::detail {

/// While it lives, results below 2e-308 are 0 on this thread, if the processor is an x86.
class FlushToZero {
 public:
  FlushToZero(const FlushToZero&) = delete;
  FlushToZero& operator=(const FlushToZero&) = delete;

#if defined(__SSE2__) || defined(_M_X64)
  FlushToZero() { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }
  ~FlushToZero() { _MM_SET_FLUSH_ZERO_MODE(before_); }

 private:
  unsigned before_ = _MM_GET_FLUSH_ZERO_MODE();
#else
  FlushToZero() = default;
  ~FlushToZero() = default;
#endif
};

}  // namespace greyfit::detail
