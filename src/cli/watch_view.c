#include "cli/watch_view.h"

#include <inttypes.h>
#include <stdarg.h>
#include <time.h>

#include "cli/explainer.h"
#include "heaptally/base/text.h"
#include "heaptally/report/text.h"

/** The lines of the view that are not rows of a table or events. */
enum { FRAME_LINES = 10, FEWEST_ROWS = 2 };

static size_t first_note(const struct ht_watch_view *view)
{
	return view->note_count - HT_MIN(view->note_count, (size_t)HT_WATCH_NOTES);
}

void ht_watch_view_deinit(struct ht_watch_view *view)
{
	bool shown = view->display.screen.shown;

	ht_screen_deinit(&view->display.screen);
	for (size_t i = first_note(view); shown && i < view->note_count; i++)
		ht_context_say(view->context, "note",
			       ht_buffer_text(&view->notes[i % HT_WATCH_NOTES]));
	for (size_t i = 0; i < HT_WATCH_NOTES; i++)
		ht_buffer_deinit(&view->notes[i]);
	ht_leak_findings_deinit(&view->findings);
	ht_heap_usage_deinit(&view->usage);
}

static void add_time(struct ht_buffer *buffer)
{
	time_t now = time(NULL);
	struct tm local = { 0 };

	localtime_r(&now, &local);
	ht_buffer_printf(buffer, "%02d:%02d:%02d ", local.tm_hour, local.tm_min, local.tm_sec);
}

HT_PRINTF(2, 3)
static void add_note(struct ht_watch_display *display, const char *format, ...)
{
	struct ht_watch_view *view = (struct ht_watch_view *)display;
	struct ht_buffer *note = &view->notes[view->note_count++ % HT_WATCH_NOTES];
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	ht_buffer_clear(note);
	add_time(note);
	ht_text_add(note, text);
	if (!view->display.screen.shown)
		ht_context_say(view->context, "note", ht_buffer_text(note));
}

static void tell_event(struct ht_watch_view *view, const struct ht_event *event)
{
	if (event->kind == HT_EVENT_REBOOT)
		add_note(&view->display,
			 "the board rebooted (line %" PRIu64 "); growth is counted anew",
			 event->place.line);
	else if (event->kind == HT_EVENT_CRASH)
		add_note(&view->display, "the board crashed (line %" PRIu64 "): %s",
			 event->place.line, event->text);
	else
		add_note(&view->display, "an allocation failed (line %" PRIu64 "): %s",
			 event->place.line, event->text);
}

static struct ht_error *analyze(struct ht_watch_view *view)
{
	struct ht_firmware *firmware = view->firmware;
	struct ht_leak_options options = { .wrappers = &firmware->wrappers };
	// A verdict on part of the log must not get into the final report's warnings.
	ht_scoped(ht_warnings) doubts = { 0 };

	HT_TRY(ht_program_calibrate(&firmware->program));
	if (firmware->program.images.count)
		HT_TRY(ht_calibration_judge(&firmware->program.calibration, &doubts,
					    &options.names_doubtful));
	if (options.names_doubtful && !view->mismatch_told)
		add_note(&view->display, "%s", doubts.items[0].message);
	view->mismatch_told |= options.names_doubtful;

	HT_TRY(ht_leaks_judge(view->leaks, view->run, &options, &view->findings));
	return ht_leaks_usage(view->leaks, view->run, HT_LATEST_BOOT, &view->usage);
}

static struct ht_error *tell_dump(struct ht_watch_view *view, size_t dump)
{
	bool latest = dump + 1 == view->run->dumps.count;
	ht_scoped(ht_buffer) line = { 0 };

	if (!view->display.screen.shown)
		add_time(&line);
	ht_live_add_line(&line, view->run, dump, latest ? &view->findings : NULL);
	HT_TRY(ht_buffer_check(&line));
	if (!view->display.screen.shown) {
		ht_text_write(stderr, ht_buffer_text(&line));
		fputc('\n', stderr);
	} else if (!view->run->dumps.items[dump].complete) {
		add_note(&view->display, "%s", ht_buffer_text(&line));
	}
	return NULL;
}

