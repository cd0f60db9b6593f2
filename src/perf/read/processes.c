#include "perf/read/processes.h"

#include <stdio.h>
#include <string.h>

#include "heaptally/base/hash.h"
#include "heaptally/base/sorted.h"

enum { RECENT_BITS = 14 };

/** Sorted, without overlaps. A forked child shares its parent's until either changes them. */
struct map_list {
	HT_VECTOR_OF(struct ht_mapping);
	size_t users;
};

struct process {
	int32_t pid;
	/** NULL for none. */
	struct map_list *maps;
	UT_hash_handle hh;
};

struct ht_thread {
	int32_t tid;
	struct process *process;
	struct ht_span name;
	bool has_label;
	uint32_t label;
	UT_hash_handle hh;
};

/** A hit here spares a look into the stack table, which is most of the work for a sample. */
struct recent_location {
	uint64_t address;
	/** The image and the kind, plus one so that a zeroed entry is empty. */
	uint32_t tag;
	uint32_t location;
};

struct ht_processes {
	struct ht_recording *recording;
	struct ht_arena arena;
	struct process *by_pid;
	struct ht_thread *by_tid;
	struct process kernel;
	/** For kernel addresses that no map covers; HT_IMAGE_NONE until one is met. */
	uint32_t kernel_image;
	struct recent_location recent[1 << RECENT_BITS];
};

static void drop_maps(struct process *process)
{
	struct map_list *maps = ht_take(process->maps);

	if (maps && --maps->users == 0) {
		ht_vector_deinit(maps);
		free(maps);
	}
}

struct ht_error *ht_processes_create(struct ht_recording *recording, struct ht_processes **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return &ht_out_of_memory;
	(*ret)->recording = recording;
	return NULL;
}

void ht_processes_destroy(struct ht_processes *processes)
{
	if (!processes)
		return;
	for (struct process *process = processes->by_pid; process; process = process->hh.next)
		drop_maps(process);
	drop_maps(&processes->kernel);
	HASH_CLEAR(hh, processes->by_pid);
	HASH_CLEAR(hh, processes->by_tid);
	ht_arena_deinit(&processes->arena);
	free(processes);
}

static struct ht_error *find_process(struct ht_processes *processes, int32_t pid,
				     struct process **ret)
{
	HASH_FIND(hh, processes->by_pid, &pid, sizeof(pid), *ret);
	if (*ret)
		return NULL;
	struct process *process = ht_arena_new(&processes->arena, struct process, 1);
	if (!process)
		return &ht_out_of_memory;
	process->pid = pid;
	*ret = process;
	return ht_hash_add(processes->by_pid, &process->pid, sizeof(pid), process);
}

struct ht_error *ht_processes_thread(struct ht_processes *processes, struct ht_thread_id id,
				     struct ht_thread **ret)
{
	struct ht_thread *thread = NULL;

	HASH_FIND(hh, processes->by_tid, &id.tid, sizeof(id.tid), thread);
	if (!thread) {
		thread = ht_arena_new(&processes->arena, struct ht_thread, 1);
		if (!thread)
			return &ht_out_of_memory;
		thread->tid = id.tid;
		// No record names the idle task.
		thread->name = ht_span_of(id.tid == 0 ? "swapper" : "");
		HT_TRY(ht_hash_add(processes->by_tid, &thread->tid, sizeof(id.tid), thread));
	}
	*ret = thread;
	if (thread->process && thread->process->pid == id.pid)
		return NULL;
	return find_process(processes, id.pid, &thread->process);
}

struct ht_error *ht_processes_label(struct ht_processes *processes, struct ht_thread *thread,
				    uint32_t *ret)
{
	if (!thread->has_label)
		HT_TRY(ht_recording_add_thread(processes->recording, thread->tid, thread->name,
					       &thread->label));
	thread->has_label = true;
	*ret = thread->label;
	return NULL;
}

struct ht_error *ht_processes_rename(struct ht_processes *processes, struct ht_thread_id id,
				     struct ht_span name, bool exec)
{
	struct ht_thread *thread = NULL;

	HT_TRY(ht_processes_thread(processes, id, &thread));
	name.text = ht_intern_text(&processes->recording->stacks->strings, name.text, name.length);
	if (!name.text)
		return &ht_out_of_memory;
	thread->name = name;
	thread->has_label = false;
	if (exec)
		drop_maps(thread->process);
	return NULL;
}

