/**
 * @file
 * The compiler's vector types, for the reader's two inner loops.
 *
 * They use arithmetic only, which compiles well for any vector unit or none. On x86-64 such a loop
 * is built a second time for AVX2, and the loader picks one.
 */
#ifndef HT_CONSOLE_SIMD_H
#define HT_CONSOLE_SIMD_H

// For __GLIBC__ too.
#include <stdint.h>

enum { HT_SIMD_BYTES = 32 };

/** These may lie at any address, so that text can be read through a pointer to them. */
#define HT_SIMD __attribute__((vector_size(HT_SIMD_BYTES), aligned(1), may_alias))
typedef uint8_t ht_simd8 HT_SIMD;
typedef uint16_t ht_simd16 HT_SIMD;
typedef uint32_t ht_simd32 HT_SIMD;
typedef uint64_t ht_simd64 HT_SIMD;

// A sanitizer is not ready when the loader picks, so its builds try the portable code.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
	!defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define HT_WIDE_LOOP __attribute__((target_clones("avx2", "default"), flatten))
#else
#define HT_WIDE_LOOP __attribute__((flatten))
#endif

#endif
