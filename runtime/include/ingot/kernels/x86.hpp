// The intrinsics of x86 that the kernels use.
#pragma once

// GCC's <immintrin.h> defines all of AVX-512 whatever -march says, which takes a sixth of a small graph's
// build. Its parts open only under its own guard, so they are taken singly from the versions that were tried.
#if !defined(__AVX512F__) && !defined(__clang__) && __GNUC__ <= 15 && !defined(_IMMINTRIN_H_INCLUDED)
#include <smmintrin.h>
#define _IMMINTRIN_H_INCLUDED
#include <avxintrin.h>
// These need the one above.
#include <avx2intrin.h>
#include <f16cintrin.h>
#include <fmaintrin.h>
#undef _IMMINTRIN_H_INCLUDED  // so that the program can still include the rest
#else
// GCC 12 warns about the deliberately undefined operands inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif
