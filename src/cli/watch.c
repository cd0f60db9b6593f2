#include "cli/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16, LAST_WORDS_BYTES = 200 };

static const double tick_seconds = 0.5;
static const double idle_seconds = 0.9;
/* A listener cannot tell silence from a long interval any sooner. */
static const double shortest_silence_seconds = 5;

struct session {
	const struct ht_watch *watch;
	const struct ht_run *run;
	/** -1 without a log. */
	int log;
	/** Signals are blocked, and read from here. */
	int signals;
	sigset_t found_mask;

	bool ended;
	bool child_exited;
	bool silent;
	bool told_of_no_dump;
	bool told_why_unreachable;
	uint64_t bytes;
	size_t rounds_answered;
	double heard_at;
	double dump_at;
	double drawn_at;
	double reconnect_at;
	/** The end of what was received, to quote when a child fails. */
	char last_words[LAST_WORDS_BYTES + 1];
};

static void session_deinit(struct session *session)
{
	if (session->log >= 0)
		close(session->log);
	if (session->signals >= 0) {
		// A second Ctrl-C must not cost the report.
		struct signalfd_siginfo pending;
		while (read(session->signals, &pending, sizeof(pending)) > 0)
			continue;
		close(session->signals);
		pthread_sigmask(SIG_SETMASK, &session->found_mask, NULL);
	}
}

static struct ht_error *catch_signals(struct session *session)
{
	static const int wanted[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
	struct sigaction hangup;
	sigset_t mask;

	sigemptyset(&mask);
	for (size_t i = 0; i < HT_COUNT_OF(wanted); i++)
		sigaddset(&mask, wanted[i]);
	// Under nohup the watch goes on when the terminal is closed.
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
		sigdelset(&mask, SIGHUP);
	session->signals = signalfd(-1, &mask, SFD_NONBLOCK | SFD_CLOEXEC);
	if (session->signals < 0)
		return ht_error_from_errno(errno, "cannot wait for signals");
	pthread_sigmask(SIG_BLOCK, &mask, &session->found_mask);
	return NULL;
}

static void handle_signals(struct session *session)
{
	struct ht_screen *screen = &session->watch->view->screen;
	struct signalfd_siginfo event;

	while (read(session->signals, &event, sizeof(event)) == sizeof(event)) {
		session->drawn_at = 0;
		if (event.ssi_signo == SIGTSTP) {
			ht_screen_deinit(screen);
			raise(SIGSTOP);
			ht_screen_enter(screen);
		} else if (event.ssi_signo != SIGWINCH) {
			session->ended = true;
		}
	}
}

static struct ht_error *open_log(struct session *session)
{
	const char *path = session->watch->log_path;

	if (!path)
		return NULL;
	session->log = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);
	return session->log < 0 ? ht_error_from_errno(errno, "cannot write %s", path) : NULL;
}

static struct ht_error *write_log(const struct session *session, struct ht_span bytes)
{
	while (session->log >= 0 && bytes.length > 0) {
		ssize_t written = write(session->log, bytes.text, bytes.length);
		if (written < 0 && errno != EINTR)
			return ht_error_from_errno(errno, "cannot write %s",
						   session->watch->log_path);
		bytes = ht_span_after(bytes, (size_t)HT_MAX(written, 0));
	}
	return NULL;
}

static void keep_last_words(struct session *session, struct ht_span bytes)
{
	size_t added = HT_MIN(bytes.length, (size_t)LAST_WORDS_BYTES);
	size_t length = strlen(session->last_words);
	size_t kept = HT_MIN(length, LAST_WORDS_BYTES - added);

	memmove(session->last_words, session->last_words + length - kept, kept);
	for (size_t i = bytes.length - added; i < bytes.length; i++)
		session->last_words[kept++] = (char)(bytes.text[i] < ' ' ? ' ' : bytes.text[i]);
	session->last_words[kept] = '\0';
}

/** Acts on what the reader has added to the run, and the view has not told yet. */
static struct ht_error *follow_run(struct session *session, double now)
{
	const struct ht_watch *watch = session->watch;
	const struct ht_run *run = session->run;

