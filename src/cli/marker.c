#include "cli/marker.h"

const struct ht_option ht_option_marker = {
	.name = "marker",
	.type = HT_OPTION_TEXT,
	.value_name = "REGEX",
	.help = "the line that names a test; the first group, if any, is the name",
};

void ht_marker_deinit(struct ht_marker *marker)
{
	if (marker->compiled)
		regfree(&marker->regex);
}

struct ht_error *ht_marker_prepare(const struct ht_args *args, struct ht_marker *marker,
				   struct ht_console_options *reading)
{
	const char *text = ht_args_text(args, &ht_option_marker, NULL);
	char why[128];

	reading->detail |=
		HT_DETAIL_PROFILE | HT_DETAIL_BLOCKS | HT_DETAIL_REPAIRS | HT_DETAIL_MARKERS;
	if (!text)
		return NULL;
	// regcomp() would take this for the letter d, and find no test.
	if (ht_span_find(ht_span_of(text), "\\d"))
		return ht_error_usage(
			"--marker takes a POSIX extended expression: write [0-9] for \\d");

	int status = regcomp(&marker->regex, text, REG_EXTENDED);
	if (status != 0) {
		regerror(status, &marker->regex, why, sizeof(why));
		return ht_error_usage("--marker '%s' is no extended regular expression: %s", text,
				      why);
	}
	marker->compiled = true;
	reading->marker = &marker->regex;
	return NULL;
}
