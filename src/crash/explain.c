#include "crash/cause.h"
#include "heaptally/memory/core.h"
#include "heaptally/program/calibration/stamp.h"

static struct ht_error *collect_patterns(struct ht_explainer *explainer, const struct ht_rtos *rtos)
{
	const char *const library[] = { rtos->crash_code.library, rtos->crash_code.allocator,
					rtos->crash_code.reporters,
					rtos->crash_code.exception_entries, rtos->wrappers };

	for (size_t i = 0; i < HT_COUNT_OF(library); i++)
		HT_TRY(ht_patterns_add_list(&explainer->library, library[i] ?: ""));
	HT_TRY(ht_patterns_add_list(&explainer->reporters, rtos->crash_code.reporters ?: ""));
	HT_TRY(ht_patterns_add_list(&explainer->allocator, rtos->crash_code.allocator ?: ""));
	return ht_patterns_add_list(&explainer->exception_entries,
				    rtos->crash_code.exception_entries ?: "");
}

struct ht_error *ht_explainer_create(const struct ht_explainer_options *options,
				     struct ht_explainer **ret)
{
	ht_owned(ht_explainer) *explainer = calloc(1, sizeof(*explainer));
	if (!explainer)
		return &ht_out_of_memory;

	explainer->options = *options;
	for (const struct ht_rtos *const *rtos = options->rtos_table; *rtos; rtos++)
		HT_TRY(collect_patterns(explainer, *rtos));
	HT_TRY(ht_builds_open(explainer));
	*ret = ht_take(explainer);
	return NULL;
}

void ht_explainer_destroy(struct ht_explainer *explainer)
{
	if (!explainer)
		return;
	ht_builds_close(explainer);
	ht_patterns_deinit(&explainer->reporters);
	ht_patterns_deinit(&explainer->exception_entries);
	ht_patterns_deinit(&explainer->allocator);
	ht_patterns_deinit(&explainer->library);
	ht_intern_deinit(&explainer->rules);
	free(explainer);
}

static void attempt_deinit(struct ht_attempt *attempt)
{
	ht_trace_deinit(&attempt->trace);
}

static const char *path_of(const struct ht_build *build)
{
	return build->program->images.items[0].elf->path;
}

static struct ht_error *try_build(struct ht_attempt *attempt, struct ht_memory memory)
{
	if (attempt->build)
		HT_TRY(ht_build_match_stamp(attempt->build, attempt->crash, &attempt->match));
	if (attempt->match != HT_BUILD_REFUTED)
		ht_attempt_decode(attempt, memory);
	return attempt->match == HT_BUILD_REFUTED ? NULL : ht_attempt_trace(attempt);
}

/** Orders attempts by how well their build fits: positive if that of @p a fits better. */
static int compare_fit(const struct ht_attempt *a, const struct ht_attempt *b)
{
	return HT_COMPARE(a->match == HT_BUILD_CONFIRMED, b->match == HT_BUILD_CONFIRMED) ?:
		       HT_COMPARE(b->misses, a->misses)					  ?:
		       HT_COMPARE(a->trace.whole, b->trace.whole)			  ?:
		       HT_COMPARE(a->fits, b->fits);
}

static struct ht_error *warn_refuted(const struct ht_attempt *attempt)
{
	const struct ht_explainer *explainer = attempt->explainer;
	struct ht_warnings *warnings = explainer->options.warnings;
	struct ht_build *build = explainer->builds.items;
	const struct ht_crash *crash = attempt->crash;
	enum ht_build_match stamp = HT_BUILD_NO_ELF;

	if (explainer->options.elf_folder)
		return ht_warn(warnings, "elf-mismatch",
			       "no ELF in %s is the build %s%s, so its crashes have no names",
			       explainer->options.elf_folder, crash->version ? "" : "that printed ",
			       crash->version ?: crash->place.file);
	HT_TRY(ht_build_match_stamp(build, crash, &stamp));
	if (stamp == HT_BUILD_REFUTED)
		return ht_stamp_warn(&build->program->images, ht_crash_stamp(crash), warnings);
	return ht_warn(
		warnings, "elf-mismatch",
		"%s is not the build that crashed in %s: the registers and return addresses do "
		"not fit its code, so nothing is named. Use the ELF that was running",
		path_of(build), crash->place.file);
}

static struct ht_error *warn_of_doubts(const struct ht_attempt *best, const struct ht_build *rival)
{
	struct ht_warnings *warnings = best->explainer->options.warnings;

