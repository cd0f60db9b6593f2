/* Turns the addresses of one compilation unit into frames. */
#include <dwarf.h>

#include "heaptally/base/sorted.h"
#include "program/naming/libdw/units.h"

struct batch {
	struct ht_dw_reader *reader;
	struct ht_dw_unit *unit;
	/** The handle in which the scopes' DIEs are. */
	Dwarf *dwarf;
	struct ht_lookup *lookups;
	size_t count;
	/** For each lookup. */
	struct match {
		const struct ht_dw_range *range;
		const struct ht_line_row *row;
	} * matches;
};

static size_t first_from(const struct batch *batch, uint64_t address)
{
	return ht_count_below(batch->lookups, batch->count, sizeof(*batch->lookups), address);
}

/** The innermost scope wins. Of functions that the linker merged, the first does. */
static bool is_better(const struct batch *batch, const struct ht_dw_range *range,
		      const struct ht_dw_range *held)
{
	const struct ht_dw_scope *scope = &batch->unit->scopes.items[range->owner];
	const struct ht_dw_scope *rival = &batch->unit->scopes.items[held->owner];

	return scope->function == rival->function && scope->depth >= rival->depth;
}

static void match_scopes(struct batch *batch)
{
	ht_vector_for_each(range, &batch->unit->ranges) {
		for (size_t i = first_from(batch, range->start);
		     i < batch->count && batch->lookups[i].address < range->end; i++) {
			struct match *match = &batch->matches[i];
			if (!match->range || is_better(batch, range, match->range))
				match->range = range;
		}
	}
}

static void match_lines(struct batch *batch)
{
	const struct ht_dw_unit *unit = batch->unit;

	ht_vector_for_each(sequence, &unit->lines.sequences) {
		if (sequence != unit->sequence_at_zero &&
		    !ht_dw_is_live(batch->reader->setup->elf, sequence->start, sequence->end))
			continue;
		for (size_t i = first_from(batch, sequence->start);
		     i < batch->count && batch->lookups[i].address < sequence->end; i++) {
			if (!batch->matches[i].row)
				batch->matches[i].row = ht_line_table_row(
					&unit->lines, sequence, batch->lookups[i].address);
		}
	}
}

static struct ht_error *find_path(struct batch *batch, uint64_t file, const char **ret)
{
	struct ht_dw_unit *unit = batch->unit;

	if (file >= unit->lines.files.count)
		return NULL;
	if (!unit->paths[file]) {
		ht_scoped(ht_buffer) path = { 0 };
		if (!ht_line_table_path(&unit->lines, file, &path))
			return NULL;
		HT_TRY(ht_buffer_check(&path));
		unit->paths[file] =
			ht_source_paths_apply(&batch->reader->setup->options.paths,
					      &batch->reader->arena, ht_buffer_text(&path));
	}
	*ret = unit->paths[file];
	return *ret ? NULL : &ht_out_of_memory;
}

/** GCC gives a C++ function that is local to its file no linkage name, but its symbol has one. */
static const char *mangled_symbol(const struct ht_elf *elf, uint64_t address, const char *name)
{
	const struct ht_symbol *symbol = ht_elf_find_symbol(elf, address);
	size_t alias_count = 0;

	if (!symbol || strncmp(symbol->name, "_Z", 2) != 0)
		return name;
	const struct ht_symbol *aliases = ht_elf_aliases(elf, symbol, &alias_count);
	for (size_t i = 0; i < alias_count && !strstr(symbol->name, name); i++) {
		if (strstr(aliases[i].name, name))
			return aliases[i].name;
	}
	return symbol->name;
}

static struct ht_error *describe(struct batch *batch, struct ht_dw_scope *scope, uint64_t address)
{
	const struct ht_backend_setup *setup = batch->reader->setup;
	bool is_linkage_name = false;
	Dwarf_Die die;

	if (scope->described || !batch->dwarf || !dwarf_offdie(batch->dwarf, scope->die, &die))
		return NULL;
	scope->described = true;

	const char *name = ht_die_name(&die, &is_linkage_name);
	if (name && !is_linkage_name && scope->depth == 0)
		name = mangled_symbol(setup->elf, address, name);
	if (name && *name) {
		scope->name =
			ht_function_name(&batch->reader->arena, name, setup->options.name_style);
		if (!scope->name)
			return &ht_out_of_memory;
	}
	if (scope->depth == 0 || !dwarf_hasattr(&die, DW_AT_call_file))
		return NULL;
	scope->call_line = (uint32_t)ht_die_number(&die, DW_AT_call_line);
	return find_path(batch, ht_die_number(&die, DW_AT_call_file), &scope->call_file);
}

static struct ht_error *make_frames(struct batch *batch, struct ht_lookup *lookup,
				    const struct match *match)
{
	struct ht_dw_scope *scopes = batch->unit->scopes.items;
	uint32_t index = match->range ? match->range->owner : HT_DW_NO_SCOPE;
	uint32_t count = match->range ? scopes[index].depth + 1U : 1;
	struct ht_frame *frame = ht_arena_new(&batch->reader->arena, struct ht_frame, count);

	if (!frame)
		return &ht_out_of_memory;
	lookup->frames = frame;
	lookup->frame_count = count;
	if (match->row) {
		frame->line = match->row->line;
		HT_TRY(find_path(batch, match->row->file, &frame->file));
	}
	for (; index != HT_DW_NO_SCOPE; index = scopes[index].parent, frame++) {
		struct ht_dw_scope *scope = &scopes[index];
		HT_TRY(describe(batch, scope, lookup->address));
		frame->function = scope->name;
		frame->inlined = scope->depth > 0;
		if (frame->inlined)
			frame[1] = (struct ht_frame){ .file = scope->call_file,
						      .line = scope->call_line };
	}
	return NULL;
}

struct ht_error *ht_dw_unit_name(struct ht_dw_reader *reader, struct ht_dw_unit *unit,
				 struct ht_lookup *lookups, size_t count)
{
	ht_cleanup_free struct match *matches = ht_new_array(struct match, count);
	struct batch batch = { reader, unit, NULL, lookups, count, matches };
	Dwarf_Die root;

	if (!matches)
		return &ht_out_of_memory;
	if (ht_dw_unit_root(reader, unit, &root)) {
		batch.dwarf = dwarf_cu_getdwarf(root.cu);
		HT_TRY(ht_dw_unit_read_scopes(reader, unit, &root));
	}
	HT_TRY(ht_dw_unit_read_lines(reader, unit));
	match_scopes(&batch);
	match_lines(&batch);
	for (size_t i = 0; i < count; i++)
		HT_TRY(make_frames(&batch, &lookups[i], &matches[i]));
	return NULL;
}
