/* Zephyr's fatal errors. */
#include "heaptally/console/crash_format.h"
#include "heaptally/console/dialect.h"
#include "heaptally/rtos/table.h"

/** ` 0: fp: 80005f70   ra: 80000a2c [sensor_read+0x1c]` */
static bool parse_call_trace(struct ht_span line, struct ht_backtrace_line *ret)
{
	const char *mark = ht_span_find(line, ": fp: ");
	struct ht_crash_match match;

	if (!mark || !ht_crash_match_at(ht_span_after(line, (size_t)(mark - line.text)),
					": fp: %x ra: %x", &match))
		return false;
	size_t digits = ht_match_text(&match, 'x').length;
	ret->head.damaged = digits != 8 && digits != 16;
	if (!ret->head.damaged)
		ht_backtrace_line_add(ret, match.number);
	return true;
}

static const struct ht_backtrace_form backtrace_forms[] = {
	{ parse_call_trace, HT_ADDRESS_RETURN, .of_thread = true, .line_per_frame = true },
	{ 0 },
};

/** `Current thread: 0x20001100 (main)` */
static struct ht_error *name_thread(struct ht_crash_report *report,
				    const struct ht_crash_match *match)
{
	struct ht_span name = ht_span_trim(match->rest);

	if (!ht_span_ends_with(name, ")") || ht_span_equals(name, "unknown)"))
		return NULL;
	name.length--;
	return ht_crash_keep(report, name, &report->crash.task);
}

#define REASON(words, ...)                                          \
	{                                                           \
		words, HT_ROLE_DETAIL, HT_FORM_MESSAGE, __VA_ARGS__ \
	}

static const struct ht_crash_form forms[] = {
	{ "ASSERTION FAIL [%m] @ %f:%l", HT_ROLE_LEAD, 0, HT_CAUSE_ASSERT },
	{ "ASSERTION FAIL @ %f:%l", HT_ROLE_LEAD, 0, HT_CAUSE_ASSERT },
	// It may be followed by the fault that it was escalated from.
	{ "***** HARD FAULT *****", HT_ROLE_LEAD, HT_FORM_FAULT },
	{ "***** %* FAULT *****", HT_ROLE_LEAD, HT_FORM_FAULT },
	{ "mcause: %d, %m$", HT_ROLE_LEAD, HT_FORM_FAULT, .register_name = "MCAUSE" },
	{ ">>> ZEPHYR FATAL ERROR 2:", HT_ROLE_HEADLINE, HT_FORM_AFTER_REGISTERS,
	  HT_CAUSE_STACK_OVERFLOW },
	{ ">>> ZEPHYR FATAL ERROR %d: %m on CPU", HT_ROLE_HEADLINE, HT_FORM_AFTER_REGISTERS },
	{ ">>> ZEPHYR FATAL ERROR", HT_ROLE_HEADLINE, HT_FORM_AFTER_REGISTERS },

	REASON("Data Access Violation", HT_CAUSE_BAD_ACCESS),
	REASON("Precise data bus error", HT_CAUSE_BAD_ACCESS),
	REASON("Imprecise data bus error", HT_CAUSE_BAD_ACCESS),
	REASON("Unaligned memory access", HT_CAUSE_BAD_ACCESS),
	REASON("Instruction Access Violation", HT_CAUSE_BAD_CALL, HT_ACCESS_EXECUTE),
	REASON("Instruction bus error", HT_CAUSE_BAD_CALL, HT_ACCESS_EXECUTE),
	REASON("Illegal use of the EPSR", HT_CAUSE_BAD_CALL, HT_ACCESS_EXECUTE),
	REASON("Attempt to execute undefined instruction", HT_CAUSE_ILLEGAL_INSTRUCTION),
	REASON("Division by zero", HT_CAUSE_DIVIDE_BY_ZERO),
	REASON("Stack overflow", HT_CAUSE_STACK_OVERFLOW),
	{ "MMFAR Address: %a" },
	{ "BFAR Address: %a" },
	{ "mtval: %x", .register_name = "MTVAL" },
	{ "EXC_RETURN: %x", .register_name = "EXC_RETURN" },
	{ "Faulting instruction address (r15/pc): %x", .register_name = "PC" },
	// Rows that start with `sp:` come from a scan of the stack, and may be stale.
	{ ": sp: %x ra: %x" },
	{ "Current thread: %* (", .then = name_thread },
	{ "Halting system", HT_ROLE_END },
	{ 0 },
};

static const struct ht_sign signs[] = { { "*** Booting Zephyr", HT_SIGN_BOOT }, { 0 } };
static const struct ht_crash_format crashes = { forms };
static const struct ht_dialect dialect = { .marks = (const char *const[]){ "uart:~$", NULL },
					   .signs = signs,
					   .backtrace_forms = backtrace_forms,
					   .crashes = &crashes };

const struct ht_rtos ht_zephyr_rtos = {
	.name = "Zephyr",
	.dialect = &dialect,
	.advice.sites = "build Zephyr with CONFIG_SYS_HEAP_LISTENER and log each allocation",
	.advice.dump = "no listing of Zephyr's blocks is read, so print the figures of "
		       "sys_heap_runtime_stats_get() after each round",
};
