#include "cli/leak_report.h"

#include "heaptally/view/slices.h"

enum { SHOWN_SUSPECTS = 20 };

struct ht_error *ht_leak_report_emit(struct ht_context *context, struct ht_firmware *firmware,
				     const struct ht_leaks *leaks, const struct ht_run *run)
{
	ht_scoped(ht_leak_findings) findings = { 0 };
	ht_owned(ht_result) *result = NULL;
	ht_owned(ht_result) *usage = NULL;
	ht_owned(ht_profile) *profile = NULL;
	ht_scoped(ht_slices) slices = { 0 };
	size_t top = ht_context_top(context, SHOWN_SUSPECTS);

	HT_TRY(ht_firmware_check(firmware, context));

	struct ht_leak_options options = { &firmware->wrappers, firmware->mismatch };
	HT_TRY(ht_leaks_judge(leaks, run, &options, &findings));
	HT_TRY(ht_leak_findings_warn(&findings, &context->warnings));
	HT_TRY(ht_leak_findings_result(&findings, top, &result));
	if (context->format->draws) {
		HT_TRY(ht_usage_chart(leaks, &findings, &usage));
		HT_TRY(ht_slice_leaks(&findings, top, "", &slices));
	}
	HT_TRY(ht_leak_findings_profile(&findings, &profile));
	return ht_context_emit(context, (struct ht_report){ .result = result,
							    .profile = profile,
							    .usage = usage,
							    .slices = &slices });
}
