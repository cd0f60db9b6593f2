/* NuttX's crash report, from 10.2 on. The names of the functions that print it are never used. */
#include <string.h>

#include "heaptally/base/patterns.h"
#include "heaptally/base/text.h"
#include "heaptally/console/crash_format.h"
#include "rtos/nuttx/reader.h"

enum { MOST_TASKS = 1024, MOST_ROW_WORDS = 24, BARE_REGISTERS = 8 };

enum note {
	/** Up to 12.0 a stack's size is in hex, and its base has no 0x. */
	HAS_DECIMAL_SIZES,
	/** A letter for each column of the task table between the anchor and COMMAND. */
	TASK_COLUMNS,
	/** Set if that anchor is PRI, as up to 12.0, and not STACKBASE. */
	HAS_OLD_TABLE,
};

/** A version with its build time replaces the start of itself, from a line that was wrapped. */
static struct ht_error *take_version(struct ht_crash_report *report,
				     const struct ht_crash_match *match)
{
	report->crash.version = NULL;
	return ht_crash_keep(report, ht_span_after_mark(match->words, ":"), &report->crash.version);
}

/** `User Stack:`, `IRQ Stack:` or `Kernel Stack:` */
static struct ht_error *start_stack(struct ht_crash_report *report,
				    const struct ht_crash_match *match)
{
	char initial = match->words.text[0];
	struct ht_crash_stack stack = { initial == 'U' ? HT_STACK_OF_TASK :
					initial == 'K' ? HT_STACK_OF_KERNEL :
							 HT_STACK_OF_INTERRUPTS };

	return ht_crash_start_stack(report, stack);
}

/** `base: 0x60009dd0`. A second one means that a title was lost, or that this release has none. */
static struct ht_error *set_base(struct ht_crash_report *report, const struct ht_crash_match *match)
{
	struct ht_crash_stack *stack = ht_crash_current_stack(report);

	if (!stack || stack->base)
		HT_TRY(ht_crash_start_stack(report, (struct ht_crash_stack){ HT_STACK_OF_TASK }));
	stack = ht_crash_current_stack(report);
	if (stack)
		stack->base = match->number;
	report->notes[HAS_DECIMAL_SIZES] |= ht_span_find(match->words, "0x") != NULL;
	return NULL;
}

/** `size: 00004048` */
static struct ht_error *set_size(struct ht_crash_report *report, const struct ht_crash_match *match)
{
	struct ht_crash_stack *stack = ht_crash_current_stack(report);
	struct ht_span digits = ht_match_text(match, 'x');
	uint64_t size = match->number;

	if (!stack || stack->size_bytes || (digits.length != 8 && digits.length != 16))
		return NULL;
	if (!report->notes[HAS_DECIMAL_SIZES] ||
	    (ht_span_take_decimal(&digits, &size) && digits.length == 0))
		stack->size_bytes = size;
	return NULL;
}

/** `sp: 0x6000ad10` */
static struct ht_error *set_sp(struct ht_crash_report *report, const struct ht_crash_match *match)
{
	struct ht_crash_stack *stack = ht_crash_current_stack(report);

	if (stack && !stack->sp)
		stack->sp = match->number;
	return NULL;
}

/** `R8: 00000000 00000000 00000000 00000000 00000000 2000a3e0 08001b33 08001b40`, in 10.2 */
static struct ht_error *take_bare_registers(struct ht_crash_report *report,
					    const struct ht_crash_match *match)
{
	struct ht_span rest = match->words;
	unsigned first = ht_span_starts_with(ht_span_take_word(&rest), "R8") ? BARE_REGISTERS : 0;

	for (unsigned i = 0; i < BARE_REGISTERS && !report->others_follow; i++) {
		struct ht_span word = ht_span_take_word(&rest);
		uint64_t value = 0;
		char name[sizeof("R15")];

		snprintf(name, sizeof(name), "R%u", first + i);
		if (word.length == 8 && ht_span_take_hex(&word, &value))
			HT_TRY(ht_crash_add_register(&report->crash, ht_span_of(name), value));
	}
	return NULL;
}

