#include "program/dwarf/line_table.h"

#include <ctype.h>
#include <dwarf.h>

#include "heaptally/base/sorted.h"
#include "heaptally/program/elf/parts.h"

struct decoder {
	struct ht_line_table *table;
	const struct ht_line_sections *sections;
	unsigned version;
	unsigned offset_bytes;
	uint8_t instruction_bytes;
	int8_t line_base;
	uint8_t line_range;
	uint8_t opcode_base;
	/** For each opcode from 1 to below the base. */
	const uint8_t *operand_counts;

	struct ht_line_row state;
	struct ht_line_sequence sequence;
};

static const char *string_at(struct ht_cursor section, uint64_t offset)
{
	ht_cursor_take(&section, offset);
	const char *text = ht_cursor_string(&section);
	return section.failed ? NULL : text;
}

/** Reads one field of a DWARF 5 entry into whichever member of @p ret suits its form. */
static void read_field(const struct decoder *decoder, struct ht_cursor *header, uint64_t form,
		       struct ht_line_file *ret)
{
	static const uint8_t fixed_sizes[] = {
		[DW_FORM_data1] = 1, [DW_FORM_data2] = 2,   [DW_FORM_data4] = 4,
		[DW_FORM_data8] = 8, [DW_FORM_data16] = 16, [DW_FORM_strx1] = 1,
		[DW_FORM_strx2] = 2, [DW_FORM_strx3] = 3,   [DW_FORM_strx4] = 4,
	};

	if (form == DW_FORM_string)
		ret->name = ht_cursor_string(header);
	else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
		ret->name = string_at(form == DW_FORM_strp ? decoder->sections->str :
							     decoder->sections->line_str,
				      ht_cursor_number(header, decoder->offset_bytes));
	else if (form == DW_FORM_udata || form == DW_FORM_strx)
		ret->directory = ht_cursor_uleb128(header);
	else if (form == DW_FORM_block)
		ht_cursor_take(header, ht_cursor_uleb128(header));
	else if (form < HT_COUNT_OF(fixed_sizes) && fixed_sizes[form])
		ret->directory = ht_cursor_number(header, fixed_sizes[form]);
	else
		header->failed = true;
}

static struct ht_error *read_entries(const struct decoder *decoder, struct ht_cursor *header,
				     struct ht_line_files *ret)
{
	unsigned field_count = ht_cursor_byte(header);
	const struct ht_cursor layout = *header;

	for (unsigned i = 0; i < 2 * field_count; i++)
		ht_cursor_uleb128(header);
	uint64_t count = ht_cursor_uleb128(header);
	header->failed |= count > header->left;

	for (; count && !header->failed; count--) {
		struct ht_cursor fields = layout;
		struct ht_line_file entry = { 0 };

		for (unsigned i = 0; i < field_count; i++) {
			uint64_t content = ht_cursor_uleb128(&fields);
			struct ht_line_file field = { 0 };

			read_field(decoder, header, ht_cursor_uleb128(&fields), &field);
			if (content == DW_LNCT_path)
				entry.name = field.name;
			else if (content == DW_LNCT_directory_index)
				entry.directory = field.directory;
		}
		HT_TRY(ht_vector_push(ret, entry));
	}
	return NULL;
}

/** What follows a file's name before DWARF 5: its directory, its time and its size. */
static struct ht_error *add_old_file(struct ht_line_table *table, const char *name,
				     struct ht_cursor *rest)
{
	struct ht_line_file file = { name, ht_cursor_uleb128(rest) };

	ht_cursor_uleb128(rest);
	ht_cursor_uleb128(rest);
	return ht_vector_push(&table->files, file);
}

/** Before DWARF 5, neither list states its entry 0. */
static struct ht_error *read_old_entries(struct ht_line_table *table, struct ht_cursor *header,
					 const char *build_directory)
{
	HT_TRY(ht_vector_push(&table->directories,
			      (struct ht_line_file){ .name = build_directory }));
	for (const char *name; *(name = ht_cursor_string(header));)
		HT_TRY(ht_vector_push(&table->directories, (struct ht_line_file){ .name = name }));
	HT_TRY(ht_vector_push(&table->files, (struct ht_line_file){ 0 }));
	for (const char *name; *(name = ht_cursor_string(header));)
		HT_TRY(add_old_file(table, name, header));
	return NULL;
}

