#include "heaptally/view/crash.h"

#include <inttypes.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "heaptally/view/verify.h"

/** Members and small indexes lead this far from a null pointer. */
enum { NEAR_NULL_BYTES = 4096 };

/** Whether it is near four equal bytes, as 0x41414141 plus a member's offset is. */
static bool looks_like_fill(uint64_t address)
{
	uint32_t top = (uint32_t)address >> 24;

	return top && top != 0xff &&
	       (uint32_t)address - top * 0x01010101U + NEAR_NULL_BYTES < 2 * NEAR_NULL_BYTES;
}

static void add_address(struct ht_buffer *text, const struct ht_crash *crash)
{
	uint64_t address = crash->fault_address;

	if (!crash->has_fault_address) {
		ht_buffer_add_text(text, "an unknown address");
		return;
	}
	ht_buffer_printf(text, "0x%" PRIx64, address);
	if (address < NEAR_NULL_BYTES)
		ht_buffer_add_text(text,
				   address ? ", just past a null pointer" : ", a null pointer");
	else if (crash->findings.variable)
		ht_buffer_printf(text, ", in %s", crash->findings.variable);
	else if (looks_like_fill(address))
		ht_buffer_add_text(text, ", which looks like data written over a pointer");
}

static void add_symptom(struct ht_buffer *text, const struct ht_crash *crash)
{
	static const char *const accesses[] = { [HT_ACCESS_UNKNOWN] = "bad access to ",
						[HT_ACCESS_READ] = "read from ",
						[HT_ACCESS_WRITE] = "write to ",
						[HT_ACCESS_EXECUTE] = "jump to " };
	static const char *const causes[] = {
		[HT_CAUSE_OTHER] = "crash",
		[HT_CAUSE_ASSERT] = "failed assertion",
		[HT_CAUSE_ILLEGAL_INSTRUCTION] = "illegal instruction",
		[HT_CAUSE_DIVIDE_BY_ZERO] = "division by zero",
		[HT_CAUSE_STACK_OVERFLOW] = "stack overflow",
		[HT_CAUSE_HEAP_CORRUPTION] = "heap damage",
		[HT_CAUSE_OUT_OF_MEMORY] = "out of memory",
		[HT_CAUSE_WATCHDOG] = "watchdog timeout",
		[HT_CAUSE_LOCKUP] = "CPU lock-up",
		[HT_CAUSE_SIGNAL] = "fatal signal",
	};
	enum ht_crash_cause symptom = crash->findings.symptom;
	const char *detail = crash->findings.reason;

	if (causes[symptom]) {
		ht_buffer_add_text(text,
				   symptom || !crash->is_fault ? causes[symptom] : "CPU fault");
		detail = detail ?: crash->message;
	} else {
		ht_buffer_add_text(
			text,
			accesses[symptom == HT_CAUSE_BAD_CALL ? HT_ACCESS_EXECUTE : crash->access]);
		add_address(text, crash);
		detail = detail ?: crash->has_fault_address ? NULL : crash->message;
	}
	if (detail && *detail)
		ht_buffer_printf(text, " (%s)", detail);
	if (symptom == HT_CAUSE_ASSERT && crash->assert_file && *crash->assert_file)
		ht_buffer_printf(text, " at %s:%" PRIu32, crash->assert_file, crash->assert_line);
}

/** Adds what happened, as a clause: "write to 0x10, just past a null pointer". */
static void add_what(struct ht_buffer *text, const struct ht_crash *crash)
{
	const struct ht_crash_findings *findings = &crash->findings;

	if (findings->allocator) {
		ht_buffer_printf(text, "heap damage, met in %s: ", findings->allocator);
	} else if (findings->overflow_bytes) {
		ht_buffer_printf(text, "stack overflow, %s bytes past the end of the %s-byte stack",
				 ht_grouped((int64_t)findings->overflow_bytes).text,
				 ht_grouped((int64_t)findings->stack_bytes).text);
		if (findings->symptom == HT_CAUSE_STACK_OVERFLOW)
			return;
		ht_buffer_add_text(text, "; then ");
	} else if (crash->cause != findings->symptom) {
		ht_buffer_printf(text, "stack overflow, with all %s bytes of the stack used; then ",
				 ht_grouped((int64_t)findings->stack_bytes).text);
	}
	add_symptom(text, crash);
}

static void add_task(struct ht_buffer *text, const struct ht_crash *crash)
{
	bool has_pid = crash->pid != HT_PID_UNKNOWN;

	if (crash->findings.in_interrupt)
		ht_buffer_add_text(text, crash->task || has_pid ? "in an interrupt, over " :
								  "in an interrupt");
	else
		ht_buffer_add_text(text, crash->task || has_pid ? "in " : "in an unknown task");
	if (crash->task)
		ht_buffer_printf(text, "task %s", crash->task);
	if (has_pid)
		ht_buffer_printf(text, crash->task ? " (pid %" PRId32 ")" : "pid %" PRId32,
				 crash->pid);
}

