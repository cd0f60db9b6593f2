/* The libdw back end: sorts a batch by compilation unit, and gives each unit to a worker. */
#include "program/naming/libdw/units.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>

#include "heaptally/base/pool.h"
#include "heaptally/base/sorted.h"

/** A further worker has to open the file for itself, which a few units do not repay. */
enum { LEAST_UNITS_PER_WORKER = 4 };

struct backend {
	const struct ht_backend_setup *setup;
	struct ht_dw_index index;
	pthread_mutex_t opening;
	/** By worker. */
	HT_VECTOR(struct ht_dw_reader) readers;
	bool warned_of_dwo;
};

/** The lookups of one unit, within the batch's grouped ones. */
struct job {
	struct ht_dw_unit *unit;
	size_t first;
	size_t count;
};

struct batch {
	struct backend *backend;
	/** For each lookup: the range of its unit, or NULL. */
	const struct ht_dw_range **ranges_of;
	/** For each unit. */
	struct job *by_unit;
	HT_VECTOR(struct job) jobs;
	struct ht_lookup *grouped;
};

static void batch_deinit(struct batch *batch)
{
	free(batch->ranges_of);
	free(batch->by_unit);
	ht_vector_deinit(&batch->jobs);
	free(batch->grouped);
}

static void backend_close(void *context)
{
	struct backend *backend = context;

	ht_dw_index_deinit(&backend->index);
	ht_vector_for_each(reader, &backend->readers)
		ht_arena_deinit(&reader->arena);
	ht_vector_deinit(&backend->readers);
	pthread_mutex_destroy(&backend->opening);
}

static struct ht_error *have_readers(struct backend *backend, unsigned count)
{
	struct ht_dwarf *dwarf = backend->setup->dwarf;

	HT_TRY(ht_dwarf_open(dwarf, count));
	for (size_t i = backend->readers.count; i < count; i++) {
		struct ht_dw_reader reader = { backend->setup, dwarf->handles.items[i],
					       .opening = &backend->opening };
		HT_TRY(ht_vector_push(&backend->readers, reader));
	}
	return NULL;
}

/** dwz moves what several programs have in common to a file of its own. */
static struct ht_error *check_shared_file(const struct backend *backend)
{
	Dwarf *dwarf = backend->readers.items[0].dwarf;
	const char *name = NULL;
	const void *build_id = NULL;

	if (dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &build_id) <= 0 || dwarf_getalt(dwarf))
		return NULL;
	return ht_warn(backend->setup->warnings, "missing-debug-file",
		       "%s keeps part of its debug information in %s, which is missing; inlined "
		       "functions may have no names",
		       backend->setup->debug->path, name);
}

static struct ht_error *backend_open(void *context, const struct ht_backend_setup *setup)
{
	struct backend *backend = context;

	backend->setup = setup;
	pthread_mutex_init(&backend->opening, NULL);
	HT_TRY(have_readers(backend, 1));
	HT_TRY(ht_dw_index_build(&backend->index, &backend->readers.items[0]));
	return check_shared_file(backend);
}

/** Units overlap where the linker kept one of several copies, or shortened assembly. */
static bool fits_closer(const struct ht_dw_index *index, const struct ht_dw_range *range,
			const struct ht_dw_range *held)
{
	bool is_assembly = index->units.items[range->owner].is_assembly;

	if (is_assembly != index->units.items[held->owner].is_assembly)
		return !is_assembly;
	return range->end - range->start < held->end - held->start;
}

static void find_units(struct batch *batch, const struct ht_lookup *lookups, size_t count)
{
	ht_vector_for_each(range, &batch->backend->index.ranges) {
		for (size_t i = ht_count_below(lookups, count, sizeof(*lookups), range->start);
		     i < count && lookups[i].address < range->end; i++) {
			const struct ht_dw_range *held = batch->ranges_of[i];
			if (!held || fits_closer(&batch->backend->index, range, held))
				batch->ranges_of[i] = range;
		}
	}
}

