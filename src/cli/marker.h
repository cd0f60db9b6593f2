/**
 * @file
 * The options that pick out lines of the application's own: --marker and --figure.
 */
#ifndef HT_CLI_MARKER_H
#define HT_CLI_MARKER_H

#include "cli/options.h"
#include "heaptally/console/console.h"

extern const struct ht_option ht_option_marker;
extern const struct ht_option ht_option_figure;

/** Zeroed when empty. */
struct ht_marker {
	bool compiled;
	regex_t regex;
};

void ht_marker_deinit(struct ht_marker *marker);
/** Asks @p reading for all that the tests need. It then borrows @p marker. */
struct ht_error *ht_marker_prepare(const struct ht_args *args, struct ht_marker *marker,
				   struct ht_console_options *reading);
/** @p reading then borrows @p figure. */
struct ht_error *ht_figure_prepare(const struct ht_args *args, struct ht_marker *figure,
				   struct ht_console_options *reading);

#endif