/** `PID GROUP PRI POLICY ... STACKBASE STACKSIZE USED FILLED COMMAND`, or `PID PRI STACK ...` */
static struct ht_error *start_tasks(struct ht_crash_report *report,
				    const struct ht_crash_match *match)
{
	struct ht_span rest = ht_span_after_mark(match->line, "STACKBASE");
	uint64_t columns = 0;

	report->notes[HAS_OLD_TABLE] = !rest.text;
	if (!rest.text)
		rest = ht_span_after_mark(match->line, "PRI");
	for (unsigned shift = 0; shift < 64; shift += 8) {
		struct ht_span word = ht_span_take_word(&rest);
		if (word.length == 0 || ht_span_equals(word, "COMMAND"))
			break;
		columns |= (uint64_t)(unsigned char)word.text[0] << shift;
	}
	report->notes[TASK_COLUMNS] = columns;
	return NULL;
}

static bool is_cell(struct ht_span word)
{
	uint64_t value = 0;

	return ht_span_starts_with(word, "---") ||
	       (ht_span_take_decimal(&word, &value) && word.length == 0);
}

/** Moves past any prefix, to the first of three numbers or dashes in a row. */
static bool find_pid(struct ht_span *rest)
{
	for (; rest->length > 0; (void)ht_span_take_word(rest)) {
		struct ht_span ahead = *rest;
		size_t cells = 0;
		while (cells < 3 && is_cell(ht_span_take_word(&ahead)))
			cells++;
		if (cells == 3)
			return true;
	}
	return false;
}

/** `4 100 RR Task - Running 0000000000000000 0x60009dd0` */
static bool take_up_to_base(struct ht_span *rest, struct ht_crash_task *task)
{
	bool has_policy = false;

	for (size_t i = 0; i < MOST_ROW_WORDS; i++) {
		struct ht_span word = ht_span_take_word(rest);
		task->running |= ht_span_equals(word, "Running");
		has_policy |= !is_cell(word) || task->pid == HT_PID_UNKNOWN;
		if (ht_span_take_prefix(&word, "0x"))
			return has_policy && ht_span_take_hex(&word, &task->stack_base);
	}
	return false;
}

/** `4     4 100 RR  Task - Running  0000000000000000 0x60009dd0  4048  360  8.8%  crash ota` */
static struct ht_error *read_task(struct ht_crash_report *report, struct ht_span rest, bool *taken)
{
	struct ht_crash_task task = { HT_PID_UNKNOWN, .used_bytes = -1 };
	uint64_t value = 0;

	if (!find_pid(&rest))
		return NULL;
	struct ht_span word = ht_span_take_word(&rest);
	if (ht_span_take_decimal(&word, &value) && value <= INT32_MAX)
		task.pid = (int32_t)value;
	if (report->notes[HAS_OLD_TABLE])
		(void)ht_span_take_word(&rest);
	else if (!take_up_to_base(&rest, &task))
		return NULL;
	for (uint64_t columns = report->notes[TASK_COLUMNS]; columns; columns >>= 8) {
		word = ht_span_take_word(&rest);
		if (ht_span_starts_with(word, "---"))
			continue;
		if (!ht_span_take_decimal(&word, &value) || value > INT64_MAX)
			return NULL;
		if ((char)columns == 'S')
			task.stack_bytes = value;
		else if ((char)columns == 'U')
			task.used_bytes = (int64_t)value;
	}
	*taken = report->others_follow = true;
	// Without the header, the columns are unknown.
	if (!report->notes[TASK_COLUMNS] || report->crash.tasks.count == MOST_TASKS)
		return NULL;
	HT_TRY(ht_crash_keep(report, rest, &task.name));
	return task.name ? ht_vector_push(&report->crash.tasks, task) : NULL;
}

/** Whether the row is the crashed task's. Its COMMAND is the name and then the arguments. */
static bool is_crashed_task(const struct ht_crash *crash, const struct ht_crash_task *task)
{
	struct ht_span command = ht_span_of(task->name);

	if (crash->pid != HT_PID_UNKNOWN)
		return task->pid == crash->pid;
	ht_vector_for_each(stack, &crash->stacks) {
		if (stack->kind == HT_STACK_OF_TASK && task->stack_base)
			return stack->base == task->stack_base;
	}
	if (!crash->task)
		return task->running;
	return (task->running || !task->stack_base) && ht_span_take_prefix(&command, crash->task) &&
	       (command.length == 0 || command.text[0] == ' ');
}

