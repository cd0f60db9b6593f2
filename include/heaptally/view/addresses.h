/**
 * @file
 * The report of `symbolize`: each address with its frames.
 */
#ifndef HT_VIEW_ADDRESSES_H
#define HT_VIEW_ADDRESSES_H

#include "heaptally/model/result.h"

/** Adds the addresses to @p stacks, which the result borrows, and has them named. A @p flat report
 * has a row for each frame, as a spreadsheet needs. */
struct ht_error *ht_addresses_report(struct ht_stacks *stacks, enum ht_address_kind kind,
				     const uint64_t *addresses, size_t count, bool flat,
				     struct ht_result **ret);

#endif
