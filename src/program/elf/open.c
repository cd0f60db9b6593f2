/*
 * Opens an ELF together with its separate debug file. libdwfl can search for that too, but ends by
 * asking a debuginfod server whenever the environment names one.
 */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#include "heaptally/base/buffer.h"
#include "heaptally/base/text.h"
#include "heaptally/program/elf/parts.h"

static const char system_directory[] = "/usr/lib/debug";

struct finder {
	struct ht_elf *elf;
	/** The name and checksum in .gnu_debuglink; NULL without one. */
	const char *link;
	GElf_Word link_checksum;
	/** The folder that the ELF really is in. */
	const char *home;
};

static bool same_code_layout(const struct ht_elf *a, const struct ht_elf *b)
{
	if (a->code.count != b->code.count)
		return false;
	for (size_t i = 0; i < a->code.count; i++) {
		if (a->code.items[i].address != b->code.items[i].address ||
		    a->code.items[i].size_bytes != b->code.items[i].size_bytes)
			return false;
	}
	return true;
}

/** Whether it holds the very code of the ELF, as the file from before a `strip` does. */
static bool same_code(const struct ht_elf *a, const struct ht_elf *b)
{
	for (size_t i = 0; i < a->code.count; i++) {
		const struct ht_code *code = &a->code.items[i];
		const uint8_t *other = ht_elf_code_bytes(b, code->address, code->size_bytes);
		if (!code->bytes || !other || memcmp(code->bytes, other, code->size_bytes) != 0)
			return false;
	}
	return true;
}

/** Judges by the best evidence that both files have. */
static bool belongs(const struct finder *finder, const struct ht_elf *debug, bool named_by_user)
{
	const struct ht_elf *elf = finder->elf;
	size_t size = 0;
	const char *bytes = elf_rawfile(debug->handle, &size);

	if (elf->machine != debug->machine)
		return false;
	if (elf->build_id && debug->build_id)
		return elf->build_id_bytes == debug->build_id_bytes &&
		       memcmp(elf->build_id, debug->build_id, elf->build_id_bytes) == 0;
	if (named_by_user && debug->code.count && debug->code.items[0].bytes)
		return same_code(elf, debug);
	if (finder->link)
		return crc32_z(0, (const Bytef *)bytes, size) == finder->link_checksum;
	return named_by_user && same_code_layout(elf, debug);
}

static struct ht_error *remark(struct ht_elf *elf, const char *subject, const char *predicate)
{
	if (elf->debug_remark)
		return NULL;
	elf->debug_remark = ht_arena_printf(&elf->arena, "%s%s", subject, predicate);
	return elf->debug_remark ? NULL : &ht_out_of_memory;
}

HT_PRINTF(2, 3) static struct ht_error *try_path(struct finder *finder, const char *format, ...)
{
	struct ht_elf *elf = finder->elf;
	ht_owned(ht_elf) *debug = NULL;
	va_list arguments;

	if (elf->debug)
		return NULL;
	va_start(arguments, format);
	const char *path = ht_arena_vprintf(&elf->arena, format, arguments);
	va_end(arguments);
	if (!path)
		return &ht_out_of_memory;

	ht_owned(ht_error) *error = ht_elf_open_bare(path, &debug);
	if (error)
		return error->errnum == ENOENT || error->errnum == ENOTDIR ?
			       NULL :
			       remark(elf, error->message, "");
	// The link may bear the ELF's own name, and so lead back to it.
	if (!debug->has_debug_info)
		return NULL;
	if (!belongs(finder, debug, false))
		return remark(elf, path, " is from another build");
	elf->debug = ht_take(debug);
	return NULL;
}

static struct ht_error *try_directory(struct finder *finder, const char *directory)
{
	const struct ht_elf *elf = finder->elf;
	ht_scoped(ht_buffer) id = { 0 };

