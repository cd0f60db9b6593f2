#include "heaptally/view/crashes.h"

#include <inttypes.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "heaptally/view/crash.h"
#include "view/cut.h"
#include "view/describe.h"

enum { SHOWN_FRAMES = 16, BARE_FRAMES_ON_A_LINE = 6, SHOWN_FILES = 3 };

static const struct ht_column frame_columns[] = {
	{ "address", NULL, HT_TYPE_ADDRESS },
	{ "function", NULL, HT_TYPE_TEXT },
	{ "file", NULL, HT_TYPE_TEXT },
	{ "line", NULL, HT_TYPE_ID },
	{ "inlined", NULL, HT_TYPE_BOOL },
	{ "found_by", NULL, HT_TYPE_TEXT },
	{ 0 },
};

static const struct ht_column crash_columns[] = {
	{ "file", NULL, HT_TYPE_TEXT },
	{ "line", NULL, HT_TYPE_ID },
	{ "cause", NULL, HT_TYPE_TEXT },
	{ "message", NULL, HT_TYPE_TEXT },
	{ "task", NULL, HT_TYPE_TEXT },
	{ "pid", NULL, HT_TYPE_ID },
	{ "fault_address", NULL, HT_TYPE_ADDRESS },
	{ "follow_ups", NULL, HT_TYPE_COUNT },
	{ "signature", NULL, HT_TYPE_TEXT },
	{ "summary", NULL, HT_TYPE_TEXT },
	{ "elf", NULL, HT_TYPE_TEXT },
	{ "elf_match", NULL, HT_TYPE_TEXT },
	{ "frames", NULL, HT_TYPE_TABLE, 0, frame_columns },
	{ 0 },
};

static const struct ht_column name_columns[] = { { "name", NULL, HT_TYPE_TEXT }, { 0 } };

static const struct ht_column group_columns[] = {
	{ "count", "Count", HT_TYPE_COUNT },
	{ "status", "Status", HT_TYPE_TEXT, HT_COLUMN_OPTIONAL },
	{ "signature", "Signature", HT_TYPE_TEXT, HT_COLUMN_STRONG },
	{ "builds", NULL, HT_TYPE_TABLE, HT_COLUMN_LIST, name_columns },
	{ "files", NULL, HT_TYPE_TABLE, HT_COLUMN_LIST, name_columns },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_OPTIONAL },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_CODE | HT_COLUMN_OPTIONAL },
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE },
	{ 0 },
};

/** What JUnit is made from. */
static const struct ht_column check_columns[] = {
	{ "rule", NULL, HT_TYPE_TEXT },	    { "status", NULL, HT_TYPE_TEXT },
	{ "title", NULL, HT_TYPE_TEXT },    { "message", NULL, HT_TYPE_TEXT },
	{ "frames", NULL, HT_TYPE_FRAMES }, { 0 },
};

static const struct ht_column report_columns[] = {
	{ NULL, "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG | HT_COLUMN_OPTIONAL },
	{ "summary", "", HT_TYPE_TEXT, HT_COLUMN_PROSE | HT_COLUMN_STRONG },
	{ "groups", "Bugs", HT_TYPE_TABLE, HT_COLUMN_OPTIONAL, group_columns },
	{ "crashes", NULL, HT_TYPE_TABLE, HT_COLUMN_CSV, crash_columns },
	{ "checks", NULL, HT_TYPE_TABLE, HT_COLUMN_NO_JSON, check_columns },
	{ 0 },
};

static void add_frame(struct ht_buffer *text, const struct ht_location *location,
		      const struct ht_frame *frame)
{
	if (location->kind != HT_ADDRESS_NONE)
		ht_buffer_printf(text, " 0x%08" PRIx64, location->address);
	if (frame->function)
		ht_buffer_printf(text, " %s%s", frame->function,
				 frame->inlined ? " (inlined)" : "");
	if (frame->file)
		ht_buffer_printf(text, " at %s", ht_path_tail(frame->file, 2));
	if (frame->file && frame->line)
		ht_buffer_printf(text, ":%" PRIu32, frame->line);
}

static void add_addresses(struct ht_buffer *text, const struct ht_crash *crash,
			  const struct ht_stacks *stacks, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct ht_crash_frame *found = &crash->frames.items[i];
		const char *gap = i % BARE_FRAMES_ON_A_LINE ? " " : "\n";
		ht_buffer_printf(text, "%s0x%08" PRIx64 "%s", i ? gap : "",
				 stacks->locations.items[found->location].address,
				 found->found_by == HT_FOUND_BY_SCAN ? "?" : "");
	}
}

