/* RT-Thread's faults and assertions. */
#include "heaptally/console/crash_format.h"
#include "heaptally/console/dialect.h"
#include "heaptally/rtos/table.h"

static const struct ht_crash_form forms[] = {
	{ "hard fault on thread: %t$", HT_ROLE_HEADLINE, HT_FORM_FAULT | HT_FORM_AFTER_REGISTERS },
	{ "hard fault on handler", HT_ROLE_HEADLINE, HT_FORM_FAULT | HT_FORM_AFTER_REGISTERS },
	{ "assertion failed at function:%m, line number:%d", HT_ROLE_HEADLINE, HT_FORM_MESSAGE,
	  HT_CAUSE_ASSERT },
	{ "thread:%t stack overflow$", HT_ROLE_HEADLINE, 0, HT_CAUSE_STACK_OVERFLOW },
	{ "SCB_CFSR_BFSR:%x %m$", .cause = HT_CAUSE_BAD_ACCESS },
	{ "SCB->BFAR:%a" },
	{ 0 },
};

static const struct ht_sign signs[] = { { "Thread Operating System", HT_SIGN_BOOT }, { 0 } };
static const struct ht_crash_format crashes = { forms };
static const struct ht_dialect dialect = { .marks =
						   (const char *const[]){ "msh >", "msh />", NULL },
					   .signs = signs,
					   .crashes = &crashes };

const struct ht_rtos ht_rtthread_rtos = {
	.name = "RT-Thread",
	.dialect = &dialect,
	.advice.sites = "build RT-Thread with RT_USING_MEMTRACE, whose `memtrace` names each "
			"block's thread",
	.advice.dump = "no listing of RT-Thread's blocks is read, so run `free` after each round",
};
