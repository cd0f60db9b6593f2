#include "cli/marker.h"

const struct ht_option ht_option_marker = {
	.name = "marker",
	.type = HT_OPTION_TEXT,
	.value_name = "REGEX",
	.help = "the line that names a test; the first group, if any, is the name",
};

const struct ht_option ht_option_figure = {
	.name = "figure",
	.type = HT_OPTION_TEXT,
	.value_name = "REGEX",
	.help = "the application's own line with the free bytes, for a log with no dump",
};

void ht_marker_deinit(struct ht_marker *marker)
{
	if (marker->compiled)
		regfree(&marker->regex);
}

static struct ht_error *compile(const struct ht_args *args, const struct ht_option *option,
				struct ht_marker *marker, const regex_t **ret)
{
	const char *text = ht_args_text(args, option, NULL);
	char why[128];

	if (!text)
		return NULL;
	// regcomp() would take this for the letter d, and find no line.
	if (ht_span_find(ht_span_of(text), "\\d"))
		return ht_error_usage("--%s takes a POSIX extended expression: write [0-9] for \\d",
				      option->name);

	int status = regcomp(&marker->regex, text, REG_EXTENDED);
	if (status != 0) {
		regerror(status, &marker->regex, why, sizeof(why));
		return ht_error_usage("--%s '%s' is no extended regular expression: %s",
				      option->name, text, why);
	}
	marker->compiled = true;
	*ret = &marker->regex;
	return NULL;
}

struct ht_error *ht_marker_prepare(const struct ht_args *args, struct ht_marker *marker,
				   struct ht_console_options *reading)
{
	reading->detail |=
		HT_DETAIL_PROFILE | HT_DETAIL_BLOCKS | HT_DETAIL_REPAIRS | HT_DETAIL_MARKERS;
	return compile(args, &ht_option_marker, marker, &reading->marker);
}

struct ht_error *ht_figure_prepare(const struct ht_args *args, struct ht_marker *figure,
				   struct ht_console_options *reading)
{
	return compile(args, &ht_option_figure, figure, &reading->figure);
}