/** A recursion's frames are shown once. Gives the index of the first frame that is left. */
static size_t add_named_frames(struct ht_buffer *text, const struct ht_crash *crash,
			       const struct ht_stacks *stacks)
{
	const struct ht_crash_frame *frames = crash->frames.items;
	size_t i = 0;

	for (size_t shown = 0, times = 0; i < crash->frames.count && shown < SHOWN_FRAMES;
	     i += times) {
		const struct ht_location *location = &stacks->locations.items[frames[i].location];
		for (times = 1; i + times < crash->frames.count &&
				frames[i + times].location == frames[i].location &&
				frames[i + times].found_by == frames[i].found_by;)
			times++;
		for (size_t j = 0; j < location->frame_count; j++) {
			ht_buffer_printf(text, "%s#%-2zu", i + j ? "\n" : "", i);
			add_frame(text, location, &location->frames[j]);
			if (times > 1)
				ht_buffer_printf(text, " (%zu times)", times);
			if (frames[i].is_tail_call && j + 1 == location->frame_count)
				ht_buffer_add_text(text, " (tail call)");
			if (frames[i].was_interrupted && j == 0)
				ht_buffer_add_text(text, " (interrupted)");
			if (frames[i].found_by == HT_FOUND_BY_SCAN)
				ht_buffer_add_text(text, " (a guess)");
		}
		shown += i >= crash->findings.site_index;
	}
	return i;
}

void ht_crash_add_frames(struct ht_buffer *text, const struct ht_crash *crash,
			 const struct ht_stacks *stacks)
{
	size_t shown = HT_MIN(crash->frames.count, SHOWN_FRAMES);

	if (crash->findings.site)
		shown = add_named_frames(text, crash, stacks);
	else
		add_addresses(text, crash, stacks, shown);
	if (shown < crash->frames.count)
		ht_buffer_printf(text, "\nand %zu more", crash->frames.count - shown);
}

static void put_address_if(struct ht_result *table, bool known, uint64_t address)
{
	if (known)
		ht_put_address(table, address);
	else
		ht_put_unknown(table);
}

static void put_frames(struct ht_result *table, const struct ht_crash *crash,
		       const struct ht_stacks *stacks)
{
	ht_vector_for_each(found, &crash->frames) {
		const struct ht_location *location = &stacks->locations.items[found->location];
		for (size_t i = 0; i < location->frame_count; i++) {
			const struct ht_frame *frame = &location->frames[i];
			put_address_if(table, location->kind != HT_ADDRESS_NONE, location->address);
			ht_put_text(table, frame->function);
			ht_put_text(table, frame->file);
			ht_put_integer_if(table, frame->line != 0, frame->line);
			ht_put_bool(table, frame->inlined);
			ht_put_text(table, ht_found_by_name(found->found_by));
		}
	}
}

static void put_words(struct ht_result *table, const struct ht_crash *crash,
		      void (*add)(struct ht_buffer *, const struct ht_crash *))
{
	ht_scoped(ht_buffer) text = { 0 };

	if (crash)
		add(&text, crash);
	ht_put_buffer(table, &text);
}

static void put_crash(struct ht_result *table, const struct ht_crashes_query *query, size_t index)
{
	static const char *const matches[] = {
		[HT_BUILD_UNCONFIRMED] = "unconfirmed",
		[HT_BUILD_CONFIRMED] = "confirmed",
		[HT_BUILD_REFUTED] = "refuted",
	};
	const struct ht_crash *crash = &query->crashes->items[index];

	ht_put_text(table, crash->place.file);
	ht_put_integer_if(table, crash->place.line != 0, (int64_t)crash->place.line);
	ht_put_text(table, ht_crash_cause_name(crash->cause));
	ht_put_text(table, crash->message ?: crash->headline);
	ht_put_text(table, crash->task);
	ht_put_pid(table, crash->pid);
	put_address_if(table, crash->has_fault_address, crash->fault_address);
	ht_put_unsigned(table, crash->follow_ups);
	ht_put_text(table, query->groups->signatures.items[index]);
	put_words(table, crash, ht_crash_add_summary);
	ht_put_text(table, crash->findings.elf);
	ht_put_text(table, matches[crash->findings.build]);
	put_frames(ht_put_child(table), crash, query->stacks);
}

static void put_names(struct ht_result *row, const struct ht_intern *names)
{
	struct ht_result *table = ht_put_child(row);

	for (uint32_t i = 0; i < ht_intern_count(names); i++)
		ht_put_text(table, ht_intern_key(names, i));
}

/** `Seen in a.log:12, b.log, c.log and 9 more files, from 2 builds.` */
static void add_sightings(struct ht_buffer *text, const struct ht_crash_group *group)
{
	size_t files = ht_intern_count(&group->files);
	size_t builds = ht_intern_count(&group->builds);
	uint64_t follow_ups = group->example->follow_ups;

	ht_buffer_printf(text, "Seen in %s", group->example->place.file);
	if (group->example->place.line)
		ht_buffer_printf(text, ":%" PRIu64, group->example->place.line);
	for (uint32_t i = 1; i < HT_MIN(files, SHOWN_FILES); i++)
		ht_buffer_printf(text, ", %s", (const char *)ht_intern_key(&group->files, i));
	if (files > SHOWN_FILES)
		ht_buffer_printf(text, " and %zu more file%s", files - SHOWN_FILES,
				 ht_plural(files - SHOWN_FILES));
	if (builds > 1)
		ht_buffer_printf(text, ", from %zu builds", builds);
	ht_buffer_add_text(text, ".");
	if (follow_ups)
		ht_buffer_printf(text, " %s further report%s followed from the first.",
				 ht_grouped((int64_t)follow_ups).text, ht_plural(follow_ups));
}

