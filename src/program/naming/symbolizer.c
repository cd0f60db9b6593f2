#include "heaptally/program/naming/symbolizer.h"

#include <errno.h>

#include "config.h"
#include "heaptally/base/buffer.h"
#include "program/naming/backend.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS };

static const struct ht_frame unknown_frame;
const struct ht_frames ht_unknown_frames = { &unknown_frame, 1 };

static const struct ht_backend_ops *const backends[] = {
	[HT_BACKEND_DW] = &ht_backend_dw,
#ifdef CONFIG_LIBBFD
	[HT_BACKEND_BFD] = &ht_backend_bfd,
#endif
	[HT_BACKEND_ADDR2LINE] = &ht_backend_addr2line,
};

struct ht_symbolizer {
	struct ht_backend_setup setup;
	bool started;
	/** Both are NULL if there are only the symbols to go by. */
	const struct ht_backend_ops *ops;
	void *backend;
	/** For each symbol of the ELF: its frame, once needed. */
	struct ht_frame *symbol_frames;
	struct ht_arena arena;
};

/** An address, and where it stands in the caller's list. */
struct request {
	uint64_t address;
	size_t index;
};

struct ht_error *ht_symbolizer_create(struct ht_dwarf *dwarf,
				      const struct ht_symbolizer_options *options,
				      struct ht_warnings *warnings, struct ht_symbolizer **ret)
{
	if (options->backend == HT_BACKEND_BFD && !backends[HT_BACKEND_BFD])
		return ht_error_usage(
			"this heaptally was built without libbfd; --symbolizer takes dw "
			"or addr2line");
	HT_TRY(ht_source_paths_check(&options->paths));

	ht_owned(ht_symbolizer) *symbolizer = calloc(1, sizeof(*symbolizer));
	if (!symbolizer)
		return &ht_out_of_memory;
	symbolizer->setup = (struct ht_backend_setup){
		.dwarf = dwarf,
		.elf = dwarf->elf,
		.debug = dwarf->elf->debug ?: dwarf->elf,
		.options = *options,
		.warnings = warnings,
	};
	symbolizer->symbol_frames = ht_new_array(struct ht_frame, dwarf->elf->symbols.count);
	if (!symbolizer->symbol_frames)
		return &ht_out_of_memory;
	*ret = ht_take(symbolizer);
	return NULL;
}

void ht_symbolizer_destroy(struct ht_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	if (symbolizer->ops)
		symbolizer->ops->close(symbolizer->backend);
	free(symbolizer->backend);
	free(symbolizer->symbol_frames);
	ht_arena_deinit(&symbolizer->arena);
	free(symbolizer);
}

static struct ht_error *open_backend(struct ht_symbolizer *symbolizer, enum ht_backend backend)
{
	const struct ht_backend_ops *ops = backends[backend];
	ht_cleanup_free void *state = calloc(1, ops->state_bytes);

	if (!state)
		return &ht_out_of_memory;
	struct ht_error *error = ops->open(state, &symbolizer->setup);
	if (error) {
		ops->close(state);
		return error;
	}
	symbolizer->ops = ops;
	symbolizer->backend = ht_take(state);
	return NULL;
}

/** A toolchain that the user named knows its own output best, so it comes before libbfd. */
static struct ht_error *fall_back(struct ht_symbolizer *symbolizer, const char *cause)
{
	const struct ht_backend_setup *setup = &symbolizer->setup;
	const char *prefix = setup->options.tool_prefix;
	bool has_toolchain = prefix && *prefix;
	const char *instead = has_toolchain ? "the toolchain's addr2line" : "libbfd";

	if (has_toolchain)
		HT_TRY(open_backend(symbolizer, HT_BACKEND_ADDR2LINE));
	else if (backends[HT_BACKEND_BFD])
		ht_error_destroy(open_backend(symbolizer, HT_BACKEND_BFD));
	return ht_warn(setup->warnings, "unreadable-debug-info",
		       "libdw cannot read the debug information in %s (%s); names come from %s",
		       setup->debug->path, cause, symbolizer->ops ? instead : "the symbol table");
}

static struct ht_error *warn_of_no_debug_info(const struct ht_backend_setup *setup)
{
	const struct ht_elf *elf = setup->elf;
	const char *option = setup->options.debug_option;
	ht_scoped(ht_buffer) advice = { 0 };

