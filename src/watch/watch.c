#include "heaptally/watch/watch.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "heaptally/base/clock.h"
#include "heaptally/base/text.h"
#include "watch/keys.h"

enum { READ_BYTES = 1 << 16, LAST_OUTPUT_BYTES = 200 };

static const double tick_seconds = 0.5;
static const double idle_seconds = 0.9;
/* With --listen, a shorter pause may be only the interval between two dumps. */
static const double shortest_silence_seconds = 5;
/* A child that is ready reads a line end within this time. */
static const double pickup_seconds = 0.05;

struct session {
	const struct ht_watch *watch;
	struct ht_watch_display *display;
	/** NULL without a log. */
	FILE *log;
	struct ht_signals signals;

	size_t dumps_seen;
	size_t events_seen;
	bool ended;
	bool child_exited;
	bool silent;
	bool told_of_no_dump;
	bool told_why_unreachable;
	uint64_t bytes;
	/** When to see whether the last line end of a greeting was read; else 0. */
	double pickup_at;
	double heard_at;
	double dump_at;
	double drawn_at;
	double reconnect_at;
	/** The end of what was received, to quote when a child fails. */
	char last_output[LAST_OUTPUT_BYTES + 1];
};

static void session_deinit(struct session *session)
{
	if (session->log)
		fclose(session->log);
	// A second Ctrl-C must not cost the report.
	ht_signals_discard(&session->signals);
	ht_signals_deinit(&session->signals);
}

static void keep_last_output(struct session *session, struct ht_span bytes)
{
	size_t added = HT_MIN(bytes.length, (size_t)LAST_OUTPUT_BYTES);
	size_t length = strlen(session->last_output);
	size_t kept = HT_MIN(length, LAST_OUTPUT_BYTES - added);

	memmove(session->last_output, session->last_output + length - kept, kept);
	for (size_t i = bytes.length - added; i < bytes.length; i++)
		session->last_output[kept++] = (char)(bytes.text[i] < ' ' ? ' ' : bytes.text[i]);
	session->last_output[kept] = '\0';
}

/** Acts on what the reader has added to the run since the last call. */
static struct ht_error *follow_run(struct session *session, double now)
{
	const struct ht_watch *watch = session->watch;
	const struct ht_run *run = session->watch->run;

	while (session->events_seen < run->events.count)
		watch->dialogue->set_up &=
			run->events.items[session->events_seen++].kind != HT_EVENT_REBOOT;
	if (run->dumps.count > session->dumps_seen) {
		session->dumps_seen = run->dumps.count;
		session->dump_at = now;
		session->drawn_at = 0;
	}
	session->ended |= run->dumps.count >= watch->most_dumps;
	return session->display->update(session->display);
}

static struct ht_error *take_in(struct session *session, char *received, size_t size, double now)
{
	const struct ht_watch *watch = session->watch;

	if (session->log &&
	    (fwrite(received, size, 1, session->log) != 1 || fflush(session->log) != 0))
		return ht_error_from_errno(errno, "cannot write %s", watch->log_path);
	session->bytes += size;

	// A board that is off or in reset can send NULs without end.
	struct ht_span bytes = { received, ht_text_drop_all_nuls(received, size) };
	if (bytes.length == 0)
		return NULL;
	session->heard_at = now;
	keep_last_output(session, bytes);
	if (session->silent)
		session->display->note(session->display, "the board is printing again");
	session->silent = false;

	ht_dialogue_hear(watch->dialogue, bytes, now);
	HT_TRY(ht_console_feed(watch->console, bytes));
	if (ht_console_at_prompt(watch->console))
		HT_TRY(ht_console_idle(watch->console));
	return follow_run(session, now);
}

static void handle_loss(struct session *session, double now)
{
	const struct ht_link *link = session->watch->link;

	session->reconnect_at = now + tick_seconds;
	session->silent = session->told_why_unreachable = false;
	if (link->kind == HT_LINK_SERIAL) {
		session->display->note(session->display, "%s was unplugged; waiting for it",
				       link->name);
	} else if (link->kind == HT_LINK_TCP) {
		session->display->note(session->display,
				       "%s closed the connection; trying to reconnect", link->name);
	} else {
		session->ended = session->child_exited = true;
	}
}

/** Comes after the reader has finished, since the child's last lines may be a dump. */
static struct ht_error *tell_of_exit(const struct session *session)
{
	const struct ht_link *link = session->watch->link;