/** Leaves @p unit at its line program, or marks it as failed. */
static struct ht_error *read_header(struct decoder *decoder, struct ht_cursor *unit,
				    const char *build_directory)
{
	decoder->version = (unsigned)ht_cursor_number(unit, 2);
	if (decoder->version >= 5)
		ht_cursor_take(unit, 2); // The sizes of an address and a segment selector.
	struct ht_cursor header =
		ht_cursor_part(unit, ht_cursor_number(unit, decoder->offset_bytes));

	decoder->instruction_bytes = ht_cursor_byte(&header);
	// The operations to an instruction (from version 4), and whether rows start statements.
	ht_cursor_take(&header, decoder->version >= 4 ? 2 : 1);
	decoder->line_base = (int8_t)ht_cursor_byte(&header);
	decoder->line_range = ht_cursor_byte(&header);
	decoder->opcode_base = ht_cursor_byte(&header);
	decoder->operand_counts = ht_cursor_take(&header, (uint64_t)decoder->opcode_base - 1);
	if (decoder->version < 2 || decoder->version > 5 || decoder->line_range == 0) {
		unit->failed = true;
		return NULL;
	}

	if (decoder->version >= 5) {
		HT_TRY(read_entries(decoder, &header, &decoder->table->directories));
		HT_TRY(read_entries(decoder, &header, &decoder->table->files));
	} else {
		HT_TRY(read_old_entries(decoder->table, &header, build_directory));
	}
	unit->failed |= header.failed;
	return NULL;
}

static void start_sequence(struct decoder *decoder)
{
	decoder->state = (struct ht_line_row){ .file = 1, .line = 1 };
	decoder->sequence = (struct ht_line_sequence){ .first_row = decoder->table->rows.count };
}

/** Keeps only the rows that change an answer: of several at one address, that is the last. */
static struct ht_error *add_row(struct decoder *decoder)
{
	struct ht_line_table *table = decoder->table;
	const struct ht_line_row *row = &decoder->state;

	if (table->rows.count == decoder->sequence.first_row) {
		decoder->sequence.start = row->address;
		decoder->sequence.opening_line = row->line;
		return ht_vector_push(&table->rows, *row);
	}
	struct ht_line_row *last = &table->rows.items[table->rows.count - 1];
	if (last->address == row->address)
		*last = *row;
	else if (last->line != row->line || last->file != row->file)
		return ht_vector_push(&table->rows, *row);
	return NULL;
}

static struct ht_error *end_sequence(struct decoder *decoder)
{
	struct ht_line_sequence *sequence = &decoder->sequence;

	sequence->end = decoder->state.address;
	sequence->row_count = decoder->table->rows.count - sequence->first_row;
	if (sequence->row_count && sequence->start < sequence->end)
		HT_TRY(ht_vector_push(&decoder->table->sequences, *sequence));
	start_sequence(decoder);
	return NULL;
}

static struct ht_error *run_extended(struct decoder *decoder, struct ht_cursor *program)
{
	struct ht_cursor operands = ht_cursor_part(program, ht_cursor_uleb128(program));

	switch (ht_cursor_byte(&operands)) {
	case DW_LNE_end_sequence:
		return end_sequence(decoder);
	case DW_LNE_set_address:
		decoder->state.address = ht_cursor_number(&operands, operands.left);
		return NULL;
	case DW_LNE_define_file:
		return add_old_file(decoder->table, ht_cursor_string(&operands), &operands);
	default:
		return NULL;
	}
}

