#include "cli/crash_files.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/logs.h"
#include "heaptally/base/number.h"
#include "heaptally/memory/core.h"
#include "heaptally/rtos/table.h"

enum { START_BYTES = 64, READ_BYTES = 1 << 16 };

/** One log being read. A crash waits to be explained, since its core may be printed after it. */
struct log {
	struct ht_crash_files *files;
	struct ht_run *run;
	/** How many of the run's crashes are explained. */
	size_t explained;
	/** The last dump, in which a fault address is looked up. */
	struct ht_snapshot snapshot;
	/** What concerns the dumps alone is not shown. */
	struct ht_warnings warnings;
};

static void log_deinit(struct log *log)
{
	ht_snapshot_deinit(&log->snapshot);
	ht_run_destroy(log->run);
	ht_warnings_deinit(&log->warnings);
}

/** Whether the last dump came before the crash, in the same boot. */
static bool follows_dump(const struct log *log, size_t crash)
{
	const struct ht_run *run = log->run;

	if (log->snapshot.blocks.count == 0)
		return false;
	for (size_t i = log->snapshot.dump.events_before; i < run->events.count; i++) {
		const struct ht_event *event = &run->events.items[i];
		if (event->kind != HT_EVENT_ALLOCATION_FAILED)
			return event->kind == HT_EVENT_CRASH && event->crash == crash;
	}
	return false;
}

/** Explains the run's crashes up to @p end. @p core may be NULL. */
static struct ht_error *explain_up_to(struct log *log, size_t end, const struct ht_core *core)
{
	for (; log->explained < end; log->explained++) {
		struct ht_crash *crash = &log->run->crashes.items[log->explained];
		HT_TRY(ht_crash_explain(log->files->explainer, crash, core));
		if (follows_dump(log, log->explained))
			ht_crash_find_block(crash, &log->snapshot);
		ht_crash_trim(crash);
	}
	return NULL;
}

static struct ht_error *see_crash(void *context)
{
	struct log *log = context;

	return explain_up_to(log, log->run->crashes.count - 1, NULL);
}

static struct ht_error *see_dump(void *context, const struct ht_run *run,
				 struct ht_snapshot *snapshot)
{
	struct log *log = context;

	HT_TRY(explain_up_to(log, run->crashes.count, NULL));
	HT_SWAP(log->snapshot, *snapshot);
	return NULL;
}

static struct ht_error *add_core(struct ht_crash_files *files, const struct ht_core *core,
				 struct ht_place place)
{
	ht_scoped(ht_crash) crash = { 0 };
	bool crashed = false;

	ht_crash_init(&crash, place, NULL);
	HT_TRY(ht_crash_from_core(files->explainer, core, &crash, &crashed));
	if (!crashed)
		return NULL;
	ht_crash_trim(&crash);
	HT_TRY(ht_vector_push(&files->crashes, crash));
	crash = (struct ht_crash){ 0 };
	return NULL;
}

/** Whether the last thing that happened in the run is a crash that waits to be explained. */
static bool crash_waits(const struct log *log)
{
	const struct ht_run *run = log->run;

	return log->explained < run->crashes.count &&
	       run->events.items[run->events.count - 1].kind == HT_EVENT_CRASH;
}

static struct ht_error *see_core(void *context, const struct ht_printed_core *printed)
{
	struct log *log = context;
	ht_owned(ht_core) *core = NULL;
	ht_owned(ht_error) *error = ht_core_read_printed(printed, &core);

	if (error == &ht_out_of_memory)
		return error;
	if (error)
		return ht_warn(&log->files->context->warnings, "damaged-crash", "%s",
			       error->message);
	if (!core)
		return NULL;
	if (crash_waits(log))
		return explain_up_to(log, log->run->crashes.count, core);
	return add_core(log->files, core, printed->place);
}

static struct ht_error *keep_crashes(struct log *log)
{
	struct ht_crash_files *files = log->files;

	HT_TRY(explain_up_to(log, log->run->crashes.count, NULL));
	ht_vector_for_each(crash, &log->run->crashes) {
		if (crash->damaged_lines)
			HT_TRY(ht_warn(&files->context->warnings, "damaged-crash",
				       "%s:%" PRIu64 ": the crash report has %" PRIu64
				       " cut or garbled line%s, from this one on",
				       crash->place.file, crash->first_damaged_line,
				       crash->damaged_lines, ht_plural(crash->damaged_lines)));
		HT_TRY(ht_vector_push(&files->crashes, *crash));
		*crash = (struct ht_crash){ 0 };
	}
	return NULL;
}

