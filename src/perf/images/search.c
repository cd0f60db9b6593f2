#include "heaptally/perf/images/search.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "heaptally/base/text.h"

/** The most of a build id that perf records. */
enum { RECORDED_ID_BYTES = 20 };

struct lookup {
	const struct ht_perf_search *search;
	const struct ht_image *image;
	struct ht_found_elf *found;
};

bool ht_image_has_build_id(const struct ht_image *image, const uint8_t *id, size_t size)
{
	uint8_t padded[HT_BUILD_ID_MAX_BYTES] = { 0 };

	if (size == 0 || image->build_id_bytes == 0)
		return false;
	memcpy(padded, id, HT_MIN(size, RECORDED_ID_BYTES));
	return memcmp(padded, image->build_id, RECORDED_ID_BYTES) == 0;
}

/** The kernel adds this to the path of a file that was removed or replaced while mapped. */
static struct ht_span path_of(const struct ht_image *image)
{
	static const char mark[] = " (deleted)";
	struct ht_span path = ht_span_of(image->path);

	if (ht_span_ends_with(path, mark))
		path.length -= strlen(mark);
	return path;
}

static struct ht_span file_name_of(const struct ht_image *image)
{
	return ht_span_after(path_of(image), (size_t)(ht_image_name(image) - image->path));
}

bool ht_image_is(const struct ht_image *image, const struct ht_elf *elf)
{
	if (image->build_id_bytes)
		return ht_image_has_build_id(image, elf->build_id, elf->build_id_bytes);
	return image->path && ht_span_equals(file_name_of(image), ht_path_tail(elf->path, 1));
}

bool ht_perf_cache_path(struct ht_buffer *path, const struct ht_perf_search *search,
			const struct ht_image *image, const char *file)
{
	if (!search->cache || image->build_id_bytes == 0)
		return false;
	ht_buffer_printf(path, "%s/.build-id/", search->cache);
	for (size_t i = 0; i < image->build_id_bytes; i++)
		ht_buffer_printf(path, "%02x%s", image->build_id[i], i ? "" : "/");
	ht_buffer_printf(path, "/%s", file);
	return !path->failed;
}

bool ht_recorded_on_this_kernel(const struct ht_recording *recording)
{
	struct utsname running;

	return recording->kernel_release && uname(&running) == 0 &&
	       strcmp(running.release, recording->kernel_release) == 0;
}

/** perf keeps a copy of the debug file next to that of the ELF. */
static struct ht_error *open_with_debug_file(const struct lookup *lookup, const char *path,
					     struct ht_elf **ret)
{
	struct ht_debug_search search = lookup->search->debug;
	ht_scoped(ht_buffer) cached = { 0 };
	ht_owned(ht_elf) *elf = NULL;

	HT_TRY(ht_elf_open(path, &search, &elf));
	if (!elf->has_debug_info && !elf->debug &&
	    ht_perf_cache_path(&cached, lookup->search, lookup->image, "debug") &&
	    access(cached.items, R_OK) == 0) {
		search.file = cached.items;
		ht_owned(ht_error) *error = ht_elf_open(path, &search, ret);
		if (!error)
			return NULL;
	}
	*ret = ht_take(elf);
	return NULL;
}

static void remark(struct ht_found_elf *found, bool mismatch, const char *subject,
		   const char *predicate)
{
	if (found->remark.count)
		return;
	ht_buffer_printf(&found->remark, "%s%s", subject, predicate);
	found->mismatch = mismatch;
}

/** A stripped file is kept only until one with its symbols turns up. */
static struct ht_error *try_file(const struct lookup *lookup, const char *path)
{
	struct ht_found_elf *found = lookup->found;
	ht_owned(ht_elf) *elf = NULL;
	struct stat status;

