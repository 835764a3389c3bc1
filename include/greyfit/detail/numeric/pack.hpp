/// @file
/// The SIMD registers of doubles that the build targets.
#pragma once

namespace greyfit::detail {

#if defined(__GNUC__) && defined(__AVX__)
using Pack = double __attribute__((vector_size(32)));
#elif defined(__GNUC__)
using Pack = double __attribute__((vector_size(16)));
#else
using Pack = double;
#endif

/// For work that has eight lanes or more.
#if defined(__GNUC__) && defined(__AVX512F__)
using WidePack = double __attribute__((vector_size(64)));
#else
using WidePack = Pack;
#endif

inline constexpr int pack_size = sizeof(Pack) / sizeof(double);

}  // namespace greyfit::detail
