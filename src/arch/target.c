#include "heaptally/arch/target.h"

#include <string.h>

#include "arch/target_file.h"

/** How well a target suits something; 0 for not at all. */
typedef unsigned rate_fn(const struct ht_target *target, const void *subject);

static struct ht_error *load_builtin(const char *name, struct ht_target **ret)
{
	ht_owned(ht_target) *target = calloc(1, sizeof(*target));

	if (!target)
		return &ht_out_of_memory;
	HT_TRY(ht_target_override(target, name));
	*ret = ht_take(target);
	return NULL;
}

void ht_target_destroy(struct ht_target *target)
{
	if (target)
		ht_target_reset(target);
	free(target);
}

bool ht_target_has_machine(const struct ht_target *target, uint16_t machine)
{
	ht_vector_for_each(own, &target->machines) {
		if (*own == machine)
			return true;
	}
	return false;
}

static struct ht_error *find_best(rate_fn *rate, const void *subject, struct ht_target **ret)
{
	ht_owned(ht_target) *best = NULL;
	unsigned best_rating = 0;

	for (const struct ht_resource *resource = ht_resources; resource->path; resource++) {
		struct ht_span name = ht_target_resource_name(resource);
		if (name.length == 0)
			continue;

		ht_cleanup_free char *text = strndup(name.text, name.length);
		ht_owned(ht_target) *target = NULL;
		HT_TRY(text ? load_builtin(text, &target) : &ht_out_of_memory);
		unsigned rating = rate(target, subject);
		if (rating > best_rating) {
			best_rating = rating;
			ht_target_destroy(best);
			best = ht_take(target);
		}
	}
	if (!best)
		return load_builtin("generic", ret);
	*ret = ht_take(best);
	return NULL;
}

static unsigned rate_for_machine(const struct ht_target *target, const void *subject)
{
	const struct ht_machine *machine = subject;

	if (!ht_target_has_machine(target, machine->number) ||
	    (target->bits && target->bits != machine->bits) ||
	    (target->arm_profile && target->arm_profile != machine->arm_profile))
		return 0;
	return 1 + (target->bits != 0) + (target->arm_profile != 0);
}

static unsigned rate_for_prefix(const struct ht_target *target, const void *subject)
{
	// The prefix may start with a folder.
	const char *slash = strrchr(subject, '/');

	return ht_patterns_match(&target->toolchains, slash ? slash + 1 : subject);
}

struct ht_error *ht_target_for_machine(const struct ht_machine *machine, struct ht_target **ret)
{
	return find_best(rate_for_machine, machine, ret);
}

struct ht_error *ht_target_for_prefix(const char *prefix, struct ht_target **ret)
{
	return find_best(rate_for_prefix, prefix, ret);
}

uint64_t ht_unwinder_restore(const struct ht_unwinder *unwinder, uint64_t printed)
{
	return ((printed & ~unwinder->clear_bits) | unwinder->set_bits) + (uint64_t)unwinder->add;
}

uint64_t ht_unwinder_call(const struct ht_unwinder *unwinder, const struct ht_cpu *cpu,
			  uint64_t printed)
{
	return (ht_unwinder_restore(unwinder, printed) & ~cpu->thumb_bit) -
	       !unwinder->points_at_call;
}