	if (found->elf && (found->elf->has_symbol_table || !lookup->image->build_id_bytes))
		return NULL;
	// The path is the recording's, and opening a device can have effects.
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	ht_owned(ht_error) *error = open_with_debug_file(lookup, path, &elf);
	if (error == &ht_out_of_memory)
		return error;
	if (error)
		remark(found, false, error->message, "");
	else if (lookup->image->build_id_bytes && !ht_image_is(lookup->image, elf))
		remark(found, true, path, " is another build than the one recorded");
	else if (!found->elf || elf->has_symbol_table) {
		ht_elf_destroy(found->elf);
		found->elf = ht_take(elf);
	}
	return NULL;
}

static struct ht_error *try_below(const struct lookup *lookup, const char *folder,
				  struct ht_span path)
{
	ht_scoped(ht_buffer) whole = { 0 };

	ht_buffer_printf(&whole, "%s%s%.*s", folder, ht_span_starts_with(path, "/") ? "" : "/",
			 HT_SPAN_ARGS(path));
	HT_TRY(ht_buffer_check(&whole));
	return try_file(lookup, ht_buffer_text(&whole));
}

static struct ht_error *try_cache(const struct lookup *lookup, const char *file)
{
	ht_scoped(ht_buffer) path = { 0 };

	if (!ht_perf_cache_path(&path, lookup->search, lookup->image, file))
		return ht_buffer_check(&path);
	return try_file(lookup, path.items);
}

/** Every process gets the same vdso, so ours serves for a recording of this kernel. */
static struct ht_error *try_own_vdso(const struct lookup *lookup)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands the address over as a number.
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
	char path[sizeof("/proc/self/fd/2147483647")];
	int copy = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (copy < 0)
		return NULL;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
	struct ht_error *error =
		write(copy, header, size) == (ssize_t)size ? try_file(lookup, path) : NULL;
	close(copy);
	return error;
}

static struct ht_error *find_vdso(const struct lookup *lookup, const struct ht_recording *recording)
{
	HT_TRY(try_cache(lookup, "vdso"));
	if (lookup->image->build_id_bytes || ht_recorded_on_this_kernel(recording))
		HT_TRY(try_own_vdso(lookup));
	ht_buffer_clear(&lookup->found->remark);
	if (!lookup->found->elf)
		remark(lookup->found, false,
		       "it is not in perf's cache, nor known to be this machine's", "");
	return NULL;
}

/** Without a build id, the file's time is all that can tell of a rebuild. */
static void doubt_if_newer(const struct lookup *lookup)
{
	struct stat status;
	const char *path = lookup->found->elf->path;

	if (path_of(lookup->image).length != strlen(lookup->image->path) ||
	    (lookup->search->recorded && stat(path, &status) == 0 &&
	     status.st_mtime > lookup->search->recorded))
		remark(lookup->found, true, path,
		       " has changed since it was mapped, and no build id was recorded");
}

static struct ht_error *find_file(const struct lookup *lookup)
{
	const char *symfs = lookup->search->symfs;
	struct ht_found_elf *found = lookup->found;
	bool has_id = lookup->image->build_id_bytes;

	if (symfs) {
		HT_TRY(try_below(lookup, symfs, path_of(lookup->image)));
		HT_TRY(try_below(lookup, symfs, file_name_of(lookup->image)));
	}
	// This machine's file of that path is another machine's only if its build id says so.
	if (!symfs || has_id)
		HT_TRY(try_below(lookup, "", path_of(lookup->image)));
	HT_TRY(try_cache(lookup, "elf"));

	if (!found->elf) {
		remark(found, false, symfs ? "it is not below " : "it is not on this machine",
		       symfs ? symfs : "");
		return NULL;
	}
	ht_buffer_clear(&found->remark);
	if (!symfs && !has_id)
		doubt_if_newer(lookup);
	return NULL;
}

struct ht_error *ht_perf_find_elf(const struct ht_perf_search *search,
				  const struct ht_recording *recording,
				  const struct ht_image *image, struct ht_found_elf *ret)
{
	const struct lookup lookup = { search, image, ret };

	if (strcmp(image->path, HT_VDSO_IMAGE) == 0)
		HT_TRY(find_vdso(&lookup, recording));
	else if (image->path[0] == '/')
		HT_TRY(find_file(&lookup));
	return ht_buffer_check(&ret->remark);
}