	if (elf->debug_remark)
		ht_buffer_printf(&advice, ": %s", elf->debug_remark);
	else
		ht_buffer_add_text(&advice, ". Give the unstripped ELF, built with -g");
	if (!elf->debug_remark && option)
		ht_buffer_printf(&advice, " (%s)", option);
	return ht_warn(
		setup->warnings, "no-debug-info", "%s has no debug information%s%s", elf->path,
		elf->has_symbol_table ? ", so files, lines and inlined functions are unknown" :
		elf->symbols.count    ? " and only its exported functions have names" :
					" and no symbols, so addresses stay bare",
		ht_buffer_text(&advice));
}

static struct ht_error *start(struct ht_symbolizer *symbolizer)
{
	const struct ht_backend_setup *setup = &symbolizer->setup;
	enum ht_backend backend = setup->options.backend;

	symbolizer->started = true;
	if (!setup->debug->has_debug_info)
		return warn_of_no_debug_info(setup);

	errno = 0;
	ht_owned(ht_error) *error = open_backend(symbolizer, backend);
	if (error && errno == ENOMEM)
		return &ht_out_of_memory;
	if (error && error != &ht_out_of_memory && backend == HT_BACKEND_DW)
		return fall_back(symbolizer, error->message);
	return ht_take(error);
}

/**
 * Sorts @p requests by address, and gives whichever of the two arrays then holds them. A radix
 * sort, because qsort() would take longer than all the lookups.
 */
static struct request *sort_requests(struct request *requests, struct request *spare, size_t count)
{
	uint64_t varying = 0;

	for (size_t i = 1; i < count; i++)
		varying |= requests[i].address ^ requests[0].address;
	for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
		size_t places[DIGIT_VALUES + 1] = { 0 };

		for (size_t i = 0; i < count; i++)
			places[(requests[i].address >> shift) % DIGIT_VALUES + 1]++;
		for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < count; i++)
			spare[places[(requests[i].address >> shift) % DIGIT_VALUES]++] =
				requests[i];

		struct request *sorted = spare;
		spare = requests;
		requests = sorted;
	}
	return requests;
}

/** Assembly, and functions that the compiler merged, have a symbol but no description. */
static struct ht_error *complete(struct ht_symbolizer *symbolizer, struct ht_lookup *lookup)
{
	const struct ht_backend_setup *setup = &symbolizer->setup;
	struct ht_frame *outermost =
		lookup->frame_count ? &lookup->frames[lookup->frame_count - 1] : NULL;

	if (outermost && outermost->function)
		return NULL;
	const struct ht_symbol *symbol = ht_elf_find_symbol(setup->elf, lookup->address);
	if (!symbol)
		return NULL;

	struct ht_frame *frame = &symbolizer->symbol_frames[symbol - setup->elf->symbols.items];
	if (!frame->function)
		frame->function = ht_function_name(&symbolizer->arena, symbol->name,
						   setup->options.name_style);
	if (outermost)
		outermost->function = frame->function;
	else
		*lookup = (struct ht_lookup){ lookup->address, frame, 1 };
	return frame->function ? NULL : &ht_out_of_memory;
}

static struct ht_error *answer(struct ht_symbolizer *symbolizer, const struct request *requests,
			       size_t count, struct ht_frames *ret)
{
	ht_cleanup_free struct ht_lookup *lookups = ht_new_array(struct ht_lookup, count);
	size_t distinct = 0;

	if (!lookups)
		return &ht_out_of_memory;
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || requests[i].address != requests[i - 1].address)
			lookups[distinct++].address = requests[i].address;
	}
	if (symbolizer->ops && distinct)
		HT_TRY(symbolizer->ops->name(symbolizer->backend, lookups, distinct));

	struct ht_lookup *lookup = lookups;
	for (size_t i = 0; i < count; i++) {
		lookup += lookup->address != requests[i].address;
		HT_TRY(complete(symbolizer, lookup));
		if (lookup->frame_count)
			ret[requests[i].index] =
				(struct ht_frames){ lookup->frames, lookup->frame_count };
	}
	return NULL;
}

struct ht_error *ht_symbolizer_name(struct ht_symbolizer *symbolizer, const uint64_t *addresses,
				    size_t count, struct ht_frames *ret)
{
	const struct ht_elf *elf = symbolizer->setup.elf;
	ht_cleanup_free struct request *requests = ht_new_array(struct request, count);
	ht_cleanup_free struct request *spare = ht_new_array(struct request, count);
	size_t kept = 0;

	if (!requests || !spare)
		return &ht_out_of_memory;
	if (count && !symbolizer->started)
		HT_TRY(start(symbolizer));
	for (size_t i = 0; i < count; i++) {
		ret[i] = ht_unknown_frames;
		if (ht_elf_has_code(elf, addresses[i]))
			requests[kept++] = (struct request){ addresses[i], i };
	}
	return answer(symbolizer, sort_requests(requests, spare, kept), kept, ret);
}