	for (size_t i = 0; i < elf->build_id_bytes; i++)
		ht_buffer_printf(&id, "%02x%s", elf->build_id[i], i ? "" : "/");
	HT_TRY(ht_buffer_check(&id));
	if (elf->build_id)
		HT_TRY(try_path(finder, "%s/.build-id/%s.debug", directory, ht_buffer_text(&id)));
	if (!finder->link)
		return NULL;
	HT_TRY(try_path(finder, "%s/%s", directory, finder->link));
	HT_TRY(try_path(finder, "%s/.debug/%s", directory, finder->link));
	return try_path(finder, "%s%s/%s", directory, finder->home, finder->link);
}

/** The library is loaded only here, so that nothing that could reach a network is linked in. */
static struct ht_error *try_debuginfod(struct finder *finder)
{
	struct ht_elf *elf = finder->elf;
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (!elf->build_id)
		return remark(elf, "debuginfod", " needs a build id, and the file has none");
	if (!servers || !*servers)
		return remark(elf, "DEBUGINFOD_URLS", " names no server");

#ifdef HT_STATIC
	return remark(elf, "debuginfod", " is not in the static build");
#else
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
	void (*end)(void *) = library ? dlsym(library, "debuginfod_end") : NULL;
	int (*find)(void *, const uint8_t *, int, char **) =
		library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
	void *client = begin && end && find ? begin() : NULL;
	if (!client)
		return remark(elf, "libdebuginfod.so.1", " is not installed");

	ht_cleanup_free char *path = NULL;
	int descriptor = find(client, elf->build_id, (int)elf->build_id_bytes, &path);
	end(client);
	if (descriptor < 0)
		return remark(elf, "debuginfod did not provide it: ", strerror(-descriptor));
	close(descriptor);
	return try_path(finder, "%s", path);
#endif
}

static struct ht_error *use_named_file(struct finder *finder, const char *path)
{
	ht_owned(ht_elf) *debug = NULL;

	HT_TRY(ht_elf_open_bare(path, &debug));
	if (!belongs(finder, debug, true))
		return ht_error_input("%s is not the debug file of %s: it is from another build",
				      path, finder->elf->path);
	finder->elf->debug = ht_take(debug);
	return NULL;
}

/** Sets the ELF's debug file, or else perhaps its remark. */
static struct ht_error *find_debug_file(struct ht_elf *elf, const struct ht_debug_search *search)
{
	struct finder finder = { .elf = elf, .home = "." };

	finder.link = dwelf_elf_gnu_debuglink(elf->handle, &finder.link_checksum);
	if (finder.link)
		finder.link = ht_path_tail(finder.link, 1);
	if (search->file)
		return use_named_file(&finder, search->file);
	if (elf->has_debug_info)
		return NULL;

	ht_cleanup_free char *real_path = realpath(elf->path, NULL);
	if (real_path) {
		*strrchr(real_path, '/') = '\0';
		finder.home = real_path;
	}
	for (size_t i = 0; i < search->directory_count; i++)
		HT_TRY(try_directory(&finder, search->directories[i]));
	HT_TRY(try_directory(&finder, finder.home));
	HT_TRY(try_directory(&finder, system_directory));
	if (!elf->debug && search->debuginfod)
		HT_TRY(try_debuginfod(&finder));

	if (elf->debug)
		elf->debug_remark = NULL;
	else if (finder.link)
		return remark(elf, finder.link, ", its debug file, was not found");
	return NULL;
}

struct ht_error *ht_elf_open(const char *path, const struct ht_debug_search *search,
			     struct ht_elf **ret)
{
	static const struct ht_debug_search usual_places = { 0 };
	ht_owned(ht_elf) *elf = NULL;

	HT_TRY(ht_elf_open_bare(path, &elf));
	if (elf->type == ET_REL && elf->code.count == 0)
		return ht_error_input("%s is an object file without code; give the linked program",
				      path);
	HT_TRY(find_debug_file(elf, search ? search : &usual_places));
	HT_TRY(ht_elf_read_symbols(elf));
	*ret = ht_take(elf);
	return NULL;
}
