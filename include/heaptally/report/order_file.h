/**
 * @file
 * A heat map's functions, hottest first, in the forms in which linkers take an order.
 */
#ifndef HT_REPORT_ORDER_FILE_H
#define HT_REPORT_ORDER_FILE_H

#include "heaptally/report/format.h"

/** Symbols, for lld's --symbol-ordering-file. */
ht_write_fn ht_write_lld_order;
/** Sections, for gold's --section-ordering-file. */
ht_write_fn ht_write_gold_order;
/** A script for GNU ld's -T, which adds to the default one. */
ht_write_fn ht_write_ld_order;

/** How many functions those files would name. PLT stubs and odd names are left out. */
size_t ht_order_count(const struct ht_result *result);

#endif