struct ht_error *ht_processes_fork(struct ht_processes *processes, struct ht_thread_id child,
				   struct ht_thread_id parent)
{
	struct ht_thread *older = NULL;
	struct ht_thread *younger = NULL;

	HT_TRY(ht_processes_thread(processes, parent, &older));
	struct process *source = older->process;
	HT_TRY(ht_processes_thread(processes, child, &younger));
	younger->name = older->name;
	younger->has_label = false;
	// perf invents forks for threads that already ran, with the process's own parent as theirs.
	if (child.pid == parent.pid || child.pid != child.tid)
		return NULL;
	drop_maps(younger->process);
	younger->process->maps = source->maps;
	if (source->maps)
		source->maps->users++;
	return NULL;
}

static struct ht_error *unshare_maps(struct process *process)
{
	const struct map_list *shared = process->maps;

	if (shared && shared->users == 1)
		return NULL;
	ht_cleanup_free struct map_list *own = calloc(1, sizeof(*own));
	if (!own)
		return &ht_out_of_memory;
	if (shared && shared->count) {
		HT_TRY(ht_vector_reserve(own, shared->count));
		memcpy(own->items, shared->items, shared->count * sizeof(*own->items));
		own->count = shared->count;
	}
	own->users = 1;
	drop_maps(process);
	process->maps = ht_take(own);
	return NULL;
}

/** The index of the first map that ends past @p address. */
static size_t first_reaching(const struct map_list *maps, uint64_t address)
{
	return ht_first_where(i, maps->count, maps->items[i].end > address);
}

static struct ht_error *insert_mapping(struct map_list *maps, struct ht_mapping mapping)
{
	struct ht_mapping pieces[3];
	size_t count = 0;

	HT_TRY(ht_vector_reserve(maps, maps->count + 2));
	size_t first = first_reaching(maps, mapping.start);
	size_t past = first;
	while (past < maps->count && maps->items[past].start < mapping.end)
		past++;

	if (first < past && maps->items[first].start < mapping.start) {
		pieces[count] = maps->items[first];
		pieces[count++].end = mapping.start;
	}
	pieces[count++] = mapping;
	if (first < past && maps->items[past - 1].end > mapping.end) {
		pieces[count] = maps->items[past - 1];
		pieces[count++].start = mapping.end;
	}
	memmove(maps->items + first + count, maps->items + past,
		(maps->count - past) * sizeof(mapping));
	memcpy(maps->items + first, pieces, count * sizeof(mapping));
	maps->count = maps->count - (past - first) + count;
	return NULL;
}

static bool has_no_file(struct ht_span path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "[anon:",
						"[heap]", "[stack",    "/SYSV" };

	for (size_t i = 0; i < HT_COUNT_OF(prefixes); i++) {
		if (ht_span_starts_with(path, prefixes[i]))
			return true;
	}
	return false;
}

/** The kernel's own map is named "[kernel.kallsyms]_text": its offset is that symbol's address. */
static struct ht_error *note_anchor(struct ht_recording *recording, struct ht_span symbol,
				    uint64_t address)
{
	if (symbol.length == 0 || address == 0)
		return NULL;
	recording->kernel_anchor =
		ht_intern_text(&recording->stacks->strings, symbol.text, symbol.length);
	recording->kernel_anchor_address = address;
	return recording->kernel_anchor ? NULL : &ht_out_of_memory;
}

struct ht_error *ht_processes_map(struct ht_processes *processes, const struct ht_map_record *map,
				  uint32_t *ret)
{
	struct ht_mapping mapping = { .start = map->start, .end = map->start + map->size_bytes };
	struct process *process = &processes->kernel;
	struct ht_span path = map->path;
	char generated[sizeof("/tmp/perf--2147483648.map")];

	if (mapping.end < mapping.start)
		mapping.end = UINT64_MAX;
	if (!map->kernel)
		HT_TRY(find_process(processes, map->owner.pid, &process));

	if (map->kernel && ht_span_take_prefix(&path, HT_KERNEL_IMAGE)) {
		HT_TRY(note_anchor(processes->recording, path, map->file_offset));
		processes->recording->kernel_end = mapping.end;
		path = ht_span_of(HT_KERNEL_IMAGE);
	} else if (!map->kernel && !has_no_file(path)) {
		// The vdso's recorded offset is its address on some kernels.
		mapping.shift =
			(ht_span_equals(path, HT_VDSO_IMAGE) ? 0 : map->file_offset) - map->start;
	} else if (!map->kernel && !map->data) {
		snprintf(generated, sizeof(generated), "/tmp/perf-%d.map", map->owner.pid);
		path = ht_span_of(generated);
	}
	HT_TRY(ht_recording_add_image(processes->recording, path, map->kernel, &mapping.image));
	if (ret)
		*ret = mapping.image;
	if (mapping.end == mapping.start)
		return NULL;
	HT_TRY(unshare_maps(process));
	return insert_mapping(process->maps, mapping);
}

