/**
 * @file
 * Scope-bound ownership, and small macros that every module uses.
 */
#ifndef HT_BASE_CLEANUP_H
#define HT_BASE_CLEANUP_H

#include <stdlib.h>

#define HT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define HT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HT_MAX(a, b) ((a) > (b) ? (a) : (b))
/** Three-way comparison for qsort(), free of the overflow that a subtraction has. */
#define HT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define HT_SWAP(a, b)                    \
	do {                             \
		__typeof__(a) held_ = a; \
		(a) = (b);               \
		(b) = held_;             \
	} while (0)
#define HT_PRINTF(format_index, first_index) \
	__attribute__((format(printf, format_index, first_index)))

/** Lets `ht_owned(ht_thing) *thing = NULL;` call ht_thing_destroy() when its scope ends. */
#define HT_DEFINE_OWNED(type)                                                 \
	__attribute__((unused)) static inline void type##_release(            \
		struct type **owner) /* NOLINT(bugprone-macro-parentheses) */ \
	{                                                                     \
		type##_destroy(*owner);                                       \
	}
#define ht_owned(type) __attribute__((cleanup(type##_release))) struct type

/** `ht_scoped(ht_thing) thing = { 0 };` calls ht_thing_deinit() when its scope ends. */
#define ht_scoped(type) __attribute__((cleanup(type##_deinit))) struct type

__attribute__((unused)) static inline void ht_free_indirect(void *owner)
{
	free(*(void **)owner);
}
#define ht_cleanup_free __attribute__((cleanup(ht_free_indirect)))

/** Hands an owned pointer over: yields its value and leaves NULL behind. */
#define ht_take(owner)                              \
	({                                          \
		__typeof__(owner) taken_ = (owner); \
		(owner) = NULL;                     \
		taken_;                             \
	})

#endif
