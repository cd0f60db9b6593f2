/* The part of a command's context that talks to the person at the terminal. */
#include <string.h>
#include <sys/ioctl.h>

#include "cli/context.h"
#include "heaptally/base/output.h"
#include "heaptally/base/text.h"

enum { USUAL_WIDTH = 80, NARROWEST = 60, WIDEST = 160 };

static const double progress_delay_seconds = 0.5;
static const double progress_interval_seconds = 0.1;

static bool locale_is_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < HT_COUNT_OF(variables); i++) {
		const char *locale = getenv(variables[i]);
		if (locale && *locale)
			return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	}
	return false;
}

struct ht_style ht_style_for(FILE *stream)
{
	struct ht_style style = { .width = USUAL_WIDTH };
	const char *no_colour = getenv("NO_COLOR");
	struct winsize window;

	if (!ht_is_capable_terminal(stream))
		return style;
	style.colour = !no_colour || !*no_colour;
	style.unicode = locale_is_utf8();
	if (ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 && window.ws_col)
		style.width = HT_MIN(HT_MAX(window.ws_col, NARROWEST), WIDEST);
	return style;
}

static void clear_progress(struct ht_context *context)
{
	if (context->progress_shown)
		fputs("\r\033[K", stderr);
	context->progress_shown = false;
}

void ht_context_progress(struct ht_context *context, const char *doing, const char *what,
			 double fraction)
{
	double now = ht_clock_seconds();

	if (now - context->started_seconds < progress_delay_seconds ||
	    now - context->progress_seconds < progress_interval_seconds)
		return;
	context->progress_seconds = now;
	if (!ht_is_capable_terminal(stderr))
		return;

	char name[40];
	snprintf(name, sizeof(name), "%s", ht_path_tail(what, 1));
	clear_progress(context);
	fprintf(stderr, "%s ", doing);
	ht_text_write(stderr, name);
	if (fraction >= 0)
		fprintf(stderr, ": %.0f%%", 100 * HT_MIN(fraction, 1));
	context->progress_shown = true;
}

void ht_context_say(struct ht_context *context, const char *label, const char *message)
{
	const char *colour = strcmp(label, "error") == 0 ? "\033[1;31m" : "\033[1;33m";
	bool coloured = ht_style_for(stderr).colour;

	clear_progress(context);
	fprintf(stderr, "heaptally: %s%s:%s ", coloured ? colour : "", label,
		coloured ? "\033[0m" : "");
	ht_text_write(stderr, message);
	fputc('\n', stderr);
}

void ht_context_print_warnings(struct ht_context *context)
{
	clear_progress(context);
	while (context->warnings_printed < context->warnings.count) {
		const struct ht_warning *warning =
			&context->warnings.items[context->warnings_printed++];
		ht_scoped(ht_buffer) line = { 0 };

		ht_buffer_printf(&line, "%s [%s]", warning->message, warning->code);
		ht_context_say(context, "warning",
			       line.failed ? warning->message : ht_buffer_text(&line));
	}
}
