/* Tells what a block is that no declared pointer leads to: by its likeness to others, and its text.
 */
#include "heaptally/program/naming/symbol_names.h"
#include "inspect/scan/state.h"

enum {
	/** How much of a block is looked at. */
	SAMPLE_WORDS = 32,
	/** How many held blocks of each type are learnt from, and how many patterns of a size are
	   tried. */
	MOST_EXAMPLES = 256,
	MOST_PATTERNS = 256,
	/** A block fits a type if the allocator's rounding explains the rest. */
	MOST_SLACK_WORDS = 4,
	/** Below this, a word is far likelier to be a number than an address in the firmware. */
	LOWEST_POINTER = 0x100,
	SHORTEST_STRING = 4,
	/** Shorter runs of letters arise by chance, within numbers and pointers. */
	SURE_STRING = 6,
	SURE_UNENDED_STRING = 12,
	LONGEST_STRING = 48,
	MOST_CLUES = 4,
	LOOKAHEAD = 32,
};

/** A pattern has two bits of these for each word. */
enum word_class { OTHER, TO_BLOCK, TO_FUNCTION, TO_DATA, CLASS_BITS = 2, CLASS_MASK = 3 };

/** A string, or the name of a function or a global. */
struct target {
	enum ht_clue_kind kind;
	struct ht_span text;
};

/** The start of a block. */
struct sample {
	uint32_t block;
	uint8_t bytes[SAMPLE_WORDS * sizeof(uint64_t)];
	size_t size_bytes;
	uint64_t pattern;
	/** A bit for each word that is neither null nor large enough to be a pointer. */
	uint32_t small_numbers;
	/** By word, for those that point into the firmware. */
	struct target targets[SAMPLE_WORDS];
};

/** How a held block of a known type looks. */
struct example {
	const struct ht_data_type *type;
	uint64_t block_bytes;
	uint64_t pattern;
	/** A block without pointers is like it only if it also has this backtrace. */
	uint64_t stack;
};

struct guesser {
	struct ht_scan *scan;
	struct ht_intern examples;
	/** From the size of a block to its examples. */
	struct ht_index by_size;
	/** The ELFs' sections that are not written to, at their run-time addresses. */
	HT_VECTOR(struct ht_memory_range) constants;
	const char *text_type;
};

static void guesser_deinit(struct guesser *guesser)
{
	ht_intern_deinit(&guesser->examples);
	ht_index_deinit(&guesser->by_size);
	ht_vector_deinit(&guesser->constants);
}

static struct ht_error *list_constants(struct guesser *guesser)
{
	ht_vector_for_each(image, &guesser->scan->input->program->images) {
		for (struct ht_section section = { 0 };
		     ht_section_next(image->elf->handle, &section);) {
			uint64_t flags = section.header.sh_flags;
			if (!(flags & SHF_ALLOC) || (flags & SHF_WRITE && !(flags & SHF_EXECINSTR)))
				continue;
			struct ht_cursor bytes = ht_section_bytes(&section, false);
			HT_TRY(ht_vector_push(
				&guesser->constants,
				(struct ht_memory_range){ section.header.sh_addr + image->offset,
							  bytes.left, bytes.next }));
		}
	}
	return NULL;
}

static bool is_printable(uint8_t c)
{
	return c >= ' ' && c <= '~';
}

/** The run of printable ASCII at @p bytes, and whether a NUL or a line end follows it. */
static struct ht_span text_at(const uint8_t *bytes, size_t size, bool *ended)
{
	size_t length = 0;

	while (length < size && is_printable(bytes[length]))
		length++;
	*ended =
		length < size && (!bytes[length] || bytes[length] == '\n' || bytes[length] == '\r');
	return (struct ht_span){ (const char *)bytes, length };
}

/** The string that starts at @p address in the firmware; empty if none does. */
static struct ht_span constant_string(const struct guesser *guesser, uint64_t address)
{
	ht_vector_for_each(section, &guesser->constants) {
		uint64_t offset = address - section->address;
		bool ended = false;
		if (offset >= section->size_bytes ||
		    (offset && is_printable(section->bytes[offset - 1])))
			continue;
		struct ht_span text = text_at(section->bytes + offset,
					      HT_MIN(section->size_bytes - offset, 256), &ended);
		if (ended && text.length >= SHORTEST_STRING)
			return text;
	}
	return (struct ht_span){ 0 };
}