/** A crash is told as it starts, and explained when its report has ended. */
static struct ht_error *tell_crashes(struct ht_watch_view *view)
{
	size_t count = view->run->crashes.count;

	HT_TRY(ht_run_explain_crashes(view->run, view->firmware, view->context));
	ht_vector_for_each(event, &view->run->events) {
		if (event->kind == HT_EVENT_CRASH && event->crash >= view->crashes_told &&
		    event->crash < count)
			add_note(&view->display, "the crash at line %" PRIu64 ": %s",
				 event->place.line, event->text);
	}
	view->crashes_told = count;
	return NULL;
}

static struct ht_error *update(struct ht_watch_display *display)
{
	struct ht_watch_view *view = (struct ht_watch_view *)display;
	const struct ht_run *run = view->run;

	if (view->dumps_told < run->dumps.count)
		HT_TRY(analyze(view));
	for (; view->dumps_told < run->dumps.count; view->dumps_told++) {
		while (view->events_told < run->dumps.items[view->dumps_told].events_before)
			tell_event(view, &run->events.items[view->events_told++]);
		HT_TRY(tell_dump(view, view->dumps_told));
	}
	while (view->events_told < run->events.count)
		tell_event(view, &run->events.items[view->events_told++]);
	return view->crashes_told < run->crashes.count ? tell_crashes(view) : NULL;
}

static void write_title(const struct ht_watch_view *view, const struct ht_pen *pen,
			const char *activity)
{
	unsigned seconds = (unsigned)(ht_clock_seconds() - view->context->started_seconds);

	ht_pen_write(pen, HT_INK_STRONG, view->source);
	fprintf(pen->out, "  %u:%02u:%02u  ", seconds / 3600, seconds / 60 % 60, seconds % 60);
	ht_pen_write(pen, HT_INK_PLAIN, activity);
	ht_pen_write(pen, HT_INK_FAINT,
		     view->display.screen.has_keyboard ? "  (q ends with a report)" :
							 "  (Ctrl-C ends with a report)");
	fputc('\n', pen->out);
}

static struct ht_error *write_tables(const struct ht_watch_view *view, const struct ht_pen *pen,
				     const char *above)
{
	size_t used = FRAME_LINES;
	ht_owned(ht_result) *result = NULL;

	if (view->usage.timeline.point_count == 0) {
		fputs("No whole heap dump yet.\n", pen->out);
		return NULL;
	}
	for (; *above; above++)
		used += *above == '\n';
	size_t rows = HT_MAX(ht_screen_height(), used + FEWEST_ROWS) - used;
	HT_TRY(ht_live_result(&view->usage, &view->findings, rows, &result));
	return ht_write_text(pen->out,
			     &(struct ht_report){ .result = result, .style = pen->style });
}

static struct ht_error *draw(struct ht_watch_display *display, const char *activity)
{
	const struct ht_watch_view *view = (struct ht_watch_view *)display;
	ht_scoped(ht_buffer) text = { 0 };

	if (!view->display.screen.shown)
		return NULL;
	struct ht_pen pen = { ht_buffer_open(&text), ht_style_for(stderr) };
	if (!pen.out)
		return &ht_out_of_memory;

	write_title(view, &pen, activity);
	for (size_t i = first_note(view); i < view->note_count; i++)
		ht_text_wrap(pen.out, ht_buffer_text(&view->notes[i % HT_WATCH_NOTES]), 0, 0,
			     pen.style.width);
	fputc('\n', pen.out);
	fflush(pen.out);

	struct ht_error *error = write_tables(view, &pen, ht_buffer_text(&text));
	fclose(pen.out);
	HT_TRY(error ?: ht_buffer_check(&text));
	ht_screen_draw(ht_buffer_span(&text));
	return NULL;
}

const struct ht_watch_display ht_watch_view_display = { .note = add_note,
							.update = update,
							.draw = draw };
