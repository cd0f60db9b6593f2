/* The libbfd back end. The library's state is process-wide, so one lock covers every call. */
#include "config.h"
#include "program/naming/backend.h"

#ifdef CONFIG_LIBBFD

#include "program/binutils.h"

#include <bfd.h>
#include <pthread.h>

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

struct backend {
	bfd *file;
	asymbol **symbols;
	struct ht_foreign_frames frames;
};

/** Present only in a build with LeakSanitizer. */
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

/** The library would print its complaints, with text from the ELF in them. */
static void stay_silent(const char *format, va_list arguments)
{
	(void)format;
	(void)arguments;
}

static void backend_close(void *context)
{
	struct backend *backend = context;

	pthread_mutex_lock(&library_lock);
	if (backend->file)
		HT_BINUTILS(bfd_close)(backend->file);
	pthread_mutex_unlock(&library_lock);
	free(backend->symbols);
	ht_foreign_frames_deinit(&backend->frames);
}

static struct ht_error *library_error(const struct backend *backend)
{
	return ht_error_input("libbfd cannot read %s: %s", backend->frames.setup->debug->path,
			      HT_BINUTILS(bfd_errmsg)(HT_BINUTILS(bfd_get_error)()));
}

/** Several of the library's formats may fit, such as ARM's plain and FDPIC ones; any will do. */
static bool recognize(struct backend *backend)
{
	ht_cleanup_free char **formats = NULL;
	const char *path = backend->frames.setup->debug->path;

	backend->file = HT_BINUTILS(bfd_openr)(path, NULL);
	if (!backend->file)
		return false;
	backend->file->flags |= BFD_DECOMPRESS;
	if (HT_BINUTILS(bfd_check_format_matches)(backend->file, bfd_object, &formats))
		return true;
	if (HT_BINUTILS(bfd_get_error)() != bfd_error_file_ambiguously_recognized || !formats)
		return false;

	HT_BINUTILS(bfd_close)(backend->file);
	backend->file = HT_BINUTILS(bfd_openr)(path, formats[0]);
	if (!backend->file)
		return false;
	backend->file->flags |= BFD_DECOMPRESS;
	return HT_BINUTILS(bfd_check_format)(backend->file, bfd_object);
}

static struct ht_error *open_locked(struct backend *backend)
{
	if (!HT_BINUTILS_LOAD(LIBBFD))
		return ht_error_input("the libbfd that heaptally was built with is not installed");
	HT_BINUTILS(bfd_init)();
	HT_BINUTILS(bfd_set_error_handler)(stay_silent);
	if (!recognize(backend))
		return library_error(backend);

	long size = bfd_get_symtab_upper_bound(backend->file);
	if (size < 0)
		return library_error(backend);
	backend->symbols = calloc(1, (size_t)size + sizeof(asymbol *));
	if (!backend->symbols)
		return &ht_out_of_memory;
	return bfd_canonicalize_symtab(backend->file, backend->symbols) < 0 ?
		       library_error(backend) :
		       NULL;
}

static struct ht_error *backend_open(void *context, const struct ht_backend_setup *setup)
{
	struct backend *backend = context;

	backend->frames.setup = setup;
	pthread_mutex_lock(&library_lock);
	struct ht_error *error = open_locked(backend);
	pthread_mutex_unlock(&library_lock);
	return error;
}

static asection *find_section(const struct backend *backend, const struct ht_code *code)
{
	asection *section = HT_BINUTILS(bfd_get_section_by_name)(backend->file, code->name);

	while (section && bfd_section_size(section) != code->size_bytes)
		section = HT_BINUTILS(bfd_get_next_section_by_name)(NULL, section);
	return section;
}

static struct ht_error *name_locked(struct backend *backend, struct ht_lookup *lookup)
{
	const struct ht_code *code =
		ht_elf_find_code(backend->frames.setup->debug, lookup->address);
	asection *section = code ? find_section(backend, code) : NULL;
	const char *file = NULL;
	const char *function = NULL;
	unsigned line = 0;

	if (!section)
		return NULL;
	// The library loads .debug_rnglists here, and release 2.40 never frees it.
	if (__lsan_disable)
		__lsan_disable();
	bool found =
		bfd_find_nearest_line(backend->file, section, backend->symbols,
				      lookup->address - code->address, &file, &function, &line);
	if (__lsan_enable)
		__lsan_enable();
	if (!found)
		return NULL;
	do
		HT_TRY(ht_foreign_frames_add(&backend->frames, function, file, line));
	while (bfd_find_inliner_info(backend->file, &file, &function, &line));
	return ht_foreign_frames_finish(&backend->frames, lookup);
}

static struct ht_error *backend_name(void *context, struct ht_lookup *lookups, size_t count)
{
	struct ht_error *error = NULL;

	pthread_mutex_lock(&library_lock);
	for (size_t i = 0; i < count && !error; i++)
		error = name_locked(context, &lookups[i]);
	pthread_mutex_unlock(&library_lock);
	return error;
}

const struct ht_backend_ops ht_backend_bfd = { sizeof(struct backend), backend_open, backend_name,
					       backend_close };

#endif
