/* Reads target files, built in or the user's, and chooses among the built-in ones. */
#include "heaptally/arch/target.h"

#include <string.h>
#include <unistd.h>

#include "heaptally/base/ini.h"
#include "heaptally/base/number.h"
#include "heaptally/base/resource.h"
#include "heaptally/base/text.h"

static const char *const machine_names[] = { "arm",    "aarch64", "riscv", "xtensa",
					     "x86-64", "i386",	  NULL };
static const uint16_t machine_numbers[] = { EM_ARM,    EM_AARCH64, EM_RISCV,
					    EM_XTENSA, EM_X86_64,  EM_386 };

struct reader {
	struct ht_target *target;
	/** Whether a key was read, after which `based-on` would overwrite it. */
	bool started;
	/** Whether this file has named an unwinder: its own then replace those of its base. */
	bool has_unwinders;
};

static struct ht_error *read_builtin(struct ht_target *target, const char *name);

static struct ht_error *choose(const char *what, const char *word, const char *const known[],
			       size_t *ret)
{
	for (*ret = 0; known[*ret]; ++*ret) {
		if (strcmp(known[*ret], word) == 0)
			return NULL;
	}
	return ht_ini_unknown(what, word, known);
}

static struct ht_error *keep_text(struct ht_target *target, struct ht_span text, const char **ret)
{
	*ret = ht_arena_copy(&target->arena, text.text, text.length);
	return *ret ? NULL : &ht_out_of_memory;
}

static struct ht_error *read_number(const struct ht_ini_entry *entry, uint64_t *ret)
{
	if (!ht_parse_integer(entry->value, ret))
		return ht_error_usage("%s takes a number, not '%s'", entry->key, entry->value);
	return NULL;
}

static struct ht_error *read_machines(struct ht_target *target, const char *list)
{
	ht_scoped(ht_patterns) words = { 0 };

	HT_TRY(ht_patterns_add_list(&words, list));
	target->machines.count = 0;
	ht_vector_for_each(word, &words) {
		uint64_t number = 0;
		if (!ht_parse_integer(*word, &number) || number > UINT16_MAX) {
			size_t index = 0;
			HT_TRY(choose("machine", *word, machine_names, &index));
			number = machine_numbers[index];
		}
		HT_TRY(ht_vector_push(&target->machines, (uint16_t)number));
	}
	return NULL;
}

static struct ht_error *read_target_key(struct reader *reader, const struct ht_ini_entry *entry)
{
	enum { BASE, DESCRIPTION, MACHINE, BITS, PROFILE, ISA, PREFIX, TOOLCHAINS, ALIGNMENT };
	static const char *const keys[] = { "based-on", "description", "machine",
					    "bits",	"profile",     "instructions",
					    "prefix",	"toolchains",  "load-alignment",
					    NULL };
	static const char *const bits[] = { "any", "32", "64", NULL };
	static const char *const profiles[] = { "any", "A", "R", "M", NULL };
	struct ht_target *target = reader->target;
	size_t key = 0;
	size_t index = 0;

	HT_TRY(choose("key", entry->key, keys, &key));
	switch (key) {
	case BASE:
		if (reader->started)
			return ht_error_usage("based-on must come before every other setting");
		return read_builtin(target, entry->value);
	case DESCRIPTION:
		return keep_text(target, ht_span_of(entry->value), &target->description);
	case MACHINE:
		return read_machines(target, entry->value);
	case BITS:
		HT_TRY(choose("width", entry->value, bits, &index));
		target->bits = 32 * (unsigned)index;
		return NULL;
	case PROFILE:
		HT_TRY(choose("profile", entry->value, profiles, &index));
		target->arm_profile = "\0ARM"[index];
		return NULL;
	case ISA:
		return ht_cpu_find(entry->value, &target->cpu);
	case PREFIX:
		return keep_text(target, ht_span_of(entry->value), &target->prefix);
	case TOOLCHAINS:
		return ht_patterns_add_list(&target->toolchains, entry->value);
	default:
		HT_TRY(read_number(entry, &target->load_alignment));
		if (target->load_alignment != 0 && target->load_alignment < 256)
			return ht_error_usage("load-alignment must be 0, or 256 or more");
		return NULL;
	}
}

static struct ht_error *start_unwinder(struct reader *reader, struct ht_span name)
{
	struct ht_target *target = reader->target;
	struct ht_unwinder unwinder = { 0 };

	if (!reader->has_unwinders)
		target->unwinders.count = 0;
	reader->has_unwinders = reader->started = true;
	if (target->unwinders.count == HT_MAX_UNWINDERS)
		return ht_error_usage("a target has at most %d unwinders", HT_MAX_UNWINDERS);
	HT_TRY(keep_text(target, name.length ? name : ht_span_of("custom"), &unwinder.name));
	return ht_vector_push(&target->unwinders, unwinder);
}