static const struct ht_mapping *find_mapping(const struct process *process, uint64_t address)
{
	const struct map_list *maps = process->maps;

	if (!maps)
		return NULL;
	size_t index = first_reaching(maps, address);
	return index < maps->count && maps->items[index].start <= address ? &maps->items[index] :
									    NULL;
}

const struct ht_mapping *ht_thread_mapping(const struct ht_thread *thread, uint64_t address)
{
	return find_mapping(thread->process, address);
}

struct ht_error *ht_processes_locate(struct ht_processes *processes, const struct ht_thread *thread,
				     bool kernel, enum ht_address_kind kind, uint64_t address,
				     uint32_t *ret)
{
	const struct ht_mapping *mapping =
		find_mapping(kernel ? &processes->kernel : thread->process, address);
	uint32_t image = HT_IMAGE_NONE;

	if (mapping) {
		image = mapping->image;
		address += mapping->shift;
	} else if (kernel) {
		if (processes->kernel_image == HT_IMAGE_NONE)
			HT_TRY(ht_recording_add_image(processes->recording,
						      ht_span_of(HT_KERNEL_IMAGE), true,
						      &processes->kernel_image));
		image = processes->kernel_image;
	}

	uint32_t tag = image * (HT_ADDRESS_NONE + 1) + kind + 1;
	struct recent_location *recent =
		&processes->recent[((address + tag) * 0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
	if (recent->address != address || recent->tag != tag) {
		HT_TRY(ht_stacks_add_location(processes->recording->stacks, image, kind, address,
					      ret));
		*recent = (struct recent_location){ address, tag, *ret };
	}
	*ret = recent->location;
	return NULL;
}

/** Chain entries from MARKER_LOWEST up are no addresses: they say whose addresses follow. */
enum marker {
	MARKER_KERNEL = -128,
	MARKER_USER = -512,
	MARKER_USER_DEFERRED = -640,
	MARKER_LOWEST = -4095,
};

struct ht_error *ht_chain_start(struct ht_call_chain *chain, struct ht_processes *processes,
				const struct ht_thread *thread, bool kernel, uint64_t ip)
{
	chain->depth = 1;
	chain->cookie = 0;
	return ht_processes_locate(processes, thread, kernel, HT_ADDRESS_EXACT, ip,
				   &chain->locations[0]);
}

struct ht_error *ht_chain_add(struct ht_call_chain *chain, struct ht_processes *processes,
			      const struct ht_thread *thread, bool kernel, const uint64_t *entries,
			      size_t count)
{
	enum ht_address_kind kind = HT_ADDRESS_EXACT;
	bool in_kernel = kernel;
	bool first = true;

	for (size_t i = 0; i < count && chain->depth < HT_COUNT_OF(chain->locations); i++) {
		uint64_t entry = entries[i];
		if (entry >= (uint64_t)MARKER_LOWEST) {
			if (entry == (uint64_t)MARKER_USER_DEFERRED && i + 1 < count)
				chain->cookie = entries[i + 1];
			// Any other context is a guest's or a hypervisor's.
			if (entry != (uint64_t)MARKER_KERNEL && entry != (uint64_t)MARKER_USER)
				break;
			in_kernel = entry == (uint64_t)MARKER_KERNEL;
			kind = HT_ADDRESS_EXACT;
			continue;
		}

		// A chain opens with the sampled instruction, or with one just past it.
		if (!first || in_kernel != kernel) {
			if (!in_kernel && !ht_thread_mapping(thread, entry))
				break;
			HT_TRY(ht_processes_locate(processes, thread, in_kernel, kind, entry,
						   &chain->locations[chain->depth++]));
		}
		first = false;
		kind = HT_ADDRESS_RETURN;
	}
	return NULL;
}
