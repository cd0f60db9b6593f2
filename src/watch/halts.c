/* The loop of `watch` for a target that is halted and read, in place of a console. */
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "heaptally/base/clock.h"
#include "watch/keys.h"

static const double tick_seconds = 0.5;

/** Sets @p ended if the user ends the watch before @p deadline. */
static struct ht_error *rest(struct ht_watch_display *display, struct ht_signals *signals,
			     double deadline, bool *ended)
{
	do {
		double seconds = fmax(deadline - ht_clock_seconds(), 0);
		struct pollfd events[] = {
			{ signals->descriptor, POLLIN },
			{ display->screen.has_keyboard ? STDIN_FILENO : -1, POLLIN },
		};
		char activity[48];

		snprintf(activity, sizeof(activity), "next halt in %.0f s", ceil(seconds));
		HT_TRY(display->draw(display, activity));
		poll(events, HT_COUNT_OF(events), (int)ceil(1000 * fmin(seconds, tick_seconds)));
		*ended = ht_watch_take_signals(signals, &display->screen) ||
			 (events[1].revents && ht_screen_read_key(&display->screen) == 'q');
	} while (!*ended && ht_clock_seconds() < deadline);
	return NULL;
}

static struct ht_error *follow(const struct ht_halt_watch *watch, struct ht_signals *signals)
{
	struct ht_watch_display *display = watch->display;
	double started = ht_clock_seconds();
	double dump_at = started;
	bool failing = false;

	for (bool ended = false; !ended;) {
		double now = ht_clock_seconds();
		ht_owned(ht_error) *error = watch->take_dump(watch->context, now - started);

		if (ht_watch_take_signals(signals, &display->screen))
			break;
		if (error && (watch->run->dumps.count == 0 || error->kind == HT_ERROR_USAGE ||
			      now - dump_at > watch->timeout_seconds))
			return ht_take(error);
		if (error && !failing)
			display->note(display, "%s; trying again", error->message);
		failing = error != NULL;
		dump_at = failing ? dump_at : now;
		HT_TRY(display->update(display));
		if (watch->run->dumps.count >= watch->most_dumps)
			break;
		HT_TRY(rest(display, signals,
			    now + fmax(watch->interval_seconds, failing ? tick_seconds : 0),
			    &ended));
	}
	return NULL;
}

struct ht_error *ht_watch_halts(const struct ht_halt_watch *watch, struct ht_error **ret_cause)
{
	ht_scoped(ht_signals) signals = { 0 };

	HT_TRY(ht_watch_catch_signals(&signals));
	ht_screen_enter(&watch->display->screen);
	struct ht_error *cause = follow(watch, &signals);
	// A second Ctrl-C must not cost the report.
	ht_signals_discard(&signals);
	if (watch->run->dumps.count == 0)
		return cause ? cause : ht_error_input("the watch ended before its first dump");
	*ret_cause = cause;
	return NULL;
}
