/* The first byte chooses the byte order. The rest is the line table, and its strings too. */
#include <assert.h>

#include "program/dwarf/line_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ht_cursor bytes = { .next = data, .left = size };
	ht_scoped(ht_line_table) table = { 0 };
	ht_scoped(ht_buffer) path = { 0 };

	bytes.big_endian = ht_cursor_byte(&bytes) & 1;
	struct ht_line_sections sections = { bytes, bytes, bytes };
	ht_error_destroy(ht_line_table_decode(&table, &sections, 0, "/build"));

	ht_vector_for_each(sequence, &table.sequences) {
		const struct ht_line_row *first = &table.rows.items[sequence->first_row];
		const struct ht_line_row *row =
			ht_line_table_row(&table, sequence, sequence->end - 1);

		assert(sequence->first_row + sequence->row_count <= table.rows.count);
		assert(row >= first && row < first + sequence->row_count);
		ht_buffer_clear(&path);
		ht_line_table_path(&table, row->file, &path);
	}
	return 0;
}
