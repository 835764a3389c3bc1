/// @file
/// What core/types.hpp needs of the compiled form.
#pragma once

#include "greyfit/core/types.hpp"

#ifdef GREYFIT_COMPILED
namespace greyfit::detail {

template <>
GREYFIT_INLINE bool
compile_greyfit_with_the_same_flags<EIGEN_DEFAULT_ALIGN_BYTES, EIGEN_MALLOC_ALREADY_ALIGNED>() {
  return true;
}

}  // namespace greyfit::detail
#endif