static struct ht_error *read_unwinder_key(struct ht_unwinder *unwinder,
					  const struct ht_ini_entry *entry)
{
	enum { POINTS_AT, STALE, CLEAR, SET, ADD };
	static const char *const keys[] = { "points-at", "stale", "clear", "set", "add", NULL };
	static const char *const places[] = { "return", "call", NULL };
	static const char *const answers[] = { "no", "yes", NULL };
	bool negative = entry->value[0] == '-';
	uint64_t distance = 0;
	size_t index = 0;

	HT_TRY(choose("key", entry->key, keys, &index));
	switch (index) {
	case POINTS_AT:
		HT_TRY(choose("place", entry->value, places, &index));
		unwinder->points_at_call = index == 1;
		return NULL;
	case STALE:
		HT_TRY(choose("answer", entry->value, answers, &index));
		unwinder->finds_stale = index == 1;
		return NULL;
	case CLEAR:
		return read_number(entry, &unwinder->clear_bits);
	case SET:
		return read_number(entry, &unwinder->set_bits);
	default:
		if (!ht_parse_integer(entry->value + negative, &distance) || distance > INT64_MAX)
			return ht_error_usage("add takes a number, not '%s'", entry->value);
		unwinder->add = negative ? -(int64_t)distance : (int64_t)distance;
		return NULL;
	}
}

static struct ht_error *read_allocator_key(struct ht_target *target,
					   const struct ht_ini_entry *entry)
{
	static const char *const keys[] = { "skip", NULL };
	size_t index = 0;

	HT_TRY(choose("key", entry->key, keys, &index));
	return ht_patterns_add_list(&target->wrappers, entry->value);
}

static struct ht_error *read_entry(void *context, const struct ht_ini_entry *entry)
{
	enum { TARGET, ALLOCATOR };
	static const char *const sections[] = { "target", "allocator", "unwinder NAME", NULL };
	struct reader *reader = context;
	struct ht_target *target = reader->target;
	struct ht_span rest = ht_span_of(entry->section);
	size_t section = 0;

	if (rest.length == 0 && entry->key)
		return ht_error_usage("'%s' stands before any section, such as [target]",
				      entry->key);
	if (ht_span_equals(ht_span_take_word(&rest), "unwinder")) {
		if (!entry->key)
			return start_unwinder(reader, ht_span_trim(rest));
		return read_unwinder_key(&target->unwinders.items[target->unwinders.count - 1],
					 entry);
	}
	HT_TRY(choose("section", entry->section, sections, &section));
	if (!entry->key)
		return NULL;
	HT_TRY(section == TARGET ? read_target_key(reader, entry) :
				   read_allocator_key(target, entry));
	reader->started = true;
	return NULL;
}

/** The name of the built-in target that @p resource holds; empty for another kind of file. */
static struct ht_span builtin_name(const struct ht_resource *resource)
{
	static const char ending[] = "/target.ini";
	struct ht_span name = ht_span_of(resource->path);

	if (!ht_span_take_prefix(&name, "targets/") || !ht_span_ends_with(name, ending))
		return (struct ht_span){ 0 };
	name.length -= strlen(ending);
	return name;
}

static const struct ht_resource *find_builtin(const char *name)
{
	for (const struct ht_resource *resource = ht_resources; resource->path; resource++) {
		if (*name && ht_span_equals(builtin_name(resource), name))
			return resource;
	}
	return NULL;
}

static struct ht_error *unknown_target(const char *typed)
{
	ht_scoped(ht_patterns) names = { 0 };

	for (const struct ht_resource *resource = ht_resources; resource->path; resource++) {
		struct ht_span name = builtin_name(resource);
		if (name.length)
			HT_TRY(ht_patterns_add(&names, name));
	}
	HT_TRY(ht_vector_push(&names, NULL));
	return ht_ini_unknown("target", typed, names.items);
}

static void reset_target(struct ht_target *target)
{
	ht_vector_deinit(&target->machines);
	ht_vector_deinit(&target->unwinders);
	ht_patterns_deinit(&target->toolchains);
	ht_patterns_deinit(&target->wrappers);
	ht_arena_deinit(&target->arena);
	*target = (struct ht_target){ .cpu = &ht_cpu_none };
}

static struct ht_error *read_builtin(struct ht_target *target, const char *name)
{
	const struct ht_resource *resource = find_builtin(name);
	struct reader reader = { .target = target };

	if (!resource)
		return unknown_target(name);
	reset_target(target);
	return ht_ini_read_resource(resource->path, read_entry, &reader);
}

struct ht_error *ht_target_override(struct ht_target *target, const char *name_or_path)
{
	struct reader reader = { .target = target };

	if (find_builtin(name_or_path) ||
	    (!strpbrk(name_or_path, "/.") && access(name_or_path, F_OK) != 0))
		HT_TRY(read_builtin(target, name_or_path));
	else
		HT_TRY(ht_ini_read_file(name_or_path, read_entry, &reader));
	return keep_text(target, ht_span_of(name_or_path), &target->name);
}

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
		reset_target(target);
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
		struct ht_span name = builtin_name(resource);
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
	return ht_patterns_match(&target->toolchains, ht_path_tail(subject, 1));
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
