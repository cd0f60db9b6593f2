#include "cli/explainer.h"

#include "heaptally/rtos/table.h"
#include "heaptally/view/crash.h"

struct ht_error *ht_firmware_explainer(struct ht_firmware *firmware, struct ht_context *context,
				       const char *elf_folder, struct ht_explainer **ret)
{
	struct ht_explainer_options options = {
		ht_rtos_table,		 firmware->stacks, &context->warnings, &firmware->program,
		&firmware->wrappers.all, elf_folder,	   firmware->options,
	};

	return ht_explainer_create(&options, ret);
}

struct ht_error *ht_run_explain_crashes(struct ht_run *run, struct ht_firmware *firmware,
					struct ht_context *context)
{
	ht_owned(ht_explainer) *explainer = NULL;
	ht_scoped(ht_buffer) text = { 0 };

	ht_vector_for_each(event, &run->events) {
		if (event->kind != HT_EVENT_CRASH || event->crash >= run->crashes.count)
			continue;
		struct ht_crash *crash = &run->crashes.items[event->crash];
		if (crash->trimmed)
			continue;
		if (!explainer)
			HT_TRY(ht_firmware_explainer(firmware, context, NULL, &explainer));
		HT_TRY(ht_crash_explain(explainer, crash, NULL));
		ht_crash_trim(crash);
		ht_buffer_clear(&text);
		ht_crash_add_summary(&text, crash);
		HT_TRY(ht_buffer_check(&text));
		event->text = ht_intern_text(&run->stacks->strings, text.items, text.count);
		if (!event->text)
			return &ht_out_of_memory;
	}
	return NULL;
}