/** The variable that starts at @p address, or NULL. Compilers' own have a dot in their names. */
static const struct ht_symbol *global_at(const struct guesser *guesser, uint64_t address)
{
	ht_vector_for_each(image, &guesser->scan->input->program->images) {
		const struct ht_symbol *symbol =
			ht_elf_find_data(image->elf, address - image->offset);
		if (symbol && symbol->address == address - image->offset &&
		    !strchr(symbol->name, '.'))
			return symbol;
	}
	return NULL;
}

static enum word_class classify(const struct guesser *guesser, uint64_t value, struct target *ret)
{
	if (value < LOWEST_POINTER)
		return OTHER;
	ht_vector_for_each(image, &guesser->scan->input->program->images) {
		uint64_t address = value - image->offset;
		if (!ht_elf_find_code(image->elf, address))
			continue;
		const struct ht_symbol *symbol = ht_elf_find_symbol(image->elf, address);
		if (!symbol)
			break;
		*ret = (struct target){ HT_CLUE_FUNCTION, ht_span_of(symbol->name) };
		return address == symbol->address + symbol->thumb ? TO_FUNCTION : OTHER;
	}
	*ret = (struct target){ HT_CLUE_STRING, constant_string(guesser, value) };

	const struct ht_symbol *global = ret->text.length ? NULL : global_at(guesser, value);
	if (global)
		*ret = (struct target){ HT_CLUE_GLOBAL, ht_span_of(global->name) };
	return ret->text.length ? TO_DATA : OTHER;
}

/** The last letters of a string and its NULs make a small number, which may be an address. */
static bool ends_text(const struct sample *sample, size_t offset, size_t size)
{
	for (size_t i = offset; i < offset + size; i++) {
		if (sample->bytes[i] && !is_printable(sample->bytes[i]))
			return false;
	}
	return offset >= 2 && is_printable(sample->bytes[offset - 2]) &&
	       is_printable(sample->bytes[offset - 1]) && is_printable(sample->bytes[offset]);
}

static void take_sample(const struct guesser *guesser, uint32_t block, struct sample *ret)
{
	const struct ht_scan *scan = guesser->scan;
	const struct ht_node *node = &scan->graph->blocks.items[block];
	size_t word = scan->walk->word_bytes;

	ret->block = block;
	ret->pattern = 0;
	ret->small_numbers = 0;
	ret->size_bytes = HT_MIN(node->usable_bytes, SAMPLE_WORDS * word);
	if (!ht_memory_read(scan->input->memory, node->address, ret->size_bytes, ret->bytes))
		ret->size_bytes = 0;
	ht_edges_for_each(edge, scan->graph, block) {
		if (!edge->interior && edge->offset < ret->size_bytes)
			ret->pattern |= (uint64_t)TO_BLOCK << edge->offset / word * CLASS_BITS;
	}

	struct ht_cursor cursor = { ret->bytes, ret->size_bytes, scan->input->memory->big_endian };
	for (size_t i = 0; cursor.left >= word; i++) {
		uint64_t value = ht_cursor_number(&cursor, word);
		ret->small_numbers |= (uint32_t)(value && value < LOWEST_POINTER) << i;
		if (!(ret->pattern >> i * CLASS_BITS & CLASS_MASK) &&
		    !ends_text(ret, i * word, word))
			ret->pattern |= (uint64_t)classify(guesser, value, &ret->targets[i])
					<< i * CLASS_BITS;
	}
}

/** The part of a pattern that @p type covers: what follows it is slack, and stale. */
static uint64_t pattern_within(const struct ht_scan *scan, uint64_t pattern,
			       const struct ht_data_type *type)
{
	uint64_t words = type->size_bytes / scan->walk->word_bytes;

	return words < SAMPLE_WORDS ? pattern & ((UINT64_C(1) << words * CLASS_BITS) - 1) : pattern;
}

static bool fits(const struct ht_scan *scan, uint32_t block, const struct ht_data_type *type)
{
	return scan->graph->blocks.items[block].usable_bytes - type->size_bytes <=
	       (uint64_t)(MOST_SLACK_WORDS + 1) * scan->walk->word_bytes;
}

static struct ht_error *learn(struct guesser *guesser)
{
	const struct ht_scan *scan = guesser->scan;
	ht_scoped_vector(uint32_t) counts = { 0 };
	struct sample sample;