static struct ht_error *identify_task(struct ht_crash_report *report)
{
	struct ht_crash *crash = &report->crash;
	const struct ht_crash_task *found = NULL;

	ht_vector_for_each(task, &crash->tasks) {
		if (!is_crashed_task(crash, task))
			continue;
		if (found)
			return NULL;
		found = task;
	}
	if (!found)
		return NULL;
	struct ht_span command = ht_span_of(found->name);
	crash->pid = found->pid;
	return ht_crash_keep(report, ht_span_take_word(&command), &crash->task);
}

/** @p patterns is a list that commas separate. */
static struct ht_error *is_file(const struct ht_crash *crash, const char *patterns, bool *ret)
{
	ht_scoped(ht_patterns) files = { 0 };

	HT_TRY(ht_patterns_add_list(&files, patterns));
	*ret = crash->assert_file && ht_patterns_match(&files, ht_path_tail(crash->assert_file, 1));
	return NULL;
}

/** Most builds print nothing before the assertion that a fault ends in; its file tells. */
static struct ht_error *read_file_name(struct ht_crash *crash, bool panic)
{
	bool handler = false;
	bool canary = false;
	bool allocator = false;

	HT_TRY(is_file(
		crash,
		"arm_*fault.c, up_*fault.c, arm_*abort.c, arm_undefinedinsn.c, arm64_fatal.c,"
		"riscv_exception.c, xtensa_assert.c",
		&handler));
	HT_TRY(is_file(crash, "lib_stackchk.c", &canary));
	HT_TRY(is_file(crash,
		       "mm_free.c, mm_malloc.c, mm_malloc_size.c, mm_realloc.c, mm_foreach.c,"
		       "mm_addfreechunk.c, mm_mallinfo.c, mm_memdump.c, mm_checkcorruption.c",
		       &allocator));
	crash->is_fault |= handler;
	if (canary)
		crash->stated_cause = HT_CAUSE_STACK_OVERFLOW;
	// The allocator's only panic is CONFIG_MM_PANIC_ON_FAILURE's.
	else if (allocator && !crash->is_fault)
		crash->stated_cause = panic ? HT_CAUSE_OUT_OF_MEMORY : HT_CAUSE_HEAP_CORRUPTION;
	return NULL;
}

static struct ht_error *finish(struct ht_crash_report *report)
{
	struct ht_crash *crash = &report->crash;
	bool panic = crash->message && strcmp(crash->message, "panic") == 0;
	uint64_t pc = 0;
	uint64_t lr = 0;
	uint64_t value = 0;

	HT_TRY(read_file_name(crash, panic));
	// On Cortex-M, an assertion saves its return address as the pc too.
	if (panic && !crash->assert_file && ht_crash_register(crash, "XPSR", &value) &&
	    ht_crash_register(crash, "PC", &pc) && ht_crash_register(crash, "LR", &lr))
		crash->is_fault |= (pc | 1) != (lr | 1);
	if (panic && crash->is_fault)
		crash->message = NULL;
	if (ht_crash_register(crash, "CFAULTS", &value))
		HT_TRY(ht_crash_add_register(crash, ht_span_of("CFSR"), value));
	if (ht_crash_register(crash, "HFAULTS", &value))
		HT_TRY(ht_crash_add_register(crash, ht_span_of("HFSR"), value));
	return identify_task(report);
}

#define ASSERTION(pattern)                                                        \
	{                                                                         \
		"Assertion failed " pattern, HT_ROLE_HEADLINE, 0, HT_CAUSE_ASSERT \
	}
#define FAULT(pattern, ...)                                       \
	{                                                         \
		pattern, HT_ROLE_LEAD, HT_FORM_FAULT, __VA_ARGS__ \
	}

