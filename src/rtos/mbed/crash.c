/* Mbed OS's fault handler and error report. */
#include "heaptally/console/crash_format.h"

/** The three parts of CFSR are printed one by one. */
static struct ht_error *finish(struct ht_crash_report *report)
{
	struct ht_crash *crash = &report->crash;
	uint64_t memory = 0;
	uint64_t bus = 0;
	uint64_t usage = 0;

	if (!ht_crash_register(crash, "MMFSR", &memory) ||
	    !ht_crash_register(crash, "BFSR", &bus) || !ht_crash_register(crash, "UFSR", &usage))
		return NULL;
	return ht_crash_add_register(crash, ht_span_of("CFSR"), memory | bus << 8 | usage << 16);
}

/** `Location: 0x8002F4B`: where the error was raised. A fault has its registers instead. */
static struct ht_error *take_location(struct ht_crash_report *report,
				      const struct ht_crash_match *match)
{
	uint32_t location = 0;

	if (report->crash.is_fault || report->discarded || report->frames.count || !match->number)
		return NULL;
	HT_TRY(ht_stacks_add_location(report->stacks, HT_IMAGE_NONE, HT_ADDRESS_RETURN,
				      match->number, &location));
	return ht_vector_push(&report->frames, location);
}

static const struct ht_crash_form forms[] = {
	{ "++ MbedOS Fault Handler", HT_ROLE_LEAD, HT_FORM_FAULT },
	{ "++ MbedOS Error Info", HT_ROLE_HEADLINE },
	{ "FaultType: %m$" },
	{ "Error Status: %x Code: 324 ", .cause = HT_CAUSE_ASSERT },
	{ "Error Message: %m$" },
	{ "Location: %x", .then = take_location },
	{ "File: %f+%l$" },
	{ "Current Thread: %t Id:" },
	{ "-- MbedOS Error Info --", HT_ROLE_END },
	{ 0 },
};

static const struct ht_crash_reason reasons[] = {
	{ "tack overflow", HT_CAUSE_STACK_OVERFLOW },
	{ "out of memory", HT_CAUSE_OUT_OF_MEMORY },
	{ "ssertion failed", HT_CAUSE_ASSERT },
	{ 0 },
};

const struct ht_crash_format ht_mbed_crashes = { forms, reasons, .has_short_rows = true,
						 .finish = finish };