	for (size_t i = watch->view->events_told; i < run->events.count; i++)
		watch->dialogue->set_up &= run->events.items[i].kind != HT_EVENT_REBOOT;
	if (run->dumps.count > watch->view->dumps_told) {
		session->dump_at = now;
		session->drawn_at = 0;
	}
	session->ended |= run->dumps.count >= watch->most_dumps;
	return ht_watch_view_update(watch->view);
}

static struct ht_error *take_in(struct session *session, struct ht_span bytes, double now)
{
	const struct ht_watch *watch = session->watch;

	HT_TRY(write_log(session, bytes));
	session->bytes += bytes.length;
	session->heard_at = now;
	keep_last_words(session, bytes);
	if (session->silent)
		ht_watch_view_note(watch->view, "the board is printing again");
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
	struct ht_watch_view *view = session->watch->view;

	session->reconnect_at = now + tick_seconds;
	session->silent = session->told_why_unreachable = false;
	if (link->kind == HT_LINK_SERIAL) {
		ht_watch_view_note(view, "%s was unplugged; waiting for it", link->name);
	} else if (link->kind == HT_LINK_TCP) {
		ht_watch_view_note(view, "%s closed the connection; trying to reconnect",
				   link->name);
	} else {
		session->ended = session->child_exited = true;
	}
}

/** Comes after the reader has finished, since the child's last lines may be a dump. */
static struct ht_error *tell_of_exit(const struct session *session)
{
	const struct ht_link *link = session->watch->link;

	if (link->child_exit.status != 0 && session->run->dumps.count == 0)
		return ht_error_input("%s exited with status %d before any heap dump: %.*s",
				      link->name, link->child_exit.status,
				      HT_SPAN_ARGS(ht_span_trim(ht_span_of(session->last_words))));
	ht_watch_view_note(session->watch->view, "%s exited with status %d", link->name,
			   link->child_exit.status);
	return NULL;
}

static struct ht_error *receive(struct session *session)
{
	struct ht_link *link = session->watch->link;
	char bytes[READ_BYTES];
	size_t size = ht_link_read(link, bytes, sizeof(bytes));

	if (size > 0)
		return take_in(session, (struct ht_span){ bytes, size }, ht_clock_seconds());
	if (!link->connected)
		handle_loss(session, ht_clock_seconds());
	return NULL;
}

static void reconnect(struct session *session)
{
	const struct ht_watch *watch = session->watch;
	ht_owned(ht_error) *error = ht_link_connect(watch->link, session->signals);
	double now = ht_clock_seconds();

	session->reconnect_at = now + tick_seconds;
	if (!error) {
		ht_watch_view_note(watch->view, "%s is connected again", watch->link->name);
		ht_dialogue_start(watch->dialogue, now);
		session->heard_at = now;
	} else if (watch->link->kind == HT_LINK_SERIAL && access(watch->link->name, F_OK) == 0 &&
		   !session->told_why_unreachable) {
		ht_watch_view_note(watch->view, "%s", error->message);
		session->told_why_unreachable = true;
	}
}

static void converse(struct session *session, double now)
{
	struct ht_dialogue *dialogue = session->watch->dialogue;
	char byte = 0;

	while (ht_dialogue_deadline(dialogue) <= now) {
		bool awaiting = dialogue->state == HT_DIALOGUE_AWAITING;
		if (ht_dialogue_step(dialogue, now, &byte))
			ht_link_write(session->watch->link, byte);
		session->rounds_answered +=
			awaiting && dialogue->state == HT_DIALOGUE_RESTING && !dialogue->unanswered;
	}
}