	for (uint32_t block = 0; block < scan->graph->blocks.count; block++) {
		const struct ht_data_type *type = scan->node_types.items[block];
		const struct ht_node *node = &scan->graph->blocks.items[block];
		if (!type || type->kind != HT_DATA_STRUCT)
			continue;
		while (counts.count <= type->id)
			HT_TRY(ht_vector_push(&counts, 0));
		if (counts.items[type->id] == MOST_EXAMPLES || node->basis != HT_BASIS_POINTER ||
		    !fits(scan, block, type))
			continue;
		counts.items[type->id]++;
		take_sample(guesser, block, &sample);

		uint64_t pattern = pattern_within(scan, sample.pattern, type);
		struct example example = { type, node->size_bytes, pattern,
					   pattern ? 0 : node->stack };
		size_t known = ht_intern_count(&guesser->examples);
		uint32_t id = 0;
		if (!example.pattern && example.stack == HT_STACK_EMPTY)
			continue;
		HT_TRY(ht_intern_add(&guesser->examples, &example, sizeof(example), &id));
		if (id == known)
			HT_TRY(ht_index_add(&guesser->by_size, ht_index_hash(node->size_bytes, 0),
					    id));
	}
	return NULL;
}

/** Whether the pointers that @p type declares are pointers, to blocks of the declared sizes. */
static struct ht_error *check_pointers(struct ht_scan *scan, const struct sample *sample,
				       const struct ht_data_type *type, bool *ret)
{
	struct ht_slot slot;

	*ret = true;
	for (uint64_t i = 0; i < SAMPLE_WORDS; i++) {
		if (!(sample->small_numbers >> i & 1))
			continue;
		HT_TRY(ht_scan_slot(scan, type, i * scan->walk->word_bytes, &slot));
		*ret &= !slot.target;
	}
	ht_edges_for_each(edge, scan->graph, sample->block) {
		if (edge->interior || edge->offset >= type->size_bytes)
			continue;
		HT_TRY(ht_scan_slot(scan, type, edge->offset, &slot));
		*ret &= slot.is_pointer && (!slot.target || slot.target->kind != HT_DATA_STRUCT ||
					    fits(scan, edge->to, slot.target));
	}
	return NULL;
}

/** Gives the block the type of the examples that it resembles, unless they disagree. */
static struct ht_error *guess_by_likeness(struct guesser *guesser, const struct sample *sample)
{
	struct ht_scan *scan = guesser->scan;
	const struct ht_node *node = &scan->graph->blocks.items[sample->block];
	const struct ht_data_type *found = NULL;
	size_t tried = 0;

	ht_index_for_each(id, &guesser->by_size, ht_index_hash(node->size_bytes, 0)) {
		const struct example *example = ht_intern_key(&guesser->examples, id);
		bool agrees = false;
		if (tried++ == MOST_PATTERNS)
			return NULL;
		if (example->block_bytes != node->size_bytes || example->type == found ||
		    example->pattern != pattern_within(scan, sample->pattern, example->type) ||
		    (!example->pattern && example->stack != node->stack))
			continue;
		HT_TRY(check_pointers(scan, sample, example->type, &agrees));
		if (agrees && found)
			return NULL;
		found = agrees ? example->type : found;
	}
	return found ? ht_scan_assume_type(scan, sample->block, found) : NULL;
}

static struct ht_error *add_clue(struct ht_graph *graph, uint32_t block, struct target target)
{
	struct ht_span text = target.text;
	bool is_cut = text.length > LONGEST_STRING;
	const char *kept =
		target.kind != HT_CLUE_STRING ?
			ht_demangle(&graph->arena, text.text, HT_NAMES_SHORT) :
		is_cut ? ht_arena_printf(&graph->arena, "%.*s...", LONGEST_STRING, text.text) :
			 ht_arena_copy(&graph->arena, text.text, text.length);

	if (!kept)
		return &ht_out_of_memory;
	return ht_vector_push(&graph->clues, (struct ht_clue){ block, target.kind, kept });
}

/** The string in the sample at @p offset; empty unless it is too long to be chance. */
static struct ht_span string_in(const struct sample *sample, size_t offset, size_t *ret_run)
{
	bool ended = false;
	struct ht_span text = text_at(sample->bytes + offset, sample->size_bytes - offset, &ended);
	size_t least = !ended ? SURE_UNENDED_STRING : offset ? SURE_STRING : SHORTEST_STRING;