	if (link->child_exit.status != 0 && session->watch->run->dumps.count == 0)
		return ht_error_input("%s exited with status %d before any heap dump: %.*s",
				      link->name, link->child_exit.status,
				      HT_SPAN_ARGS(ht_span_trim(ht_span_of(session->last_output))));
	session->display->note(session->display, "%s exited with status %d", link->name,
			       link->child_exit.status);
	return NULL;
}

static struct ht_error *receive(struct session *session)
{
	struct ht_link *link = session->watch->link;
	char bytes[READ_BYTES];
	size_t size = ht_link_read(link, bytes, sizeof(bytes));

	if (size > 0)
		return take_in(session, bytes, size, ht_clock_seconds());
	if (!link->connected)
		handle_loss(session, ht_clock_seconds());
	return NULL;
}

static void reconnect(struct session *session)
{
	const struct ht_watch *watch = session->watch;
	ht_owned(ht_error) *error = ht_link_connect(watch->link, session->signals.descriptor);
	double now = ht_clock_seconds();

	session->reconnect_at = now + tick_seconds;
	if (!error) {
		session->display->note(session->display, "%s is connected again",
				       watch->link->name);
		ht_dialogue_start(watch->dialogue, now);
		session->heard_at = now;
	} else if (watch->link->kind == HT_LINK_SERIAL && access(watch->link->name, F_OK) == 0 &&
		   !session->told_why_unreachable) {
		session->display->note(session->display, "%s", error->message);
		session->told_why_unreachable = true;
	}
}

/**
 * A line end that an emulator has not read would reach its UART as that is set up, and wedge it.
 * So it is taken back, and does not count as tried.
 */
static void check_pickup(struct session *session)
{
	struct ht_dialogue *dialogue = session->watch->dialogue;

	session->pickup_at = 0;
	if (ht_link_take_back(session->watch->link) && dialogue->knocks > 1)
		dialogue->knocks--;
}

static struct ht_error *converse(struct session *session, double now)
{
	const struct ht_link *link = session->watch->link;
	struct ht_dialogue *dialogue = session->watch->dialogue;
	char byte = 0;

	if (session->pickup_at && now >= session->pickup_at)
		check_pickup(session);
	while (ht_dialogue_deadline(dialogue) <= now) {
		if (!ht_dialogue_step(dialogue, now, &byte))
			continue;
		ht_link_write(link, byte);
		bool knocked = dialogue->state == HT_DIALOGUE_GREETING && dialogue->knocks > 0 &&
			       (byte == '\n' || byte == '\r');
		session->pickup_at = knocked ? now + pickup_seconds : 0;
	}
	if (dialogue->state != HT_DIALOGUE_LOCKED_OUT)
		return NULL;
	if (dialogue->user)
		return ht_error_input("%s refused the login as %s", link->name, dialogue->user);
	return ht_error_input("%s asks for a login; give --login NAME, and the password in "
			      "HEAPTALLY_PASSWORD",
			      link->name);
}

static void notice_trouble(struct session *session, double now)
{
	const struct ht_watch *watch = session->watch;
	const struct ht_dialogue *dialogue = watch->dialogue;
	bool listening = dialogue->command_count == dialogue->setup_count;
	bool greeting = dialogue->state == HT_DIALOGUE_GREETING && dialogue->knocks > 0;
	double quiet = now - session->heard_at;

	if (!session->silent &&
	    (listening ? quiet > fmax(2 * dialogue->interval_seconds, shortest_silence_seconds) :
			 dialogue->unanswered || (greeting && quiet > shortest_silence_seconds))) {
		session->silent = true;
		session->display->note(
			session->display, "the board is silent: nothing for %.0f seconds%s", quiet,
			session->bytes ? ". It may hang, or be busy" :
					 ". Is this its console, and is it running?");
	}
	if (dialogue->rounds_answered >= 2 && session->watch->run->dumps.count == 0 &&
	    !session->told_of_no_dump) {
		session->told_of_no_dump = true;
		session->display->note(
			session->display, "the board answers, but with no heap dump. %s%s",
			*dialogue->finder.known ? "" : "It shows no prompt: check --baud. ",
			ht_run_rtos(watch->run)->advice.no_answer);
	}
}

static struct ht_error *draw(struct session *session, double now)
{
	const struct ht_dialogue *dialogue = session->watch->dialogue;
	double wait = ht_dialogue_deadline(dialogue) - now;
	char activity[48] = "listening";

