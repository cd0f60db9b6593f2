/* Fills in the crash from what the lines of its report matched. */
#include "console/crash/parts.h"

enum { LONGEST_TEXT = 200, MOST_STACKS = 8, MOST_STACK_BYTES = 1 << 20 };

struct ht_error *ht_crash_keep(struct ht_crash_report *report, struct ht_span text,
			       const char **field)
{
	if (*field || report->discarded || !text.text)
		return NULL;
	text = ht_span_trim(text);
	if (text.length == 0)
		return NULL;
	*field = ht_intern_text(&report->stacks->strings, text.text,
				HT_MIN(text.length, LONGEST_TEXT));
	return *field ? NULL : &ht_out_of_memory;
}

struct ht_error *ht_crash_start_stack(struct ht_crash_report *report, struct ht_crash_stack stack)
{
	report->others_follow |= report->crash.stacks.count == MOST_STACKS;
	return report->others_follow ? NULL : ht_vector_push(&report->crash.stacks, stack);
}

struct ht_crash_stack *ht_crash_current_stack(struct ht_crash_report *report)
{
	size_t count = report->crash.stacks.count;

	return count && !report->others_follow ? &report->crash.stacks.items[count - 1] : NULL;
}

struct ht_error *ht_crash_take_word(struct ht_crash_report *report, uint64_t address, uint64_t word,
				    size_t size)
{
	if (report->others_follow || report->discarded ||
	    report->crash.bytes.count >= MOST_STACK_BYTES || address > UINT64_MAX - size)
		return NULL;
	return ht_crash_add_word(&report->crash, address, word, size);
}

static void take_numbers(struct ht_crash *crash, const struct ht_crash_match *match)
{
	struct ht_span line = ht_match_text(match, 'l');
	struct ht_span pid = ht_match_text(match, 'p');
	struct ht_span address = ht_match_text(match, 'a');
	uint64_t value = 0;

	if (!crash->assert_line && ht_span_take_decimal(&line, &value) && value <= UINT32_MAX)
		crash->assert_line = (uint32_t)value;
	if (ht_span_take_decimal(&pid, &value) && value <= INT32_MAX)
		crash->pid = (int32_t)value;
	if (!crash->has_fault_address)
		crash->has_fault_address = ht_span_take_hex(&address, &crash->fault_address);
}

struct ht_error *ht_crash_apply(struct ht_crash_report *report, const struct ht_crash_form *form,
				const struct ht_crash_match *match)
{
	struct ht_crash *crash = &report->crash;

	HT_TRY(ht_crash_keep(
		report, form->flags & HT_FORM_MESSAGE ? match->words : ht_match_text(match, 'm'),
		&crash->message));
	HT_TRY(ht_crash_keep(report, ht_match_text(match, 't'), &crash->task));
	HT_TRY(ht_crash_keep(report, ht_match_text(match, 'f'), &crash->assert_file));
	HT_TRY(ht_crash_keep(report, ht_match_text(match, 'v'), &crash->version));
	HT_TRY(ht_crash_keep(report, ht_match_text(match, 'c'), &crash->commit));
	HT_TRY(ht_crash_keep(report, ht_match_text(match, 'e'), &crash->elf_digest));
	take_numbers(crash, match);
	// The first cause brought on the later ones, but an overflow is named after its fault.
	if (crash->stated_cause == HT_CAUSE_OTHER || form->cause == HT_CAUSE_STACK_OVERFLOW)
		crash->stated_cause = form->cause;
	if (crash->access == HT_ACCESS_UNKNOWN)
		crash->access = form->access;
	crash->is_fault |= (form->flags & HT_FORM_FAULT) != 0;
	if (form->register_name && !report->others_follow)
		HT_TRY(ht_crash_add_register(crash, ht_span_of(form->register_name),
					     match->number));
	report->others_follow |= (form->flags & HT_FORM_OTHERS_FOLLOW) != 0;
	return form->then ? form->then(report, match) : NULL;
}

static void read_reason(struct ht_crash *crash, const struct ht_crash_reason *reason)
{
	for (; reason && reason->words; reason++) {
		if (!ht_span_find(ht_span_of(crash->message), reason->words))
			continue;
		crash->stated_cause = reason->cause;
		if (crash->access == HT_ACCESS_UNKNOWN)
			crash->access = reason->access;
		return;
	}
}

struct ht_error *ht_crash_finish(struct ht_crash_report *report,
				 const struct ht_crash_format *format)
{
	struct ht_crash *crash = &report->crash;
	size_t bounded = 0;

	ht_vector_for_each(stack, &crash->stacks) {
		if (stack->base && stack->size_bytes)
			crash->stacks.items[bounded++] = *stack;
	}
	crash->stacks.count = bounded;
	if (format && format->finish)
		HT_TRY(format->finish(report));
	if (format && crash->message && crash->stated_cause == HT_CAUSE_OTHER)
		read_reason(crash, format->reasons);
	// A fault's handler may end in an assertion, whose file says nothing about the fault.
	if (crash->is_fault && crash->stated_cause == HT_CAUSE_ASSERT)
		crash->stated_cause = HT_CAUSE_OTHER;
	if (crash->is_fault || !crash->assert_file) {
		crash->assert_file = NULL;
		crash->assert_line = 0;
	}
	if (crash->version || crash->elf_digest)
		HT_TRY(ht_stacks_add_stamp(report->stacks, ht_span_of(crash->version ?: ""),
					   ht_span_of(crash->elf_digest ?: ""),
					   &(struct ht_build_stamp){ 0 }));
	if (report->frames.count == 0)
		return NULL;
	return ht_stacks_add(report->stacks, report->frames.items, report->frames.count,
			     &crash->printed_stack);
}
