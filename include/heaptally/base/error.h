/**
 * @file
 * The one error convention: a function that can fail returns an error, or NULL on success.
 *
 * Ownership: whoever receives an error passes it on or destroys it.
 */
#ifndef HT_BASE_ERROR_H
#define HT_BASE_ERROR_H

#include "heaptally/base/cleanup.h"

enum ht_error_kind {
	/** The command line, or a budget, rule or target file, is at fault. */
	HT_ERROR_USAGE,
	/** An input, a tool, the output or the machine is at fault. */
	HT_ERROR_INPUT,
};

struct ht_error {
	enum ht_error_kind kind;
	/** The errno behind the failure, or 0. */
	int errnum;
	/** One line that names the file and the cause. */
	const char *message;
};

/** The error for a failed allocation; it needs no memory itself. Never modified. */
extern struct ht_error ht_out_of_memory;

#define HT_NEW_ERROR __attribute__((warn_unused_result, returns_nonnull))

/** With an @p errnum other than 0 it reads "MESSAGE: description of errnum". */
HT_NEW_ERROR struct ht_error *ht_error_create(enum ht_error_kind kind, int errnum,
					      const char *format, ...) HT_PRINTF(3, 4);
#define ht_error_usage(...) ht_error_create(HT_ERROR_USAGE, 0, __VA_ARGS__)
#define ht_error_input(...) ht_error_create(HT_ERROR_INPUT, 0, __VA_ARGS__)
#define ht_error_from_errno(errnum, ...) ht_error_create(HT_ERROR_INPUT, errnum, __VA_ARGS__)
/** Consumes @p cause and gives an error of its kind that reads "MESSAGE: cause". */
HT_NEW_ERROR struct ht_error *ht_error_wrap(struct ht_error *cause, const char *format, ...)
	HT_PRINTF(2, 3);
void ht_error_destroy(struct ht_error *error);
HT_DEFINE_OWNED(ht_error)

#ifdef __clang_analyzer__
/* The static analyzer ignores returns_nonnull, and would follow an error on as a success. */
__attribute__((unused)) static inline struct ht_error *ht_error_certain(struct ht_error *error)
{
	if (!error)
		abort();
	return error;
}
#define ht_error_create(...) ht_error_certain(ht_error_create(__VA_ARGS__))
#define ht_error_wrap(...) ht_error_certain(ht_error_wrap(__VA_ARGS__))
#endif

/** Returns from the calling function if @p call fails. */
#define HT_TRY(call)                                \
	do {                                        \
		struct ht_error *failure_ = (call); \
		if (failure_)                       \
			return failure_;            \
	} while (0)

#endif
