/*
 * PX4's `top`, which names the tasks and tells how much of its stack each has used.
 *
 *      PID COMMAND                   CPU(ms) CPU(%)  USED/STACK PRIO(BASE) STATE FD
 *        0 Idle Task                     400  0.250   612/ 2000 100 (100)  w:sem  3
 */
#include "heaptally/console/dialect.h"
#include "heaptally/console/scan.h"

enum { PID_WIDTH = 4, LONGEST_NAME = 64, MOST_FOREIGN_LINES = 4 };
enum { MILLISECONDS, LOAD, LOAD_FRACTION, STACK_USED, STACK, PRIORITY, FIGURES };

struct top {
	struct ht_dialect_host host;
	/** The width of any prefix, by the header. */
	size_t margin;
	unsigned foreign_lines;
};

static bool parse_row(struct ht_span row, uint64_t *pid, struct ht_span *name, int64_t *figures)
{
	ht_span_skip_blanks(&row);
	if (!ht_span_take_decimal(&row, pid) || *pid > INT32_MAX || !ht_span_starts_with(row, " "))
		return false;
	*name = ht_span_take_word(&row);
	while (!ht_scan_start(row, "%d %d.%d %d/%d %d (", figures)) {
		if (ht_span_take_word(&row).length == 0 || name->length > LONGEST_NAME)
			return false;
		name->length = (size_t)(row.text - name->text);
	}
	return true;
}

static struct ht_error *read_header(struct top *top, size_t pid_end)
{
	top->margin = pid_end - HT_MIN(pid_end, PID_WIDTH);
	top->foreign_lines = 0;
	HT_TRY(ht_boot_use(top->host.builder));
	HT_TRY(ht_builder_start_tasks(top->host.builder));
	// It has room for only so many tasks, so one that it lacks need not have exited.
	ht_builder_limit_tasks(top->host.builder, HT_LISTING_PARTIAL);
	top->host.active = true;
	return NULL;
}

static struct ht_error *read_status(void *state, struct ht_span line)
{
	struct top *top = state;
	struct ht_span name;
	const char *header = ht_span_find_words(line, "PID COMMAND CPU(ms)", &name);
	int64_t figures[FIGURES];
	uint64_t pid = 0;

	if (header)
		return read_header(top, (size_t)(header - line.text) + sizeof("PID") - 1);
	if (line.length <= top->margin ||
	    !parse_row(ht_span_after(line, top->margin), &pid, &name, figures)) {
		top->host.active = ++top->foreign_lines < MOST_FOREIGN_LINES;
		return NULL;
	}
	top->foreign_lines = 0;
	// The idle task's row may have the interrupts' stack.
	bool has_stack = pid > 0 && figures[STACK] > 0 && figures[STACK_USED] <= figures[STACK];
	HT_TRY(ht_builder_add_task(top->host.builder, (int32_t)pid, name,
				   has_stack ? figures[STACK] : -1));
	if (has_stack)
		ht_builder_see_stack_use(top->host.builder, figures[STACK_USED]);
	return NULL;
}

static struct ht_error *end_boot(void *state)
{
	((struct top *)state)->host.active = false;
	return NULL;
}

const struct ht_dialect ht_px4_top = {
	.state_bytes = sizeof(struct top),
	.opener = "PID COMMAND CPU(ms)",
	.read_status = read_status,
	.end_boot = end_boot,
};