static void add_site(struct ht_buffer *text, const struct ht_crash *crash)
{
	const struct ht_crash_findings *findings = &crash->findings;
	const struct ht_frame *site = findings->site;
	bool guessed = crash->frames.items[findings->site_index].found_by == HT_FOUND_BY_SCAN;

	ht_buffer_printf(text, "%s%s %s", guessed ? "perhaps " : "",
			 findings->imprecise ? "near" : "at", site->function);
	if (site->file && site->line)
		ht_buffer_printf(text, " (%s:%" PRIu32 ")", ht_path_tail(site->file, 2),
				 site->line);
}

void ht_crash_add_summary(struct ht_buffer *text, const struct ht_crash *crash)
{
	add_what(text, crash);
	if (crash->task || crash->pid != HT_PID_UNKNOWN || crash->findings.in_interrupt) {
		ht_buffer_add_text(text, ", ");
		add_task(text, crash);
	}
	if (crash->findings.site) {
		ht_buffer_add_text(text, ", ");
		add_site(text, crash);
	} else if (crash->findings.build == HT_BUILD_REFUTED) {
		ht_buffer_add_text(text, "; the ELF is not the build that crashed");
	}
}

static void add_block(struct ht_buffer *text, const struct ht_crash *crash)
{
	const struct ht_block *block = &crash->findings.block;
	uint64_t offset = crash->fault_address - block->address;
	uint64_t usable = block->size_bytes - block->overhead_bytes;
	bool inside = offset < usable;

	ht_buffer_printf(text, "\nThe address lies %s bytes %s the %s%s-byte block at 0x%" PRIx64,
			 ht_grouped((int64_t)(inside ? offset : offset - usable)).text,
			 inside ? "into" : "past the end of",
			 crash->findings.block_is_free ? "freed " : "",
			 ht_grouped((int64_t)usable).text, block->address);
	if (!crash->findings.block_is_free && block->pid >= 0)
		ht_buffer_printf(text, ", which pid %" PRId32 " allocated", block->pid);
	ht_buffer_add_text(text, ".");
}

static void add_notes(struct ht_buffer *text, const struct ht_crash *crash)
{
	const struct ht_crash_findings *findings = &crash->findings;
	size_t guesses = 0;

	ht_vector_for_each(frame, &crash->frames)
		guesses += frame->found_by == HT_FOUND_BY_SCAN;
	if (findings->allocator)
		ht_buffer_add_text(text,
				   "\nThe harm was done earlier: look for a double free, a free of "
				   "a bad pointer, a write past a block, or a write after free.");
	if (findings->bad_return)
		ht_buffer_add_text(text, "\nNo call leads there, so a return address was probably "
					 "overwritten: look for a "
					 "write past a local array. The function that returned is "
					 "no longer on the stack.");
	if (crash->cause == HT_CAUSE_LOCKUP)
		ht_buffer_add_text(text, "\nThis is a second fault, in the handling of the first. "
					 "A stack overflow often ends so.");
	if (findings->stack_filled && !findings->overflow_bytes)
		ht_buffer_add_text(
			text, crash->cause == HT_CAUSE_STACK_OVERFLOW ?
				      "\nThe calls that filled the stack may have returned." :
				      "\nThe task's stack has been full, and may have overflowed.");
	if (findings->block.size_bytes)
		add_block(text, crash);
	if (findings->heap_is_sound)
		ht_buffer_add_text(text, "\nThe core's heap shows no damage.");
	if (findings->damage.evidence) {
		ht_buffer_add_text(text,
				   "\nThe core's heap is damaged; 'heaptally verify' lists all. ");
		ht_problem_describe(text, &findings->damage,
				    (struct ht_label){ .pid = findings->damage.culprit.pid });
	}
	if (crash->outlived)
		ht_buffer_add_text(text,
				   "\nThe target may have run on, and reused the task's stack.");
	if (findings->cut_short)
		ht_buffer_add_text(
			text,
			"\nPart of the stack is not in the report, so callers may be missing.");
	if (guesses == 1)
		ht_buffer_add_text(text, "\nThe last frame is a guess.");
	else if (guesses)
		ht_buffer_printf(text, "\nThe last %zu frames are guesses.", guesses);
}

void ht_crash_add_explanation(struct ht_buffer *text, const struct ht_crash *crash)
{
	static const char *const unnamed[] = {
		[HT_BUILD_NO_ELF] = "at an unknown line: give the firmware's ELF with -e",
		[HT_BUILD_UNCONFIRMED] =
			"at an unknown line: the report has no frame that the ELF names",
		[HT_BUILD_CONFIRMED] =
			"at an unknown line: the report has no frame that the ELF names",
		[HT_BUILD_REFUTED] = "at an unknown line: the ELF is not the build that crashed",
	};

	add_what(text, crash);
	ht_buffer_add_text(text, "\n");
	add_task(text, crash);
	ht_buffer_add_text(text, "\n");
	if (crash->findings.site)
		add_site(text, crash);
	else
		ht_buffer_add_text(text, unnamed[crash->findings.build]);
	add_notes(text, crash);
}