	if (now < session->drawn_at + tick_seconds)
		return NULL;
	session->drawn_at = now;
	if (!session->watch->link->connected)
		strcpy(activity, "disconnected");
	else if (session->silent)
		strcpy(activity, "silent");
	else if (dialogue->state == HT_DIALOGUE_GREETING)
		strcpy(activity, "waiting for a prompt");
	else if (ht_dialogue_is_at_command(dialogue))
		snprintf(activity, sizeof(activity), "> %s", dialogue->commands[dialogue->command]);
	else if (dialogue->state == HT_DIALOGUE_RESTING && isfinite(wait))
		snprintf(activity, sizeof(activity), "next dump in %.0f s", ceil(wait));
	return session->display->draw(session->display, activity);
}

static struct ht_error *wait_for_input(struct session *session, double now)
{
	const struct ht_link *link = session->watch->link;
	struct ht_screen *screen = &session->display->screen;
	double deadline = link->connected ? ht_dialogue_deadline(session->watch->dialogue) :
					    session->reconnect_at;
	struct pollfd events[] = {
		{ link->connected ? link->descriptor : -1, POLLIN, 0 },
		{ session->signals.descriptor, POLLIN, 0 },
		{ screen->has_keyboard ? STDIN_FILENO : -1, POLLIN, 0 },
	};
	if (session->pickup_at && link->connected)
		deadline = fmin(deadline, session->pickup_at);
	double seconds = fmax(fmin(deadline - now, tick_seconds), 0);

	if (poll(events, HT_COUNT_OF(events), (int)ceil(1000 * seconds)) < 0 && errno != EINTR)
		return ht_error_from_errno(errno, "waiting for %s", link->name);
	// Read even if nothing came: a child may be gone while its own children keep the line open.
	if (link->connected)
		HT_TRY(receive(session));
	if (events[1].revents) {
		session->drawn_at = 0;
		session->ended |= ht_watch_take_signals(&session->signals, screen);
	}
	if (events[2].revents && ht_screen_read_key(screen) == 'q')
		session->ended = true;
	return NULL;
}

static struct ht_error *tell_of_timeout(const struct ht_watch *watch)
{
	const struct ht_dialogue *dialogue = watch->dialogue;

	if (dialogue->state == HT_DIALOGUE_AWAITING && dialogue->heard && *dialogue->finder.known)
		return ht_error_input("no heap dump from %s for %g seconds; '%s' had not ended",
				      watch->link->name, watch->timeout_seconds, dialogue->text);
	return ht_error_input("no heap dump from %s for %g seconds", watch->link->name,
			      watch->timeout_seconds);
}

static struct ht_error *follow(struct session *session)
{
	const struct ht_watch *watch = session->watch;

	session->heard_at = session->dump_at = ht_clock_seconds();
	ht_dialogue_start(watch->dialogue, session->heard_at);
	while (!session->ended) {
		double now = ht_clock_seconds();

		if (now - session->dump_at > watch->timeout_seconds)
			return tell_of_timeout(watch);
		if (watch->link->connected) {
			HT_TRY(converse(session, now));
			notice_trouble(session, now);
		} else if (now >= session->reconnect_at) {
			reconnect(session);
		}
		HT_TRY(draw(session, now));
		HT_TRY(wait_for_input(session, now));
		// Only what follows a table shows that it was the last of its dump.
		if (now - session->heard_at >= idle_seconds) {
			HT_TRY(ht_console_idle(watch->console));
			HT_TRY(follow_run(session, now));
		}
	}
	return NULL;
}

struct ht_error *ht_watch_run(const struct ht_watch *watch, struct ht_error **ret_cause)
{
	ht_scoped(session) session = { watch, watch->display };

	HT_TRY(ht_watch_catch_signals(&session.signals));
	// An earlier log is replaced only once there is something to replace it with.
	HT_TRY(ht_link_connect(watch->link, session.signals.descriptor));
	session.log = watch->log_path ? fopen(watch->log_path, "we") : NULL;
	if (watch->log_path && !session.log)
		return ht_error_from_errno(errno, "cannot write %s", watch->log_path);
	ht_screen_enter(&watch->display->screen);

	ht_owned(ht_error) *cause = follow(&session);
	ht_link_deinit(watch->link);
	HT_TRY(ht_console_finish(watch->console));
	HT_TRY(watch->display->update(watch->display));
	if (session.child_exited)
		HT_TRY(tell_of_exit(&session));
	if (watch->run->dumps.count > 0) {
		*ret_cause = ht_take(cause);
		return NULL;
	}
	if (cause)
		return ht_take(cause);
	return ht_error_input("%s gave no heap dump%s", watch->link->name,
			      session.bytes ? "" : ", nor a single byte");
}
