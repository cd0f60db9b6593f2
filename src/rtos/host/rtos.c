/* How a simulator or emulator dies on the host: AddressSanitizer, the C library, QEMU, the shell.
 */
#include <string.h>

#include "heaptally/console/crash_format.h"
#include "heaptally/console/dialect.h"
#include "heaptally/rtos/table.h"

/** `/src/ring.c:18:5`, or `(/lib/libc.so.6+0x27249)`, which is no source file. */
static struct ht_error *read_place(struct ht_crash_report *report, struct ht_span place,
				   struct ht_frame *frame)
{
	struct ht_span line = { "", 0 };
	uint64_t number = 0;

	if (ht_span_starts_with(place, "("))
		return NULL;
	if (ht_span_split(place, ":", &place, &line) && ht_span_take_decimal(&line, &number))
		frame->line = (uint32_t)number;
	return ht_crash_keep(report, place, &frame->file);
}

/** `#1 0x55d0c1a4b1f2 in ring_put /src/ring.c:18`. Only the first stack is the crash's. */
static struct ht_error *read_frame(struct ht_crash_report *report, struct ht_span line, bool *taken)
{
	const char *start = ht_span_find(line, " #");
	struct ht_crash_match match;
	struct ht_frame frame = { 0 };
	uint32_t id = 0;

	if (!start || !ht_crash_match_at(ht_span_after(line, (size_t)(start - line.text)),
					 " #%d 0x%x ", &match))
		return NULL;
	*taken = true;
	report->others_follow |= report->frames.count && ht_span_starts_with(match.words, " #0 ");
	if (report->others_follow || report->discarded || report->frames.count == CONFIG_MAX_FRAMES)
		return NULL;

	struct ht_span name = ht_span_trim(match.rest);
	(void)ht_span_split(name, " (BuildId", &name, &match.rest);
	const char *blank = memrchr(name.text, ' ', name.length);
	if (blank && ht_span_take_prefix(&name, "in ") && blank > name.text) {
		size_t length = (size_t)(blank - name.text);
		HT_TRY(read_place(report, ht_span_after(name, length + 1), &frame));
		HT_TRY(ht_crash_keep(report, (struct ht_span){ name.text, length },
				     &frame.function));
	}
	struct ht_location location = { match.number, &frame, 1, .kind = HT_ADDRESS_EXACT };
	HT_TRY(ht_stacks_add_named(report->stacks, &location, &id));
	return ht_vector_push(&report->frames, id);
}

#define SANITIZER(pattern)                                                              \
	{                                                                               \
		"ERROR: AddressSanitizer: " pattern, HT_ROLE_HEADLINE, HT_FORM_SEPARATE \
	}
#define HEAP(words)                                                            \
	{                                                                      \
		words, HT_ROLE_LEAD, HT_FORM_MESSAGE, HT_CAUSE_HEAP_CORRUPTION \
	}
#define SIGNAL(pattern, flags)                                                         \
	{                                                                              \
		pattern, HT_ROLE_HEADLINE, flags, HT_CAUSE_SIGNAL, .then = name_signal \
	}

/** `Segmentation fault (core dumped)` */
static struct ht_error *name_signal(struct ht_crash_report *report,
				    const struct ht_crash_match *match)
{
	struct ht_span name = match->words;
	struct ht_span rest;

	(void)ht_span_split(name, "(", &name, &rest);
	return ht_crash_keep(report, name, &report->crash.message);
}

static const struct ht_crash_form forms[] = {
	SANITIZER("%m on unknown address %a"),
	SANITIZER("%m on address %a"),
	SANITIZER("%m on 0x%a"),
	SANITIZER("%m$"),
	{ "READ of size", .access = HT_ACCESS_READ },
	{ "WRITE of size", .access = HT_ACCESS_WRITE },
	{ "caused by a READ", .access = HT_ACCESS_READ },
	{ "caused by a WRITE", .access = HT_ACCESS_WRITE },
	{ "SUMMARY: AddressSanitizer", HT_ROLE_END },

	HEAP("free(): double free detected"),
	HEAP("free(): invalid pointer"),
	HEAP("malloc(): corrupted top size"),
	HEAP("double free or corruption ("),
	{ "*** stack smashing detected ***", HT_ROLE_LEAD, HT_FORM_MESSAGE,
	  HT_CAUSE_STACK_OVERFLOW },
	{ "terminate called %m$", HT_ROLE_LEAD, 0, HT_CAUSE_SIGNAL },
	{ "Assertion `%m' failed.", HT_ROLE_HINT, 0, HT_CAUSE_ASSERT },

	{ "qemu: fatal: Lockup: %m$", HT_ROLE_HEADLINE, HT_FORM_FAULT, HT_CAUSE_LOCKUP },
	{ "qemu: fatal: %m$", HT_ROLE_HEADLINE },
	{ "qemu: hardware error: %m$", HT_ROLE_HEADLINE },
	{ "qemu: uncaught target signal %d (%m)", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	{ "XPSR=%x", HT_ROLE_END, .register_name = "XPSR" },

	SIGNAL("Segmentation fault$", 0),
	SIGNAL("Segmentation fault: 11", 0),
	SIGNAL("Segmentation fault (core dumped)", 0),
	SIGNAL("segmentation fault (core dumped)", 0),
	SIGNAL("Aborted$", HT_FORM_ALONE),
	SIGNAL("Aborted (core dumped)", 0),
	SIGNAL("Bus error (core dumped)", 0),
	SIGNAL("Illegal instruction (core dumped)", 0),
	SIGNAL("Floating point exception (core dumped)", 0),
	// GDB's words, for the signals that are not sent to end a run.
	{ "received signal SIGSEGV", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	{ "received signal SIGABRT", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	{ "received signal SIGBUS", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	{ "received signal SIGILL", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	{ "received signal SIGFPE", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	// A script's shell: `./run.sh: line 5:  4410 Aborted                 ./sim`
	{ "line %d: %d Segmentation fault", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	{ "line %d: %d Aborted", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	{ "line %d: %d Bus error", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	{ "line %d: %d Illegal instruction", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	{ "line %d: %d Floating point exception", HT_ROLE_HEADLINE, 0, HT_CAUSE_SIGNAL },
	{ 0 },
};

static const struct ht_crash_reason reasons[] = {
	{ "heap-", HT_CAUSE_HEAP_CORRUPTION },
	{ "attempting", HT_CAUSE_HEAP_CORRUPTION },
	{ "stack-overflow", HT_CAUSE_STACK_OVERFLOW },
	{ "out of memory", HT_CAUSE_OUT_OF_MEMORY },
	{ "allocation size", HT_CAUSE_OUT_OF_MEMORY },
	{ "SEGV", HT_CAUSE_BAD_ACCESS },
	{ "buffer-", HT_CAUSE_BAD_ACCESS },
	{ "use-after-", HT_CAUSE_BAD_ACCESS },
	{ "FPE", HT_CAUSE_DIVIDE_BY_ZERO },
	{ "ILL", HT_CAUSE_ILLEGAL_INSTRUCTION },
	{ "ABRT", HT_CAUSE_SIGNAL },
	{ 0 },
};

static const struct ht_crash_format crashes = { forms, reasons, .read_line = read_frame };
static const struct ht_dialect dialect = { .crashes = &crashes };

const struct ht_rtos ht_host_rtos = { .name = "host", .dialect = &dialect };