static struct ht_error *read_log(struct ht_crash_files *files, struct ht_source *source,
				 const char *name)
{
	ht_scoped(log) log = { files };
	ht_owned(ht_console) *console = NULL;
	struct ht_console_options options = {
		HT_DETAIL_BLOCKS,      see_dump, &log, .on_core = see_core, .core_context = &log,
		.on_crash = see_crash,
	};
	char room[READ_BYTES];
	struct ht_span bytes = { room, 0 };

	HT_TRY(ht_source_decode_text(source));
	HT_TRY(ht_log_refuse_other_kinds(source));
	HT_TRY(ht_run_create(files->stacks, ht_rtos_table, &log.run));
	HT_TRY(ht_console_create(log.run, &log.warnings, &options, &console));
	HT_TRY(ht_console_begin(console, name));
	do {
		HT_TRY(ht_source_read(source, room, sizeof(room), &bytes.length));
		HT_TRY(ht_console_feed(console, bytes));
	} while (bytes.length > 0);
	HT_TRY(ht_console_finish(console));
	return keep_crashes(&log);
}

/** A folder may hold the firmware too, which is passed over. */
static struct ht_error *read_file(struct ht_crash_files *files, const char *path, bool in_folder)
{
	ht_owned(ht_source) *source = NULL;
	ht_owned(ht_core) *core = NULL;
	struct ht_span start;

	// The crashes point at the name.
	path = ht_intern_text(&files->stacks->strings, path, strlen(path));
	if (!path)
		return &ht_out_of_memory;
	HT_TRY(ht_source_open(path, &source));
	const char *name = ht_source_name(source);
	ht_context_progress(files->context, "reading", name, -1);
	HT_TRY(ht_source_peek(source, START_BYTES, &start));
	if (ht_is_core(start)) {
		HT_TRY(ht_core_read(source, &core));
		HT_TRY(add_core(files, core, (struct ht_place){ name, 0 }));
	} else if (in_folder && ht_span_starts_with(start, "\177ELF")) {
		return NULL;
	} else {
		HT_TRY(read_log(files, source, name));
	}
	files->file_count++;
	return NULL;
}

static struct ht_error *note_file(struct ht_crash_files *files, const struct stat *status,
				  bool *is_new)
{
	uint64_t key[] = { status->st_dev, status->st_ino };
	size_t known = ht_intern_count(&files->seen);
	uint32_t id = 0;

	HT_TRY(ht_intern_add(&files->seen, key, sizeof(key), &id));
	*is_new = id == known;
	return NULL;
}

/** One bad file must not cost the answer for a thousand others. */
static struct ht_error *read_entry(struct ht_crash_files *files, const FTSENT *entry)
{
	ht_owned(ht_error) *error = NULL;
	bool is_new = false;

	if (entry->fts_info == FTS_F) {
		HT_TRY(ht_context_protect(files->context, entry->fts_path));
		HT_TRY(note_file(files, entry->fts_statp, &is_new));
		error = is_new ? read_file(files, entry->fts_path, true) : NULL;
	} else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS ||
		   entry->fts_info == FTS_ERR) {
		error = ht_error_from_errno(entry->fts_errno, "cannot read %s", entry->fts_path);
	}
	if (!error || error == &ht_out_of_memory)
		return error;
	files->unread_count++;
	return ht_warn(&files->context->warnings, "unread-file", "%s", error->message);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct ht_error *read_folder(struct ht_crash_files *files, const char *path)
{
	char *const roots[] = { (char *)path, NULL };
	FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
	struct ht_error *error = NULL;

	if (!walk)
		return ht_error_from_errno(errno, "cannot read %s", path);
	while (!error) {
		errno = 0;
		FTSENT *entry = fts_read(walk);
		if (!entry) {
			error = errno ? ht_error_from_errno(errno, "cannot read %s", path) : NULL;
			break;
		}
		if (entry->fts_level > 0 && entry->fts_name[0] == '.')
			fts_set(walk, entry, FTS_SKIP);
		else
			error = read_entry(files, entry);
	}
	fts_close(walk);
	return error;
}

struct ht_error *ht_crash_files_read(struct ht_crash_files *files, const char *path)
{
	struct stat status;
	bool is_new = true;

	if (strcmp(path, "-") != 0 && stat(path, &status) == 0) {
		if (S_ISDIR(status.st_mode))
			return read_folder(files, path);
		HT_TRY(note_file(files, &status, &is_new));
	}
	return is_new ? read_file(files, path, false) : NULL;
}

void ht_crash_files_deinit(struct ht_crash_files *files)
{
	ht_crashes_deinit(&files->crashes);
	ht_intern_deinit(&files->seen);
}