static struct ht_error *group_by_unit(struct batch *batch, const struct ht_lookup *lookups,
				      size_t count)
{
	struct ht_dw_index *index = &batch->backend->index;
	size_t first = 0;

	for (size_t i = 0; i < count; i++) {
		if (batch->ranges_of[i])
			batch->by_unit[batch->ranges_of[i]->owner].count++;
	}
	for (size_t i = 0; i < index->units.count; i++) {
		struct job job = { &index->units.items[i], first, batch->by_unit[i].count };
		if (job.count)
			HT_TRY(ht_vector_push(&batch->jobs, job));
		batch->by_unit[i] = (struct job){ .first = first };
		first += job.count;
	}
	for (size_t i = 0; i < count; i++) {
		if (batch->ranges_of[i]) {
			struct job *job = &batch->by_unit[batch->ranges_of[i]->owner];
			batch->grouped[job->first + job->count++] = lookups[i];
		}
	}
	return NULL;
}

static struct ht_error *run_job(void *context, unsigned worker, size_t number)
{
	struct batch *batch = context;
	const struct job *job = &batch->jobs.items[number];

	return ht_dw_unit_name(&batch->backend->readers.items[worker], job->unit,
			       &batch->grouped[job->first], job->count);
}

static struct ht_error *warn_of_dwo(const struct ht_backend_setup *setup, const char *name)
{
	ht_scoped(ht_buffer) package = { 0 };

	ht_buffer_printf(&package, "%s.dwp", setup->elf->path);
	return ht_warn(
		setup->warnings, "missing-dwo",
		"%s has split debug information, but %s is missing, unusable or from another "
		"build%s. "
		"Inlined functions are not shown, and their lines stand under the caller's name",
		setup->elf->path, name,
		access(ht_buffer_text(&package), F_OK) == 0 ?
			" (this libdw cannot use the .dwp file)" :
			"");
}

static struct ht_error *warn(const struct batch *batch)
{
	struct backend *backend = batch->backend;
	bool damaged = backend->index.damaged;

	ht_vector_for_each(job, &batch->jobs) {
		damaged |= job->unit->damaged;
		if (job->unit->missing_dwo && !backend->warned_of_dwo) {
			backend->warned_of_dwo = true;
			HT_TRY(warn_of_dwo(backend->setup, job->unit->missing_dwo));
		}
	}
	if (!damaged)
		return NULL;
	return ht_warn(backend->setup->warnings, "damaged-debug-info",
		       "the debug information in %s is damaged; lines and inlined functions may be "
		       "missing or wrong",
		       backend->setup->debug->path);
}

static struct ht_error *backend_name(void *context, struct ht_lookup *lookups, size_t count)
{
	struct backend *backend = context;
	ht_scoped(batch) batch = {
		.backend = backend,
		.ranges_of = ht_new_array(const struct ht_dw_range *, count),
		.by_unit = ht_new_array(struct job, backend->index.units.count),
		.grouped = ht_new_array(struct ht_lookup, count),
	};
	if (!batch.ranges_of || !batch.by_unit || !batch.grouped)
		return &ht_out_of_memory;

	find_units(&batch, lookups, count);
	HT_TRY(group_by_unit(&batch, lookups, count));

	size_t useful = HT_MAX(batch.jobs.count / LEAST_UNITS_PER_WORKER, 1);
	unsigned workers = (unsigned)HT_MIN(backend->setup->dwarf->jobs, useful);
	HT_TRY(have_readers(backend, workers));
	HT_TRY(ht_pool_run(workers, batch.jobs.count, run_job, &batch));

	for (size_t i = 0; i < count; i++) {
		if (batch.ranges_of[i])
			lookups[i] =
				batch.grouped[batch.by_unit[batch.ranges_of[i]->owner].first++];
	}
	return warn(&batch);
}

const struct ht_backend_ops ht_backend_dw = { sizeof(struct backend), backend_open, backend_name,
					      backend_close };