static void put_group(struct ht_result *table, const struct ht_crashes_query *query,
		      const struct ht_crash_group *group)
{
	ht_scoped(ht_buffer) frames = { 0 };
	ht_scoped(ht_buffer) sightings = { 0 };

	ht_put_unsigned(table, group->count);
	ht_put_text(table, !query->has_known ? NULL : group->known ? "known" : "new");
	ht_put_text(table, group->signature);
	put_names(table, &group->builds);
	put_names(table, &group->files);
	// The only bug is explained at the top of the report.
	put_words(table, query->groups->count > 1 ? group->example : NULL,
		  ht_crash_add_explanation);
	ht_crash_add_frames(&frames, group->example, query->stacks);
	ht_put_buffer(table, &frames);
	add_sightings(&sightings, group);
	ht_put_buffer(table, &sightings);
}

static void add_summary(struct ht_buffer *text, const struct ht_crashes_query *query)
{
	size_t crashes = query->crashes->count;
	size_t bugs = query->groups->count;

	if (crashes)
		ht_buffer_printf(text, "%s crash%s", ht_grouped((int64_t)crashes).text,
				 crashes == 1 ? "" : "es");
	else
		ht_buffer_add_text(text, "No crash");
	ht_buffer_printf(text, " in %s file%s", ht_grouped((int64_t)query->file_count).text,
			 ht_plural(query->file_count));
	if (crashes > 1)
		ht_buffer_printf(text, ": %zu bug%s", bugs, ht_plural(bugs));
	if (crashes && query->has_known)
		ht_buffer_printf(text, ", %zu new", query->groups->new_count);
	if (query->unread_count)
		ht_buffer_printf(text, "; %zu more could not be read", query->unread_count);
	ht_buffer_add_text(text, ".");
}

static void put_check(struct ht_result *table, const struct ht_crashes_query *query,
		      const char *status, const char *title, const struct ht_buffer *message)
{
	ht_put_text(table, "crash");
	ht_put_text(table, status);
	ht_put_text(table, title);
	ht_put_buffer(table, message);
	ht_put_frames(table, query->stacks, HT_STACK_EMPTY, 0);
}

static void put_checks(struct ht_result *table, const struct ht_crashes_query *query,
		       const struct ht_buffer *summary)
{
	ht_scoped(ht_buffer) text = { 0 };

	ht_vector_for_each(group, query->groups) {
		ht_buffer_clear(&text);
		ht_crash_add_explanation(&text, group->example);
		ht_buffer_add_text(&text, "\n");
		ht_crash_add_frames(&text, group->example, query->stacks);
		ht_buffer_add_text(&text, group->example->frames.count ? "\n" : "");
		add_sightings(&text, group);
		put_check(table, query, group->known ? "suppressed" : "fail", group->signature,
			  &text);
	}
	if (query->unread_count || query->file_count == 0)
		put_check(table, query, "inconclusive", "unread files", summary);
	else if (query->groups->new_count == 0)
		put_check(table, query, "pass", "no new crash", summary);
}

struct ht_error *ht_crashes_report(const struct ht_crashes_query *query, struct ht_result **ret)
{
	const struct ht_crash_groups *groups = query->groups;
	struct ht_cut cut = ht_cut_rows(query->top, groups->count);
	ht_scoped(ht_buffer) summary = { 0 };

	HT_TRY(ht_result_create(report_columns, ret));
	put_words(*ret, groups->count == 1 ? groups->items->example : NULL,
		  ht_crash_add_explanation);
	add_summary(&summary, query);
	ht_put_buffer(*ret, &summary);

	// A new bug fails the job, so it is listed however rare it is.
	struct ht_result *table = ht_put_child(*ret);
	for (size_t i = 0; i < groups->count; i++) {
		bool is_new = query->has_known && !groups->items[i].known;
		if (i < cut.shown || is_new)
			put_group(table, query, &groups->items[i]);
		cut.hidden.count -= i >= cut.shown && is_new;
	}
	ht_cut_note(&cut, table, NULL, "and %" PRIu64 " more", cut.hidden.count);

	table = ht_put_child(*ret);
	for (size_t i = 0; i < query->crashes->count; i++)
		put_crash(table, query, i);
	put_checks(ht_put_child(*ret), query, &summary);
	return ht_result_check(*ret);
}
