#include "support/unit.h"

#include "heaptally/base/text.h"
#include "heaptally/program/elf/parts.h"
#include "program/naming/backend.h"

static const char demo[] = "fixtures/demo/cortex-m.elf";

static void an_elf_tells_its_machine_and_code(void **state)
{
	ht_owned(ht_elf) *elf = NULL;
	uint64_t address = 1;

	(void)state;
	assert_ok(ht_elf_open(demo, NULL, &elf));
	assert_int_equal(elf->machine, EM_ARM);
	assert_int_equal(elf->arm_profile, 'M');
	assert_int_equal(elf->address_bits, 32);
	assert_true(ht_elf_address_of_offset(elf, elf->segments.items[0].file_offset, &address));
	assert_int_equal(address, 0);
	assert_false(ht_elf_address_of_offset(elf, UINT32_MAX, &address));

	// The second word of the vector table, which is no function, is the entry point.
	struct ht_cursor reset = { .next = ht_elf_code_bytes(elf, 4, 4), .left = 4 };
	assert_int_equal(ht_cursor_number(&reset, 4), elf->entry);
	assert_null(ht_elf_find_symbol(elf, 4));
	assert_int_equal(ht_elf_code_state(elf, 4), HT_CODE_DATA);
	assert_int_equal(ht_elf_find_symbol(elf, elf->entry)->address, elf->entry - 1);
	assert_int_equal(ht_elf_code_state(elf, elf->entry - 1), HT_CODE_THUMB);
	assert_null(ht_elf_code_bytes(elf, elf->code.items[0].size_bytes - 2, 4));
}

static void variables_are_found_by_name_and_by_address(void **state)
{
	ht_owned(ht_elf) *elf = NULL;

	(void)state;
	assert_ok(ht_elf_open(demo, NULL, &elf));
	assert_ok(ht_elf_read_data_symbols(elf));

	const struct ht_symbol *heap = ht_elf_data_named(elf, "heap");
	assert_non_null(heap);
	assert_int_equal(heap->size_bytes, 256 * 1024);
	assert_ptr_equal(ht_elf_find_data(elf, heap->address), heap);
	assert_ptr_equal(ht_elf_find_data(elf, heap->address + heap->size_bytes - 1), heap);
	assert_ptr_not_equal(ht_elf_find_data(elf, heap->address + heap->size_bytes), heap);
	assert_int_equal(ht_elf_data_named(elf, "board_log_timestamps")->size_bytes, 1);
	assert_null(ht_elf_data_named(elf, "printf"));
	assert_null(ht_elf_find_data(elf, elf->entry));

	// Of two static variables with one name, neither is the answer.
	elf->data.items[heap - elf->data.items].name = "journal";
	assert_null(ht_elf_data_named(elf, "journal"));
}

static void one_by_one_is_the_same_as_a_batch_in_threads(void **state)
{
	ht_owned(ht_elf) *elf = NULL;
	ht_owned(ht_dwarf) *dwarf = NULL;
	ht_scoped(ht_warnings) warnings = { 0 };
	ht_owned(ht_symbolizer) *single = NULL;
	ht_owned(ht_symbolizer) *batched = NULL;
	const struct ht_symbolizer_options options = { 0 };
	size_t inlined = 0;

	(void)state;
	assert_ok(ht_elf_open(demo, NULL, &elf));
	assert_ok(ht_dwarf_create(elf, 8, &dwarf));
	assert_ok(ht_symbolizer_create(dwarf, &options, &warnings, &single));
	assert_ok(ht_symbolizer_create(dwarf, &options, &warnings, &batched));

	enum { COUNT = 6000 };
	static uint64_t addresses[COUNT];
	static struct ht_frames all[COUNT];
	for (size_t i = 0; i < COUNT; i++)
		addresses[i] = i * i * 7919 % 9001;
	assert_ok(ht_symbolizer_name(batched, addresses, COUNT, all));

	for (size_t i = 0; i < COUNT; i++) {
		struct ht_frames one = { 0 };
		assert_ok(ht_symbolizer_name(single, &addresses[i], 1, &one));
		assert_int_equal(one.count, all[i].count);
		inlined += one.count > 1;
		for (size_t k = 0; k < one.count; k++) {
			const struct ht_frame *other = &all[i].items[k];
			assert_int_equal(ht_text_compare(one.items[k].function, other->function),
					 0);
			assert_int_equal(ht_text_compare(one.items[k].file, other->file), 0);
			assert_int_equal(one.items[k].line, other->line);
		}
	}
	assert_true(inlined > 0);
}

