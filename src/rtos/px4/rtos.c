/* PX4, which runs on NuttX, saves a fault and prints it after the next boot. */
#include "heaptally/console/crash_format.h"
#include "heaptally/console/dialect.h"
#include "heaptally/rtos/table.h"

enum { WORD_BYTES = 4 };

enum note {
	/** The stack pointer that the current region is centred on, and its last address. */
	REGION_SP,
	LAST_ADDRESS,
	/** The first word of a region waits for the second, which shows the step. */
	FIRST_WORD,
	WORD_COUNT,
};

/** `IRQ stack:` or `User stack:` */
static struct ht_error *start_stack(struct ht_crash_report *report,
				    const struct ht_crash_match *match)
{
	bool of_task = match->words.text[0] == 'U';

	return ht_crash_start_stack(
		report,
		(struct ht_crash_stack){ of_task ? HT_STACK_OF_TASK : HT_STACK_OF_INTERRUPTS });
}

/** `sp:     0x24031c80 Valid`, `bottom: 0x24031900` or `size:   0x00000700` */
static struct ht_error *set_bound(struct ht_crash_report *report,
				  const struct ht_crash_match *match)
{
	struct ht_crash_stack *stack = ht_crash_current_stack(report);

	if (!stack)
		return NULL;
	if (ht_span_starts_with(match->words, "sp"))
		stack->sp = match->number;
	else if (ht_span_starts_with(match->words, "bottom"))
		stack->base = match->number;
	else
		stack->size_bytes = match->number;
	return NULL;
}

/** `User sp memory region, stack pointer lies within stack` */
static struct ht_error *start_region(struct ht_crash_report *report,
				     const struct ht_crash_match *match)
{
	bool of_task = match->words.text[0] == 'U';

	report->notes[REGION_SP] = report->notes[WORD_COUNT] = 0;
	ht_vector_for_each(stack, &report->crash.stacks) {
		if ((stack->kind == HT_STACK_OF_TASK) == of_task)
			report->notes[REGION_SP] = stack->sp;
	}
	return NULL;
}

static bool take_word(struct ht_span *rest, uint64_t *ret)
{
	ht_span_skip_blanks(rest);
	size_t before = rest->length;

	return ht_span_take_prefix(rest, "0x") && ht_span_take_hex(rest, ret) &&
	       before - rest->length == sizeof("0x24031c80") - 1;
}

/** `0x24031c80 0x00000000<-- User sp`, downwards. Older releases step the address by 1. */
static struct ht_error *read_word(struct ht_crash_report *report, struct ht_span line, bool *taken)
{
	const char *start = ht_span_find(line, "0x");
	struct ht_span rest = ht_span_after(line, start ? (size_t)(start - line.text) : 0);
	uint64_t *notes = report->notes;
	uint64_t sp = notes[REGION_SP];
	uint64_t address = 0;
	uint64_t word = 0;

	if (!take_word(&rest, &address) || !take_word(&rest, &word))
		return NULL;
	*taken = true;
	report->crash.word_bytes = WORD_BYTES;
	uint64_t last = notes[LAST_ADDRESS];
	uint64_t step = notes[WORD_COUNT]++ ? last - address : 0;
	uint64_t scale = step == 1 ? WORD_BYTES : 1;
	// After a lost line, the step is unknown again.
	if ((step != 1 || !sp) && step != WORD_BYTES)
		notes[WORD_COUNT] = 1;
	if (notes[WORD_COUNT] == 2)
		HT_TRY(ht_crash_take_word(report, sp + (last - sp) * scale, notes[FIRST_WORD],
					  WORD_BYTES));
	notes[LAST_ADDRESS] = address;
	notes[FIRST_WORD] = word;
	if (notes[WORD_COUNT] == 1)
		return NULL;
	return ht_crash_take_word(report, sp + (address - sp) * scale, word, WORD_BYTES);
}

/** What it calls mmfsr and bfsr are the fault addresses. */
static struct ht_error *finish(struct ht_crash_report *report)
{
	struct ht_crash *crash = &report->crash;
	uint64_t value = 0;

	if (ht_crash_register(crash, "MMFSR", &value))
		HT_TRY(ht_crash_add_register(crash, ht_span_of("MMFAR"), value));
	if (ht_crash_register(crash, "BFSR", &value))
		HT_TRY(ht_crash_add_register(crash, ht_span_of("BFAR"), value));
	return NULL;
}

static const struct ht_crash_form forms[] = {
	{ "Begin Fault Log", HT_ROLE_LEAD, HT_FORM_SEPARATE },
	{ "Type:Assertion failed in file:%f at line: %l running task: %t$", HT_ROLE_HEADLINE, 0,
	  HT_CAUSE_ASSERT },
	{ "Type:%m in file:%* at line: %d running task: %t$", HT_ROLE_HEADLINE, HT_FORM_FAULT },
	{ "FW git-hash: %c$" },
	{ "exe return:%x", .register_name = "EXC_RETURN" },
	{ "IRQ stack:", .then = start_stack },
	{ "User stack:", .then = start_stack },
	{ "sp: %x", .flags = HT_FORM_ALONE, .then = set_bound },
	{ "bottom: %x", .then = set_bound },
	{ "size: %x", .then = set_bound },
	{ "Interrupt sp memory region", .then = start_region },
	{ "User sp memory region", .then = start_region },
	{ "END Fault Log", HT_ROLE_END },
	{ 0 },
};

static const struct ht_crash_format crashes = { forms, .read_line = read_word, .finish = finish };
extern const struct ht_dialect ht_px4_top;
static const struct ht_dialect *const listings[] = { &ht_px4_top, NULL };
static const struct ht_dialect dialect = { .listings = listings, .crashes = &crashes };

const struct ht_rtos ht_px4_rtos = { .name = "PX4",
				     .dialect = &dialect,
				     .assumes_frame_size = true };