static const struct ht_crash_form forms[] = {
	// From 12.4, from 12.1, and up to 12.0
	ASSERTION("%m: at file: %f:%l task%*: %t process: "),
	ASSERTION("%m: at file: %f:%l task%*: %t 0x%x$"),
	// What is cut off may have ended in the middle of a number or a name.
	ASSERTION("%m: at file: %f:%l t"),
	ASSERTION("%*at file:%f line: %l task: %t$"),
	ASSERTION("%*at file:%f line: %l"),
	ASSERTION("%*at file:"),
	ASSERTION("panic"),
	// Test frameworks print these words too.
	{ "Assertion failed", HT_ROLE_HINT, 0, HT_CAUSE_ASSERT },
	{ "Current Version: %* %d %d %d:%d:%d %*$", HT_ROLE_HINT, .then = take_version },
	{ "Current Version: %v$", HT_ROLE_HINT },
	// The answer to `uname -a`
	{ "NuttX %d.%d.%* %d %d %d:%d:%d", HT_ROLE_STAMP },

	FAULT("Hard Fault escalation"),
	FAULT("PANIC!!! Hard Fault!:"),
	FAULT("PANIC!!! Hard fault: %x", .register_name = "HFSR"),
	FAULT("PANIC!!! %m:"),
	FAULT("PANIC!!! Exception"),
	{ "PANIC!!!", HT_ROLE_LEAD },
	FAULT("Data abort. PC: %x", .register_name = "PC"),
	FAULT("Prefetch abort. PC: %x", .register_name = "PC"),
	FAULT("Undefined instruction at %x", HT_CAUSE_ILLEGAL_INSTRUCTION, .register_name = "PC"),
	FAULT("ESR_ELn: %x", .register_name = "ESR"),
	{ "FAR_ELn: %x", .register_name = "FAR" },
	{ "ELR_ELn: %x", .register_name = "ELR" },
	FAULT("EXCEPTION: %m. MCAUSE: %x", .register_name = "MCAUSE"),
	{ "Segmentation fault in PID %p: %t$", HT_ROLE_LEAD, HT_FORM_FAULT },
	{ "Segmentation fault in %t (PID %p: ", HT_ROLE_LEAD, HT_FORM_FAULT },
	FAULT("User Exception: EXCCAUSE=%x task: %t$", .register_name = "EXCCAUSE"),
	FAULT("User Exception: EXCCAUSE=%x", .register_name = "EXCCAUSE"),
	FAULT("Unhandled Exception %d task: %t$"),
	{ "kasan detected a read access error, address at %a", HT_ROLE_LEAD, HT_FORM_SURVIVABLE,
	  HT_CAUSE_HEAP_CORRUPTION, HT_ACCESS_READ },
	{ "kasan detected a write access error, address at %a", HT_ROLE_LEAD, HT_FORM_SURVIVABLE,
	  HT_CAUSE_HEAP_CORRUPTION, HT_ACCESS_WRITE },

	{ "R0: %x %x %x %x %x %x %x %x", .then = take_bare_registers },
	{ "R8: %x %x %x %x %x %x %x %x", .then = take_bare_registers },
	{ "User Stack:", .then = start_stack },
	{ "User stack:", .then = start_stack },
	{ "IRQ Stack:", .then = start_stack },
	{ "IRQ stack:", .then = start_stack },
	{ "Kernel Stack:", .then = start_stack },
	{ "base: %x$", .then = set_base },
	{ "size: %x$", .then = set_size },
	{ "sp: %x$", .then = set_sp },
	{ "ERROR: %*tack pointer %*not within" },
	{ "Dump CPU%d: PAUSED", .flags = HT_FORM_OTHERS_FOLLOW },
	{ "STACKBASE STACKSIZE", HT_ROLE_BODY, HT_FORM_OTHERS_FOLLOW, .then = start_tasks },
	{ "PID PRI %*STACK %*COMMAND", .flags = HT_FORM_OTHERS_FOLLOW, .then = start_tasks },
	{ "Start coredump:", HT_ROLE_END },
	{ 0 },
};

const struct ht_crash_format ht_nuttx_crashes = {
	forms,
	.backtraces_have_pids = true,
	.read_line = read_task,
	.finish = finish,
};
