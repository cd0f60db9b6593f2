#include "support/unit.h"

#include <dwarf.h>

#include "program/dwarf/line_table.h"

#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })
#define SET_ADDRESS(low) 0, 5, DW_LNE_set_address, low, 0, 0, 0
#define END_SEQUENCE 0, 1, DW_LNE_end_sequence
/** With the header below: adds a row that many two-byte instructions and lines further on. */
#define STEP(instructions, lines) (13 + (lines) + 5 + 14 * (instructions))

static const uint8_t parameters[] = { 2, 1, 1, (uint8_t)-5, 14, 13, 0, 1, 1,
				      1, 1, 0, 0,	    0,	1,  0, 0, 1 };
static const char files_before_5[] = "src\0C:\\sdk\0\0"
				     "a.c\0\1\0\0"
				     "b.h\0\2\0\0"
				     "/abs/c.h\0\1\0\0"
				     "d.c\0\0\0\0";
// Directories have a string; files have a string and a one-byte directory.
static const char files_of_5[] = "\1\1\x08\2/build\0src\0"
				 "\2\1\x08\2\x0b\2zero.c\0\0a.c\0\1";

static void add_word(struct ht_buffer *unit, size_t value)
{
	for (unsigned shift = 0; shift < 32; shift += 8)
		ht_buffer_add(unit, &(uint8_t){ (uint8_t)(value >> shift) }, 1);
}

static void build_unit(struct ht_buffer *unit, uint8_t version, const uint8_t *program, size_t size)
{
	size_t files_size = version == 5 ? sizeof(files_of_5) - 1 : sizeof(files_before_5);
	size_t header_size = sizeof(parameters) + files_size;
	size_t version_size = version == 5 ? 4 : 2;

	add_word(unit, version_size + 4 + header_size + size);
	ht_buffer_add(unit, (const uint8_t[]){ version, 0, 4, 0 }, version_size);
	add_word(unit, header_size);
	ht_buffer_add(unit, parameters, sizeof(parameters));
	ht_buffer_add(unit, version == 5 ? files_of_5 : files_before_5, files_size);
	ht_buffer_add(unit, program, size);
}

static void decode(struct ht_line_table *table, const struct ht_buffer *unit, size_t size)
{
	struct ht_line_sections sections = { .line = { (const uint8_t *)unit->items, size } };
	assert_ok(ht_line_table_decode(table, &sections, 0, "/build"));
}

static void rows_are_found_within_their_sequence(void **state)
{
	const struct {
		const char *name;
		const uint8_t *program;
		size_t size;
		size_t sequence;
		uint64_t address;
		uint32_t line;
	} rows[] = {
		{ "a row holds up to the next",
		  BYTES(SET_ADDRESS(0x40), STEP(0, 4), STEP(2, 1), DW_LNS_advance_pc, 1,
			END_SEQUENCE),
		  0, 0x43, 5 },
		{ "the last row at an address wins",
		  BYTES(SET_ADDRESS(0x40), STEP(0, 4), STEP(0, 3), DW_LNS_advance_pc, 1,
			END_SEQUENCE),
		  0, 0x40, 8 },
		{ "a fixed advance counts bytes, not instructions",
		  BYTES(SET_ADDRESS(0x40), DW_LNS_copy, DW_LNS_fixed_advance_pc, 3, 0, STEP(0, 1),
			DW_LNS_const_add_pc, END_SEQUENCE),
		  0, 0x43, 2 },
		{ "lines go back, and unknown opcodes are stepped over",
		  BYTES(SET_ADDRESS(0x40), DW_LNS_advance_line, 0x90, 1, DW_LNS_advance_line, 0x7e,
			DW_LNS_set_column, 0x81, 1, 0, 2, 0x80, 9, DW_LNS_copy, DW_LNS_advance_pc,
			1, END_SEQUENCE),
		  0, 0x41, 143 },
		{ "dropped code does not mix with the live code under it",
		  BYTES(SET_ADDRESS(0), STEP(0, 7), STEP(9, 1), DW_LNS_advance_pc, 40, END_SEQUENCE,
			SET_ADDRESS(0x10), STEP(0, 2), DW_LNS_advance_pc, 8, END_SEQUENCE),
		  1, 0x14, 3 },
	};

	(void)state;
	for (size_t i = 0; i < 2 * HT_COUNT_OF(rows); i++) {
		ht_scoped(ht_buffer) unit = { 0 };
		ht_scoped(ht_line_table) table = { 0 };
		size_t row = i / 2;

		build_unit(&unit, 4 + i % 2, rows[row].program, rows[row].size);
		decode(&table, &unit, unit.count);
		if (table.damaged || table.sequences.count != rows[row].sequence + 1 ||
		    ht_line_table_row(&table, &table.sequences.items[rows[row].sequence],
				      rows[row].address)
				    ->line != rows[row].line)
			fail_msg("%s", rows[row].name);
	}
}

static void paths_are_joined(void **state)
{
	static const struct {
		uint8_t version;
		unsigned file;
		const char *path;
	} rows[] = {
		{ 4, 0, "" },
		{ 4, 1, "/build/src/a.c" },
		{ 4, 2, "C:\\sdk/b.h" },
		{ 4, 3, "/abs/c.h" },
		{ 4, 4, "/build/d.c" },
		{ 4, 5, "" },
		{ 5, 0, "/build/zero.c" },
		{ 5, 1, "/build/src/a.c" },
		{ 5, 2, "" },
	};

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		ht_scoped(ht_buffer) unit = { 0 };
		ht_scoped(ht_buffer) path = { 0 };
		ht_scoped(ht_line_table) table = { 0 };

		build_unit(&unit, rows[i].version, NULL, 0);
		decode(&table, &unit, unit.count);
		assert_int_equal(ht_line_table_path(&table, rows[i].file, &path),
				 *rows[i].path != 0);
		assert_string_equal(ht_buffer_text(&path), rows[i].path);
	}
}

static void damage_is_noted(void **state)
{
	ht_scoped(ht_buffer) unit = { 0 };
	ht_scoped(ht_line_table) unfinished = { 0 };

	(void)state;
	build_unit(&unit, 5,
		   BYTES(SET_ADDRESS(4), STEP(0, 1), STEP(1, 1), END_SEQUENCE, SET_ADDRESS(8),
			 STEP(0, 1)));
	decode(&unfinished, &unit, unit.count);
	assert_true(unfinished.damaged);
	assert_int_equal(unfinished.sequences.count, 1);

	for (size_t size = 0; size < unit.count; size++) {
		ht_scoped(ht_line_table) cut = { 0 };
		decode(&cut, &unit, size);
		assert_true(cut.damaged);
		assert_int_equal(cut.sequences.count, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_are_found_within_their_sequence),
		cmocka_unit_test(paths_are_joined),
		cmocka_unit_test(damage_is_noted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