static void notice_trouble(struct session *session, double now)
{
	const struct ht_watch *watch = session->watch;
	const struct ht_dialogue *dialogue = watch->dialogue;
	bool listening = dialogue->command_count == dialogue->setup_count;
	double quiet = now - session->heard_at;

	if (!session->silent &&
	    (listening ? quiet > fmax(2 * dialogue->interval_seconds, shortest_silence_seconds) :
			 dialogue->unanswered)) {
		session->silent = true;
		ht_watch_view_note(watch->view, "the board is silent: nothing for %.0f seconds%s",
				   quiet,
				   session->bytes ? ". It may hang, or be busy" :
						    ". Is this its console, and is it running?");
	}
	if (session->rounds_answered >= 2 && session->run->dumps.count == 0 &&
	    !session->told_of_no_dump) {
		session->told_of_no_dump = true;
		ht_watch_view_note(
			watch->view,
			"the board answers, but with no heap dump. %sNuttX has 'memdump' "
			"only with CONFIG_DEBUG_MM; without it, use --send ps --send 'echo "
			"used > /proc/memdump'. Its syslog must go to this console",
			dialogue->knows_prompt ? "" : "Check --baud. ");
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
	else if (dialogue->state == HT_DIALOGUE_TYPING || dialogue->state == HT_DIALOGUE_AWAITING)
		snprintf(activity, sizeof(activity), "> %s", dialogue->commands[dialogue->command]);
	else if (dialogue->state == HT_DIALOGUE_RESTING && isfinite(wait))
		snprintf(activity, sizeof(activity), "next dump in %.0f s", ceil(wait));
	return ht_watch_view_draw(session->watch->view, activity);
}

static struct ht_error *wait_for_input(struct session *session, double now)
{
	const struct ht_link *link = session->watch->link;
	struct ht_screen *screen = &session->watch->view->screen;
	double deadline = link->connected ? ht_dialogue_deadline(session->watch->dialogue) :
					    session->reconnect_at;
	struct pollfd events[] = {
		{ link->connected ? link->descriptor : -1, POLLIN, 0 },
		{ session->signals, POLLIN, 0 },
		{ screen->has_keyboard ? STDIN_FILENO : -1, POLLIN, 0 },
	};
	double seconds = fmax(fmin(deadline - now, tick_seconds), 0);

	if (poll(events, HT_COUNT_OF(events), (int)ceil(1000 * seconds)) < 0 && errno != EINTR)
		return ht_error_from_errno(errno, "waiting for %s", link->name);
	// Read even if nothing came: a child may be gone while its own children keep the line open.
	if (link->connected)
		HT_TRY(receive(session));
	if (events[1].revents)
		handle_signals(session);
	if (events[2].revents && ht_screen_read_key(screen) == 'q')
		session->ended = true;
	return NULL;
}

static struct ht_error *follow(struct session *session)
{
	const struct ht_watch *watch = session->watch;

	session->heard_at = session->dump_at = ht_clock_seconds();
	ht_dialogue_start(watch->dialogue, session->heard_at);
	while (!session->ended) {
		double now = ht_clock_seconds();

		if (now - session->dump_at > watch->timeout_seconds)
			return ht_error_input("no heap dump from %s for %g seconds",
					      watch->link->name, watch->timeout_seconds);
		if (watch->link->connected) {
			converse(session, now);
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
	ht_scoped(session) session = {
		.watch = watch, .run = watch->view->run, .log = -1, .signals = -1
	};

	HT_TRY(catch_signals(&session));
	// An earlier log is replaced only once there is something to replace it with.
	HT_TRY(ht_link_connect(watch->link, session.signals));
	HT_TRY(open_log(&session));
	ht_screen_enter(&watch->view->screen);

	ht_owned(ht_error) *cause = follow(&session);
	ht_link_deinit(watch->link);
	HT_TRY(ht_console_finish(watch->console));
	HT_TRY(ht_watch_view_update(watch->view));
	if (session.child_exited)
		HT_TRY(tell_of_exit(&session));
	if (session.run->dumps.count > 0) {
		*ret_cause = ht_take(cause);
		return NULL;
	}
	if (cause)
		return ht_take(cause);
	return ht_error_input("%s gave no heap dump%s", watch->link->name,
			      session.bytes ? "" : ", nor a single byte");
}
