/* A crash's signature, and the groups of crashes that share one. */
#include "heaptally/analyze/crashes/groups.h"

#include <inttypes.h>
#include <string.h>

#include "heaptally/base/text.h"

/** Enough to tell apart two bugs that fail in one helper, and few enough to outlast changes. */
enum { SIGNATURE_NAMES = 3, MOST_ADDRESSES = 24, SHOWN_ADDRESSES = 2 };

/** Adds @p text so that it stays the same on a line of the known-crashes file. */
static void add_plain(struct ht_buffer *buffer, struct ht_span text)
{
	size_t start = buffer->count;

	for (struct ht_span word; (word = ht_span_take_word(&text)).length > 0;) {
		ht_buffer_add_text(buffer, buffer->count > start ? " " : "");
		for (size_t i = 0; i < word.length; i++) {
			char c = word.text[i];
			bool odd = (unsigned char)c < ' ' || (i == 0 && (c == '#' || c == ';'));
			ht_buffer_add(buffer, odd ? "?" : &c, 1);
		}
	}
}

static const char *build_of(const struct ht_crash *crash)
{
	bool has_elf = crash->findings.build == HT_BUILD_UNCONFIRMED ||
		       crash->findings.build == HT_BUILD_CONFIRMED;

	return crash->elf_digest      ?:
		       crash->version ?:
		       crash->commit  ?:
		       has_elf	      ? crash->findings.elf :
					NULL;
}

/** ` in ring_put < adc_store < adc_sample`, from the user's own code on, and without guesses. */
static bool add_names(struct ht_buffer *text, const struct ht_crash *crash,
		      const struct ht_stacks *stacks)
{
	const struct ht_frame *site = crash->findings.site;
	const char *last = NULL;
	size_t names = 0;

	for (size_t i = crash->findings.site_index; site && i < crash->frames.count; i++) {
		const struct ht_location *location =
			&stacks->locations.items[crash->frames.items[i].location];
		// What an interrupt happened to interrupt is no part of its bug.
		if (crash->frames.items[i].found_by == HT_FOUND_BY_SCAN ||
		    (names && crash->frames.items[i].was_interrupted))
			break;
		for (size_t j = 0; j < location->frame_count && names < SIGNATURE_NAMES; j++) {
			const char *name = location->frames[j].function;
			// What is inlined into the site is not the user's; a recursion counts once.
			if (!name || ht_text_compare(name, last) == 0 ||
			    (!last && ht_text_compare(name, site->function) != 0))
				continue;
			ht_buffer_add_text(text, names++ ? " < " : " in ");
			add_plain(text, (struct ht_span){ name, ht_symbol_stem(name) });
			last = name;
		}
	}
	return names > 0;
}

/** ` at 0x13b26 < 0x39a9f < ...5c1d03e2`. The first ones may all be the fault handler's. */
static size_t add_addresses(struct ht_buffer *text, const struct ht_crash *crash,
			    const struct ht_stacks *stacks)
{
	uint32_t digest = 0;
	size_t count = 0;

	ht_vector_for_each(frame, &crash->frames) {
		uint64_t address = stacks->locations.items[frame->location].address;
		if (frame->found_by == HT_FOUND_BY_SCAN || count == MOST_ADDRESSES)
			break;
		// Where a wild call went may differ from run to run.
		if (crash->cause == HT_CAUSE_BAD_CALL && frame == crash->frames.items &&
		    crash->frames.count > 1 && (address | 1) == (crash->fault_address | 1))
			continue;
		if (count++ < SHOWN_ADDRESSES)
			ht_buffer_printf(text, "%s0x%" PRIx64, count > 1 ? " < " : " at ", address);
		else // Stored in files, so this must never change.
			digest = (digest ^ (uint32_t)address) * 16777619U;
	}
	if (count > SHOWN_ADDRESSES)
		ht_buffer_printf(text, " < ...%08" PRIx32, digest);
	return count;
}

/** Where the callers are unknown, how deep the stack was tells one caller from another. */
static void add_depth(struct ht_buffer *text, const struct ht_crash *crash)
{
	ht_vector_for_each(stack, &crash->stacks) {
		if (stack->kind == HT_STACK_OF_TASK && stack->sp - stack->base <= stack->size_bytes)
			return ht_buffer_printf(text, ", %" PRIu64 " bytes deep",
						stack->base + stack->size_bytes - stack->sp);
	}
}

