/* Names a crash's frames, leaves out the handler's, and finds the first of the user's own. */
#include "crash/explainer.h"

/** A frame of a location: the @c inner of those inlined into the one at @c index. */
struct position {
	size_t index;
	uint32_t inner;
};

struct ht_error *ht_explainer_keep(const struct ht_explainer *explainer, const char *text,
				   const char **ret)
{
	*ret = ht_intern_text(&explainer->options.stacks->strings, text, strlen(text));
	return *ret ? NULL : &ht_out_of_memory;
}

bool ht_frame_matches(const struct ht_patterns *patterns, const struct ht_frame *frame)
{
	return ht_patterns_match(patterns, frame->function) ||
	       ht_patterns_match(patterns, frame->file);
}

static const struct ht_frame *container_of(struct ht_frames frames)
{
	return &frames.items[frames.count - 1];
}

/** A sanitizer prints the names itself. */
static struct ht_frames given_names(const struct ht_attempt *attempt, size_t index)
{
	const struct ht_stacks *stacks = attempt->explainer->options.stacks;
	struct ht_stack printed = ht_stacks_get(stacks, attempt->crash->printed_stack);
	const struct ht_trace_frame *frame = &attempt->trace.items[index];

	if (!frame->printed_number)
		return ht_unknown_frames;
	const struct ht_location *location =
		&stacks->locations.items[printed.locations[frame->printed_number - 1]];
	return location->names_given ?
		       (struct ht_frames){ location->frames, location->frame_count } :
		       ht_unknown_frames;
}

static struct ht_error *look_up(const struct ht_attempt *attempt, struct ht_frames *ret)
{
	size_t count = attempt->trace.count;
	ht_cleanup_free uint64_t *addresses = ht_new_array(uint64_t, count);

	if (!addresses)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++)
		addresses[i] = attempt->trace.items[i].instruction;
	if (attempt->build)
		HT_TRY(ht_images_name(&attempt->build->program->images, addresses, count, ret));
	for (size_t i = 0; i < count; i++) {
		struct ht_frames given = given_names(attempt, i);
		if (!attempt->build || given.items->function)
			ret[i] = given;
	}
	return NULL;
}

/** The first frame after the last reporter, and after the exception's way to that. */
static struct position skip_handler(const struct ht_attempt *attempt, const struct ht_frames *names)
{
	const struct ht_explainer *explainer = attempt->explainer;
	size_t count = attempt->trace.count;
	struct position start = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (attempt->starts_at_fault &&
		    attempt->trace.items[i].found_by == HT_FOUND_BY_SCAN)
			break;
		for (uint32_t inner = 0; inner < names[i].count; inner++) {
			if (ht_patterns_match(&explainer->reporters,
					      names[i].items[inner].function))
				start = inner + 1 < names[i].count ?
						(struct position){ i, inner + 1 } :
						(struct position){ i + 1 };
		}
	}
	while (start.index && start.index < count &&
	       ht_patterns_match(&explainer->exception_entries,
				 container_of(names[start.index])->function))
		start = (struct position){ start.index + 1 };
	return start;
}

static bool is_own(const struct ht_explainer *explainer, const struct ht_location *location,
		   const struct ht_frame *frame)
{
	const struct ht_patterns *wrappers = explainer->options.wrappers;

	// A helper that was inlined into a library's function is the library's too.
	for (const struct ht_frame *outer = frame; outer <= ht_location_container(location);
	     outer++) {
		if (ht_frame_matches(&explainer->library, outer) ||
		    (wrappers && ht_patterns_match(wrappers, outer->function)))
			return false;
	}
	return true;
}

static void find_site(const struct ht_explainer *explainer, struct ht_crash *crash)
{
	struct ht_crash_findings *findings = &crash->findings;

	for (size_t i = 0; i < crash->frames.count; i++) {
		const struct ht_location *location =
			&explainer->options.stacks->locations
				 .items[crash->frames.items[i].location];
		for (uint32_t inner = 0; inner < location->frame_count; inner++) {
			const struct ht_frame *frame = &location->frames[inner];
			bool own = frame->function && is_own(explainer, location, frame);
			if (own || (frame->function && !findings->site)) {
				findings->site = frame;
				findings->site_index = i;
			}
			if (own)
				return;
		}
	}
}

struct ht_error *ht_attempt_name(const struct ht_attempt *attempt, struct ht_crash *crash)
{
	const struct ht_trace *trace = &attempt->trace;
	ht_cleanup_free struct ht_frames *names = ht_new_array(struct ht_frames, trace->count);

	if (!names)
		return &ht_out_of_memory;
	HT_TRY(look_up(attempt, names));

	struct position at = skip_handler(attempt, names);
	// A fault is the victim's own, unless it is how the reporter stops the CPU. But a core has
	// only the last crash, which may have come of an earlier one.
	if (trace->count && attempt->starts_at_fault &&
	    !ht_patterns_match(&attempt->explainer->reporters, container_of(names[0])->function)) {
		crash->findings.fault_came_later = crash->is_from_core && at.index;
		at = crash->findings.fault_came_later ? at : (struct position){ 0 };
	}
	for (; at.index < trace->count; at = (struct position){ at.index + 1 }) {
		const struct ht_trace_frame *found = &trace->items[at.index];
		struct ht_crash_frame frame = { .found_by = found->found_by,
						.is_tail_call = found->is_tail_call,
						.was_interrupted = found->was_interrupted &&
								   crash->frames.count };
		struct ht_location like = { .address = found->address,
					    .frames = names[at.index].items + at.inner,
					    .frame_count = names[at.index].count - at.inner,
					    .kind = found->address ? HT_ADDRESS_EXACT :
								     HT_ADDRESS_NONE };
		HT_TRY(ht_stacks_add_named(attempt->explainer->options.stacks, &like,
					   &frame.location));
		HT_TRY(ht_vector_push(&crash->frames, frame));
	}
	find_site(attempt->explainer, crash);
	return NULL;
}