static void names_are_spelt_in_each_style(void **state)
{
	static const struct {
		const char *symbol;
		enum ht_name_style style;
		const char *demangled;
		const char *function;
	} rows[] = {
		{ "main", HT_NAMES_FULL, "main", "main" },
		{ "parse.constprop.0", HT_NAMES_FULL, "parse.constprop.0", "parse" },
		{ "parse$isra$0", HT_NAMES_FULL, "parse$isra$0", "parse" },
		{ "_Zombie", HT_NAMES_FULL, "_Zombie", "_Zombie" },
		{ "_ZN3geo4areaEii", HT_NAMES_FULL, "geo::area(int, int)", "geo::area(int, int)" },
		{ "_ZN3geo4areaEii", HT_NAMES_SHORT, "geo::area", "geo::area" },
		{ "_Z1fv.cold", HT_NAMES_MANGLED, "_Z1fv.cold", "_Z1fv" },
		{ "_Z1fv.cold", HT_NAMES_FULL, "f() [clone .cold]", "f()" },
		{ "_Znwm@@GLIBCXX_3.4", HT_NAMES_SHORT, "operator new@@GLIBCXX_3.4",
		  "operator new" },
		{ "_ZN4ring4push17h9f3c5a7e1b2d4c68E", HT_NAMES_FULL, "ring::push", "ring::push" },
		{ "_RNvCs1234_4ring4push", HT_NAMES_FULL, "ring::push", "ring::push" },
	};
	ht_scoped(ht_arena) arena = { 0 };

	(void)state;
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++) {
		assert_string_equal(ht_demangle(&arena, rows[i].symbol, rows[i].style),
				    rows[i].demangled);
		assert_string_equal(ht_function_name(&arena, rows[i].symbol, rows[i].style),
				    rows[i].function);
	}
}

static void paths_are_mapped_or_found_below_the_root(void **state)
{
	static const char *const maps[] = { "/ci=/home", "/ci/sdk/=/opt/sdk", "C:\\work=/w",
					    "/cut=" };
	static const char *const rows[][2] = {
		{ "/ci/a.c", "/home/a.c" },
		{ "/ci/sdk/b.c", "/opt/sdk/b.c" },
		{ "/cinema/a.c", "/cinema/a.c" },
		{ "C:\\work\\src\\a.c", "/w/src/a.c" },
		{ "/cut/src/a.c", "src/a.c" },
		{ "/job/7/firmware/mm.c", "fixtures/firmware/mm.c" },
		{ "/job/out/../firmware/mm.c", "fixtures/firmware/mm.c" },
		{ "D:\\job\\firmware\\mm.c", "fixtures/firmware/mm.c" },
		{ "./firmware/mm.c", "fixtures/firmware/mm.c" },
		{ "/job/../Makefile", "/job/../Makefile" },
		{ "/usr/include/firmware/mm.h", "/usr/include/firmware/mm.h" },
	};
	struct ht_source_paths paths = { "fixtures", maps, HT_COUNT_OF(maps) };
	ht_scoped(ht_arena) arena = { 0 };

	(void)state;
	assert_ok(ht_source_paths_check(&paths));
	for (size_t i = 0; i < HT_COUNT_OF(rows); i++)
		assert_string_equal(ht_source_paths_apply(&paths, &arena, rows[i][0]), rows[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_elf_tells_its_machine_and_code),
		cmocka_unit_test(variables_are_found_by_name_and_by_address),
		cmocka_unit_test(one_by_one_is_the_same_as_a_batch_in_threads),
		cmocka_unit_test(names_are_spelt_in_each_style),
		cmocka_unit_test(paths_are_mapped_or_found_below_the_root),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