static void add_location(struct ht_buffer *text, const struct ht_crash *crash,
			 const struct ht_stacks *stacks)
{
	if (crash->assert_file) {
		ht_buffer_add_text(text, " in ");
		add_plain(text, ht_span_of(ht_path_tail(crash->assert_file, 1)));
		ht_buffer_printf(text, ":%" PRIu32, crash->assert_line);
	}
	size_t addresses = add_addresses(text, crash, stacks);
	if (addresses <= SHOWN_ADDRESSES)
		add_depth(text, crash);
	if (addresses == 0 && !crash->assert_file) {
		ht_buffer_add_text(text, ": ");
		add_plain(text, ht_span_of(crash->message ?: crash->headline ?: "unknown"));
	}
}

/** Gives whether the signature holds for other builds too. */
static bool add_signature(struct ht_buffer *text, const struct ht_crash *crash,
			  const struct ht_stacks *stacks)
{
	const char *build = crash->elf_digest ?: crash->version ?: crash->commit;

	ht_buffer_add_text(text, ht_crash_cause_name(crash->cause));
	// A full stack fails wherever it happens to. A smashed canary names its function.
	if (crash->cause == HT_CAUSE_STACK_OVERFLOW && crash->task && !crash->assert_file) {
		ht_buffer_add_text(text, " in task ");
		add_plain(text, ht_span_of(crash->task));
		if (crash->findings.site || crash->findings.build == HT_BUILD_CONFIRMED ||
		    crash->findings.build == HT_BUILD_UNCONFIRMED)
			return true;
	} else if (crash->findings.bad_return && crash->task) {
		ht_buffer_add_text(text, " by a return in task ");
		add_plain(text, ht_span_of(crash->task));
		return true;
	} else if (add_names(text, crash, stacks)) {
		return true;
	} else {
		add_location(text, crash, stacks);
	}
	if (build) {
		ht_buffer_add_text(text, " (build ");
		add_plain(text, ht_span_of(build));
		ht_buffer_add_text(text, ")");
	}
	return false;
}

static int compare_groups(const void *left, const void *right)
{
	const struct ht_crash_group *a = left;
	const struct ht_crash_group *b = right;

	return HT_COMPARE(b->count, a->count) ?: strcmp(a->signature, b->signature);
}

static struct ht_error *add_member(struct ht_crash_group *group, const struct ht_crash *crash)
{
	const char *build = build_of(crash);
	uint32_t id = 0;

	group->count++;
	if (build)
		HT_TRY(ht_intern_add(&group->builds, build, strlen(build), &id));
	return ht_intern_add(&group->files, crash->place.file, strlen(crash->place.file), &id);
}

struct ht_error *ht_crashes_group(const struct ht_crashes *crashes, const struct ht_stacks *stacks,
				  const struct ht_intern *known, struct ht_crash_groups *ret)
{
	ht_scoped(ht_buffer) text = { 0 };

	ht_vector_for_each(crash, crashes) {
		uint32_t id = 0;

		ht_buffer_clear(&text);
		bool portable = add_signature(&text, crash, stacks);
		HT_TRY(ht_buffer_check(&text));
		HT_TRY(ht_intern_add(&ret->keys, text.items, text.count, &id));
		if (id == ret->count) {
			struct ht_crash_group group = {
				ht_intern_key(&ret->keys, id), portable,
				ht_intern_find(known, text.items, text.count, &(uint32_t){ 0 }),
				.example = crash
			};
			HT_TRY(ht_vector_push(ret, group));
			ret->new_count += !group.known;
		}
		HT_TRY(add_member(&ret->items[id], crash));
		HT_TRY(ht_vector_push(&ret->signatures, ret->items[id].signature));
	}
	ht_vector_sort(ret, compare_groups);
	return NULL;
}

void ht_crash_groups_deinit(struct ht_crash_groups *groups)
{
	ht_vector_for_each(group, groups) {
		ht_intern_deinit(&group->builds);
		ht_intern_deinit(&group->files);
	}
	ht_vector_deinit(groups);
	ht_vector_deinit(&groups->signatures);
	ht_intern_deinit(&groups->keys);
}