	if (best->match == HT_BUILD_CONFIRMED)
		return NULL;
	if (rival)
		HT_TRY(ht_warn(
			warnings, "elf-ambiguous",
			"%s and %s fit a crash equally well; the first is used, and its lines "
			"may be wrong",
			path_of(best->build), path_of(rival)));
	// An interrupt leaves one pc among the printed frames.
	if (best->misses <= (size_t)best->crash->findings.in_interrupt)
		return NULL;
	return ht_warn(
		warnings, "unfit-frames",
		"a return address in %s does not follow a call in %s, so names may be wrong: "
		"the stack or the log is damaged there, or the build is slightly different",
		best->crash->place.file, path_of(best->build));
}

/** Leaves @p best without a build if none fits. @p rival is one that fits as well as the best. */
static struct ht_error *choose_build(struct ht_attempt *best, struct ht_memory memory,
				     const struct ht_build **rival)
{
	struct ht_explainer *explainer = best->explainer;

	ht_vector_for_each(build, &explainer->builds) {
		struct ht_attempt attempt = { explainer, best->crash, build };
		struct ht_error *error = try_build(&attempt, memory);
		// Among many, an ELF is not chosen merely because nothing speaks against it.
		bool fits = attempt.match == HT_BUILD_CONFIRMED ||
			    (attempt.match == HT_BUILD_UNCONFIRMED &&
			     (attempt.fits || !build->own_stacks));
		int order = !fits ? -1 : best->build ? compare_fit(&attempt, best) : 1;

		if (order >= 0)
			*rival = order == 0 ? build : NULL;
		if (order > 0)
			HT_SWAP(attempt, *best);
		attempt_deinit(&attempt);
		HT_TRY(error);
	}
	return NULL;
}

static struct ht_error *find_variable(const struct ht_attempt *attempt, struct ht_crash *crash)
{
	const struct ht_loaded_image *image = attempt->build->program->images.items;

	if (!crash->has_fault_address)
		return NULL;
	if (image->elf->data.count == 0)
		HT_TRY(ht_elf_read_data_symbols(image->elf));
	const struct ht_symbol *variable =
		ht_elf_find_data(image->elf, crash->fault_address - image->offset);
	return variable ? ht_explainer_keep(attempt->explainer, variable->name,
					    &crash->findings.variable) :
			  NULL;
}

static struct ht_error *explain(struct ht_attempt *best, struct ht_crash *crash,
				const struct ht_core *core, struct ht_memory memory)
{
	const struct ht_explainer *explainer = best->explainer;
	const struct ht_build *rival = NULL;

	HT_TRY(choose_build(best, memory, &rival));
	if (!best->build)
		HT_TRY(try_build(best, memory));
	if (best->build)
		HT_TRY(ht_trace_add_tail_calls(&best->build->program->images, &best->state,
					       &best->trace));
	HT_TRY(ht_attempt_name(best, crash));
	ht_attempt_note_fault(best, crash);
	if (core && best->build)
		HT_TRY(ht_attempt_walk_heaps(best, core, crash));
	ht_attempt_find_cause(best, crash);
	crash->findings.cut_short = best->trace.cut_short;
	crash->findings.build = best->match;
	if (!best->build && explainer->builds.count) {
		crash->findings.build = HT_BUILD_REFUTED;
		return warn_refuted(best);
	}
	if (!best->build)
		return NULL;
	HT_TRY(ht_explainer_keep(explainer, path_of(best->build), &crash->findings.elf));
	HT_TRY(find_variable(best, crash));
	return warn_of_doubts(best, rival);
}

struct ht_error *ht_crash_explain(struct ht_explainer *explainer, struct ht_crash *crash,
				  const struct ht_core *core)
{
	ht_cleanup_free struct ht_memory_range *segments =
		ht_new_array(struct ht_memory_range, crash->ranges.count);
	__attribute__((cleanup(attempt_deinit))) struct ht_attempt best = { explainer, crash };
	struct ht_memory printed = { segments, crash->ranges.count };

	if (!segments)
		return &ht_out_of_memory;
	for (size_t i = 0; i < crash->ranges.count; i++) {
		const struct ht_crash_range *range = &crash->ranges.items[i];
		segments[i] = (struct ht_memory_range){ range->address, range->size_bytes,
							crash->bytes.items + range->offset };
	}
	crash->frames.count = 0;
	crash->findings = (struct ht_crash_findings){ 0 };
	return explain(&best, crash, core, core ? core->memory : printed);
}