static struct ht_error *run_standard(struct decoder *decoder, struct ht_cursor *program,
				     uint8_t opcode)
{
	struct ht_line_row *state = &decoder->state;

	switch (opcode) {
	case 0:
		return run_extended(decoder, program);
	case DW_LNS_copy:
		return add_row(decoder);
	case DW_LNS_advance_pc:
		state->address += ht_cursor_uleb128(program) * decoder->instruction_bytes;
		break;
	case DW_LNS_advance_line:
		state->line += (uint32_t)ht_cursor_leb128(program, true);
		break;
	case DW_LNS_set_file:
		state->file = (uint32_t)ht_cursor_uleb128(program);
		break;
	case DW_LNS_const_add_pc:
		state->address +=
			(uint64_t)((UINT8_MAX - decoder->opcode_base) / decoder->line_range) *
			decoder->instruction_bytes;
		break;
	case DW_LNS_fixed_advance_pc:
		state->address += ht_cursor_number(program, 2);
		break;
	default:
		for (unsigned i = 0; i < decoder->operand_counts[opcode - 1]; i++)
			ht_cursor_uleb128(program);
	}
	return NULL;
}

static struct ht_error *run_program(struct decoder *decoder, struct ht_cursor *program)
{
	start_sequence(decoder);
	while (program->left && !program->failed) {
		uint8_t opcode = ht_cursor_byte(program);
		if (opcode < decoder->opcode_base) {
			HT_TRY(run_standard(decoder, program, opcode));
			continue;
		}
		uint8_t step = opcode - decoder->opcode_base;
		decoder->state.address +=
			(uint64_t)(step / decoder->line_range) * decoder->instruction_bytes;
		decoder->state.line += (uint32_t)(decoder->line_base + step % decoder->line_range);
		HT_TRY(add_row(decoder));
	}
	program->failed |= decoder->table->rows.count != decoder->sequence.first_row;
	return NULL;
}

struct ht_error *ht_line_table_decode(struct ht_line_table *table,
				      const struct ht_line_sections *sections, uint64_t offset,
				      const char *build_directory)
{
	struct decoder decoder = { .table = table, .sections = sections, .offset_bytes = 4 };
	struct ht_cursor section = sections->line;

	ht_cursor_take(&section, offset);
	uint64_t length = ht_cursor_number(&section, 4);
	if (length == DWARF3_LENGTH_64_BIT) {
		decoder.offset_bytes = 8;
		length = ht_cursor_number(&section, 8);
	}
	struct ht_cursor unit = ht_cursor_part(&section, length);
	HT_TRY(read_header(&decoder, &unit, build_directory));
	HT_TRY(run_program(&decoder, &unit));
	table->damaged = unit.failed;
	return NULL;
}

void ht_line_table_deinit(struct ht_line_table *table)
{
	ht_vector_deinit(&table->directories);
	ht_vector_deinit(&table->files);
	ht_vector_deinit(&table->rows);
	ht_vector_deinit(&table->sequences);
}

const struct ht_line_row *ht_line_table_row(const struct ht_line_table *table,
					    const struct ht_line_sequence *sequence,
					    uint64_t address)
{
	const struct ht_line_row *rows = &table->rows.items[sequence->first_row];

	return ht_last_up_to(rows, sequence->row_count, sizeof(*rows), address) ?: rows;
}

/** The build may have run on Windows. */
static bool is_absolute(const char *path)
{
	return path[0] == '/' || path[0] == '\\' ||
	       (isalpha((unsigned char)path[0]) && path[1] == ':');
}

static void add_directory(struct ht_buffer *path, const char *directory)
{
	if (!directory || !*directory)
		return;
	ht_buffer_add_text(path, directory);
	if (directory[strlen(directory) - 1] != '/')
		ht_buffer_add_text(path, "/");
}

bool ht_line_table_path(const struct ht_line_table *table, uint64_t file, struct ht_buffer *ret)
{
	if (file >= table->files.count || !table->files.items[file].name)
		return false;

	const struct ht_line_file *entry = &table->files.items[file];
	if (!is_absolute(entry->name) && entry->directory < table->directories.count) {
		const char *directory = table->directories.items[entry->directory].name;
		if (entry->directory != 0 && directory && !is_absolute(directory))
			add_directory(ret, table->directories.items[0].name);
		add_directory(ret, directory);
	}
	ht_buffer_add_text(ret, entry->name);
	return true;
}
