/* ESP-IDF's panic output, and ESPHome's summary of it. */
#include "heaptally/console/crash_format.h"
#include "rtos/espidf/espidf.h"

/** `Core  1 register dump:`. The core that crashed comes first. */
static struct ht_error *start_core(struct ht_crash_report *report,
				   const struct ht_crash_match *match)
{
	(void)match;
	report->others_follow |= report->notes[0]++ > 0;
	return NULL;
}

/** `CPU 0: blink`: what ran while the watchdog starved. */
static struct ht_error *name_hog(struct ht_crash_report *report, const struct ht_crash_match *match)
{
	if (report->crash.stated_cause != HT_CAUSE_WATCHDOG ||
	    ht_span_starts_with(match->rest, "IDLE"))
		return NULL;
	return ht_crash_keep(report, match->rest, &report->crash.task);
}

static const struct ht_crash_form forms[] = {
	{ "Guru Meditation Error: Core %d panic'ed (%m)", HT_ROLE_HEADLINE, HT_FORM_FAULT },
	{ "Guru Meditation Error", HT_ROLE_HEADLINE, HT_FORM_FAULT },
	{ "abort() was called at PC", HT_ROLE_HEADLINE, 0, HT_CAUSE_ASSERT },
	{ "assert failed: %* %f:%l (%m)$", HT_ROLE_HEADLINE, 0, HT_CAUSE_ASSERT },
	{ "assert failed: %* %f:%l (", HT_ROLE_HEADLINE, 0, HT_CAUSE_ASSERT },
	{ "assert failed: 0x%x", HT_ROLE_HEADLINE, 0, HT_CAUSE_ASSERT },
	{ "assert failed: ", HT_ROLE_HINT, 0, HT_CAUSE_ASSERT },
	{ "***ERROR*** A stack overflow in task %t has been detected", HT_ROLE_LEAD, 0,
	  HT_CAUSE_STACK_OVERFLOW },
	{ "Stack smashing protect failure", HT_ROLE_LEAD, HT_FORM_MESSAGE,
	  HT_CAUSE_STACK_OVERFLOW },
	{ "CORRUPT HEAP: %m at %a", HT_ROLE_LEAD, HT_FORM_SURVIVABLE, HT_CAUSE_HEAP_CORRUPTION },
	{ "CORRUPT HEAP: ", HT_ROLE_LEAD, HT_FORM_SURVIVABLE, HT_CAUSE_HEAP_CORRUPTION },
	{ "Mem alloc fail. size %x caps %x", HT_ROLE_LEAD, HT_FORM_MESSAGE,
	  HT_CAUSE_OUT_OF_MEMORY },
	{ "ESP_ERROR_CHECK failed: %m at 0x", HT_ROLE_LEAD, 0, HT_CAUSE_ASSERT },
	{ "file: \"%f\" line %l" },
	{ "Task watchdog got triggered", HT_ROLE_HEADLINE, HT_FORM_SURVIVABLE | HT_FORM_MESSAGE,
	  HT_CAUSE_WATCHDOG },
	{ "CPU %d: ", .then = name_hog },
	{ "Stack canary watchpoint triggered (%t)", .cause = HT_CAUSE_STACK_OVERFLOW },
	{ "Detected in task \"%t\"" },
	{ "Core %d register dump:", HT_ROLE_BODY, .then = start_core },
	{ "ELF file SHA256: %e...", HT_ROLE_STAMP },
	{ "ELF file SHA256: %e$", .flags = HT_FORM_CONFIRMS },
	{ "CORE DUMP START", HT_ROLE_END },
	{ "Rebooting...", HT_ROLE_END },
	{ "CPU halted.", HT_ROLE_END },

	{ "CRASH DETECTED ON PREVIOUS BOOT", HT_ROLE_HEADLINE, HT_FORM_SEPARATE },
	{ "Reason: Fault - %m$", .flags = HT_FORM_FAULT },
	{ "Reason: %m$" },
	{ 0 },
};

static const struct ht_crash_reason reasons[] = {
	{ "LoadProhibited", HT_CAUSE_BAD_ACCESS, HT_ACCESS_READ },
	{ "StoreProhibited", HT_CAUSE_BAD_ACCESS, HT_ACCESS_WRITE },
	{ "Load access fault", HT_CAUSE_BAD_ACCESS, HT_ACCESS_READ },
	{ "Store access fault", HT_CAUSE_BAD_ACCESS, HT_ACCESS_WRITE },
	{ "LoadStore", HT_CAUSE_BAD_ACCESS },
	{ "InstrFetchProhibited", HT_CAUSE_BAD_CALL, HT_ACCESS_EXECUTE },
	{ "Instruction access fault", HT_CAUSE_BAD_CALL, HT_ACCESS_EXECUTE },
	{ "Illegal", HT_CAUSE_ILLEGAL_INSTRUCTION },
	{ "DivideByZero", HT_CAUSE_DIVIDE_BY_ZERO },
	{ "Stack protection fault", HT_CAUSE_STACK_OVERFLOW },
	{ "wdt", HT_CAUSE_WATCHDOG },
	{ 0 },
};

const struct ht_crash_format ht_espidf_crashes = { forms, reasons };
