/* What ran between the dumps: commands, the tasks that they started, and tests. */
#include <string.h>

#include "console/builder/state.h"
#include "heaptally/console/dialect.h"

static struct ht_error *add_step(struct ht_dump_builder *builder, struct ht_span text,
				 bool is_marker)
{
	struct ht_workload_step step = { .is_marker = is_marker };

	HT_TRY(ht_builder_keep(builder, ht_span_trim(text), &step.text));
	return ht_vector_push(&builder->run->steps, step);
}

struct ht_error *ht_builder_add_command(struct ht_dump_builder *builder, struct ht_span command)
{
	// Pids that were in use before the first command are not its own.
	if (builder->first_new_step == builder->run->steps.count)
		builder->boot.high_pid_at_dump = builder->boot.high_pid;
	builder->listings_at_command = builder->run->listings.count;
	return add_step(builder, command, false);
}

/** Unity names a test when it ends: `test/ring.c:31:test_wraps:PASS`, `TEST(Ring, Wraps) PASS` */
static bool find_unity_marker(struct ht_span line, struct ht_span *ret)
{
	static const char *const ends[] = { ":PASS", ":FAIL", ":IGNORE" };
	struct ht_span rest;

	if (ht_span_split(line, "TEST(", ret, &rest) && ht_span_split(rest, ")", ret, &rest))
		return true;
	for (size_t i = 0; i < HT_COUNT_OF(ends); i++) {
		if (!ht_span_split(line, ends[i], ret, &rest))
			continue;
		const char *colon = memrchr(ret->text, ':', ret->length);
		if (!colon || colon == line.text || colon[-1] < '0' || colon[-1] > '9')
			return false;
		*ret = ht_span_after(*ret, (size_t)(colon + 1 - ret->text));
		return true;
	}
	return false;
}

/** GoogleTest and cmocka: `[ RUN      ] Ring.Wraps` */
static bool find_known_marker(const struct ht_run *run, struct ht_span line, struct ht_span *ret)
{
	if (ht_span_find_words(line, "[ RUN ]", ret))
		return true;
	for (const struct ht_rtos *const *rtos = run->rtos_table; *rtos; rtos++) {
		const struct ht_dialect *dialect = (*rtos)->dialect;
		if (dialect && dialect->find_test_marker && dialect->find_test_marker(line, ret))
			return true;
	}
	return find_unity_marker(line, ret);
}

static bool find_own_marker(const regex_t *marker, struct ht_span line, struct ht_span *ret)
{
	regmatch_t matches[2];
	ht_cleanup_free char *text = strndup(line.text, line.length);

	if (!text || regexec(marker, text, HT_COUNT_OF(matches), matches, 0) != 0)
		return false;
	*ret = matches[1].rm_so < 0 ?
		       line :
		       (struct ht_span){ line.text + matches[1].rm_so,
					 (size_t)(matches[1].rm_eo - matches[1].rm_so) };
	return true;
}

struct ht_error *ht_workload_read_marker(struct ht_dump_builder *builder, struct ht_span line)
{
	const regex_t *marker = builder->options.marker;
	struct ht_span name;

	if (!(builder->options.detail & HT_DETAIL_MARKERS) ||
	    !(marker ? find_own_marker(marker, line, &name) :
		       find_known_marker(builder->run, line, &name)))
		return NULL;
	return ht_span_trim(name).length ? add_step(builder, name, true) : NULL;
}

/** The one command since the last dump; of several, the one that always left a new owner. */
static const char *find_launcher(const struct ht_dump_builder *builder, bool skips_quiet)
{
	const char *found = NULL;
	uint32_t id = 0;

	for (size_t i = builder->first_new_step; i < builder->dump.entry.steps_before; i++) {
		const struct ht_workload_step *step = &builder->run->steps.items[i];
		if (step->is_marker || (skips_quiet && ht_intern_find(&builder->quiet_commands,
								      (const void *)&step->text,
								      sizeof(step->text), &id)))
			continue;
		if (found && found != step->text)
			return NULL;
		found = step->text;
	}
	return found;
}

static struct ht_error *note_quiet_commands(struct ht_dump_builder *builder)
{
	uint32_t id = 0;

	for (size_t i = builder->first_new_step; i < builder->dump.entry.steps_before; i++) {
		const char *const *text = &builder->run->steps.items[i].text;
		HT_TRY(ht_intern_add(&builder->quiet_commands, (const void *)text, sizeof(*text),
				     &id));
	}
	return NULL;
}

struct ht_error *ht_workload_see_dump(struct ht_dump_builder *builder)
{
	const struct ht_open_dump *dump = &builder->dump;
	struct ht_boot *boot = &builder->boot;
	bool counts = dump->entry.whole || dump->entry.kind == HT_DUMP_USED ||
		      dump->entry.kind == HT_DUMP_LEAK;
	// With nothing before the command, only a pid above those of all listed tasks is new.
	int32_t old_pid = boot->high_pid_at_dump ?: boot->high_pid;
	int32_t new_pid = dump->stats.high_pid;

	boot->has_dump = true;
	if (counts && new_pid <= old_pid) {
		HT_TRY(note_quiet_commands(builder));
	} else if (counts && old_pid > 0) {
		struct ht_launch launch = { boot->number, old_pid + 1, new_pid,
					    find_launcher(builder, false) ?:
						    find_launcher(builder, true),
					    builder->listings_at_command };
		if (launch.command)
			HT_TRY(ht_vector_push(&builder->run->launches, launch));
	}
	if (counts)
		boot->high_pid_at_dump = boot->high_pid = HT_MAX(boot->high_pid, new_pid);
	if (counts || dump->entry.repeat)
		builder->first_new_step = dump->entry.steps_before;
	return NULL;
}
