/* The builds that a crash may be from: the one program, or each ELF below a folder. */
#include <errno.h>
#include <fts.h>
#include <stdio.h>

#include "crash/explainer.h"
#include "heaptally/program/calibration/stamp.h"

/** A build folder also holds object files, cores, maps and logs. */
static bool is_program(const char *path)
{
	uint8_t header[EI_NIDENT + 2] = { 0 };
	FILE *file = fopen(path, "rbe");

	if (!file)
		return true; // Opening it will say why.
	size_t size = fread(header, 1, sizeof(header), file);
	fclose(file);
	uint8_t type = header[EI_NIDENT + (header[EI_DATA] == ELFDATA2MSB)];
	return size == sizeof(header) && memcmp(header, ELFMAG, SELFMAG) == 0 &&
	       (type == ET_EXEC || type == ET_DYN);
}

static void close_build(struct ht_build *build)
{
	if (build->own_stacks && build->program) {
		ht_program_deinit(build->program);
		free(build->program);
	}
	ht_stacks_destroy(build->own_stacks);
	ht_intern_deinit(&build->stamps);
	ht_vector_deinit(&build->matches);
}

static struct ht_error *open_build(struct ht_explainer *explainer, const char *path,
				   struct ht_build *build)
{
	struct ht_program_options options = explainer->options.folder_options;

	options.elfs = &path;
	options.elf_count = 1;
	options.debug.file = NULL;
	HT_TRY(ht_stacks_create(&build->own_stacks));
	build->program = calloc(1, sizeof(*build->program));
	if (!build->program)
		return &ht_out_of_memory;
	HT_TRY(ht_program_open(build->program, &options, build->own_stacks,
			       explainer->options.warnings));
	return ht_vector_push(&explainer->builds, *build);
}

/** One damaged ELF does not keep the others from being used. */
static struct ht_error *add_build(struct ht_explainer *explainer, const char *path)
{
	struct ht_build build = { 0 };
	ht_owned(ht_error) *error = open_build(explainer, path, &build);

	if (!error)
		return NULL;
	close_build(&build);
	if (error == &ht_out_of_memory || error->kind == HT_ERROR_USAGE || error->errnum == EMFILE)
		return ht_take(error);
	return ht_warn(explainer->options.warnings, "elf-unreadable", "%s; it is left out",
		       error->message);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct ht_error *open_folder(struct ht_explainer *explainer, const char *folder)
{
	FTS *tree = fts_open((char *[]){ (char *)folder, NULL }, FTS_LOGICAL, compare_names);
	struct ht_error *error = NULL;

	if (!tree)
		return ht_error_from_errno(errno, "cannot read %s", folder);
	for (const FTSENT *entry; !error && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_F && is_program(entry->fts_path))
			error = add_build(explainer, entry->fts_path);
		else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS)
			error = ht_error_from_errno(entry->fts_errno, "cannot read %s",
						    entry->fts_path);
	}
	fts_close(tree);
	if (!error && explainer->builds.count == 0)
		return ht_error_input("there is no firmware ELF in %s", folder);
	return error;
}

struct ht_error *ht_builds_open(struct ht_explainer *explainer)
{
	struct ht_program *program = explainer->options.program;

	if (program && program->images.count)
		HT_TRY(ht_vector_push(&explainer->builds, (struct ht_build){ program }));
	return explainer->options.elf_folder ?
		       open_folder(explainer, explainer->options.elf_folder) :
		       NULL;
}

void ht_builds_close(struct ht_explainer *explainer)
{
	ht_vector_for_each(build, &explainer->builds)
		close_build(build);
	ht_vector_deinit(&explainer->builds);
}

struct ht_build_stamp ht_crash_stamp(const struct ht_crash *crash)
{
	return (struct ht_build_stamp){ crash->version ?: crash->commit, crash->elf_digest };
}

struct ht_error *ht_build_match_stamp(struct ht_build *build, const struct ht_crash *crash,
				      enum ht_build_match *ret)
{
	struct ht_build_stamp stamp = ht_crash_stamp(crash);
	const char *key = stamp.elf_digest ?: stamp.version ?: "";
	uint32_t id = 0;

	HT_TRY(ht_intern_add(&build->stamps, key, strlen(key), &id));
	if (id == build->matches.count)
		HT_TRY(ht_vector_push(&build->matches,
				      (uint8_t)ht_stamp_match(&build->program->images, stamp)));
	*ret = build->matches.items[id];
	return NULL;
}