	*ret_run = text.length;
	return text.length >= least ? text : (struct ht_span){ 0 };
}

static struct ht_error *add_clues(struct ht_scan *scan, const struct sample *sample)
{
	struct ht_graph *graph = scan->graph;
	const struct ht_data_type *type = scan->node_types.items[sample->block];
	size_t most = graph->clues.count + MOST_CLUES;
	size_t word = scan->walk->word_bytes;
	struct ht_slot slot = { .is_pointer = true };

	for (size_t i = 0; i < sample->size_bytes / word && graph->clues.count < most; i++) {
		enum word_class class = sample->pattern >> i * CLASS_BITS & CLASS_MASK;
		if (class < TO_FUNCTION)
			continue;
		if (type)
			HT_TRY(ht_scan_slot(scan, type, i * word, &slot));
		if (slot.is_pointer)
			HT_TRY(add_clue(graph, sample->block, sample->targets[i]));
	}
	for (size_t i = 0, run = 0; i < sample->size_bytes && graph->clues.count < most;
	     i += HT_MAX(run, 1)) {
		// The top byte of a pointer is often a printable one.
		bool in_pointer = sample->pattern >> i / word * CLASS_BITS & CLASS_MASK;
		run = 0;
		struct ht_span text = in_pointer || !is_printable(sample->bytes[i]) ?
					      (struct ht_span){ 0 } :
					      string_in(sample, i, &run);
		if (!text.length)
			continue;
		HT_TRY(add_clue(graph, sample->block, (struct target){ HT_CLUE_STRING, text }));
		// What follows a buffer's own string is left over from earlier blocks.
		if (graph->blocks.items[sample->block].basis == HT_BASIS_TEXT)
			break;
	}
	return NULL;
}

/** Fill patterns, small or negative numbers and old pointers tell nothing. */
static uint32_t magic_of(const struct ht_scan *scan, const struct sample *sample)
{
	struct ht_cursor cursor = { sample->bytes, sample->size_bytes,
				    scan->input->memory->big_endian };
	uint32_t word = (uint32_t)ht_cursor_number(&cursor, sizeof(word));
	bool is_fill = word == (word & 0xff) * UINT32_C(0x01010101);

	if (is_fill || word <= UINT16_MAX || ~word <= UINT16_MAX || sample->pattern & CLASS_MASK ||
	    word - (uint32_t)scan->bounds.start < scan->bounds.end - scan->bounds.start)
		return 0;
	return word;
}

static struct ht_error *describe(struct guesser *guesser, uint32_t block)
{
	struct ht_scan *scan = guesser->scan;
	struct ht_node *node = &scan->graph->blocks.items[block];
	struct sample sample;
	size_t run = 0;

	take_sample(guesser, block, &sample);
	if (!node->type)
		HT_TRY(guess_by_likeness(guesser, &sample));
	if (!node->type && !(sample.pattern & CLASS_MASK) &&
	    string_in(&sample, 0, &run).length >= SURE_STRING) {
		node->type = guesser->text_type;
		node->basis = HT_BASIS_TEXT;
	}
	node->pointer_pattern = sample.pattern ? ht_index_hash(sample.pattern, 0) | 1 : 0;
	node->magic = node->type ? 0 : magic_of(scan, &sample);
	return add_clues(scan, &sample);
}

struct ht_error *ht_scan_guess(struct ht_scan *scan)
{
	ht_scoped(guesser) guesser = { scan };
	const struct ht_graph *graph = scan->graph;

	ht_buffer_add_text(&scan->text, "char[]");
	HT_TRY(ht_scan_keep_text(scan, &guesser.text_type));
	HT_TRY(list_constants(&guesser));
	HT_TRY(learn(&guesser));
	for (uint32_t block = 0; block < graph->blocks.count; block++) {
		uint32_t later = block + LOOKAHEAD;
		// Matching a type looks at the blocks pointed to, which lie anywhere.
		if (later < graph->blocks.count && graph->reach[later] != HT_REACH_HELD) {
			__builtin_prefetch(&graph->blocks.items[later].type);
			ht_edges_for_each(edge, graph, later)
				__builtin_prefetch(&graph->blocks.items[edge->to].usable_bytes);
		}
		if (graph->reach[block] != HT_REACH_HELD)
			HT_TRY(describe(&guesser, block));
	}
	return NULL;
}
