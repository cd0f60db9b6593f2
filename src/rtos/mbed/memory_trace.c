#include "heaptally/rtos/mbed/memory_trace.h"
#include "heaptally/rtos/table.h"

#include <inttypes.h>
#include <string.h>

struct call {
	/** 'm', 'c', 'r' or 'f', for malloc, calloc, realloc and free. */
	char function;
	uint64_t result;
	uint64_t caller;
	uint64_t old;
	uint64_t size_bytes;
};

void ht_mbed_deinit(struct ht_mbed *mbed)
{
	ht_intern_deinit(&mbed->addresses);
	ht_vector_deinit(&mbed->blocks);
}

/** Not every C library prints the "0x". */
static bool take_pointer(struct ht_span *text, uint64_t *ret)
{
	*ret = 0;
	if (ht_span_take_prefix(text, "(nil)"))
		return true;
	(void)ht_span_take_prefix(text, "0x");
	return ht_span_take_hex(text, ret);
}

static bool take_size(struct ht_span *text, uint64_t *ret)
{
	return ht_span_take_decimal(text, ret) && *ret <= UINT32_MAX;
}

static bool take_arguments(struct ht_span *text, struct call *call)
{
	uint64_t count = 0;

	switch (call->function) {
	case 'm':
		return take_size(text, &call->size_bytes);
	case 'c':
		if (!take_size(text, &count) || !ht_span_take_prefix(text, ";") ||
		    !take_size(text, &call->size_bytes))
			return false;
		call->size_bytes *= count;
		return call->result == 0 || call->size_bytes <= UINT32_MAX;
	case 'r':
		return take_pointer(text, &call->old) && ht_span_take_prefix(text, ";") &&
		       take_size(text, &call->size_bytes);
	default:
		return take_pointer(text, &call->old);
	}
}

/** Steps past the next "#m:" or the like, which may follow text that had no line end. */
static bool find_call(struct ht_span *text, char *ret)
{
	struct ht_span before;

	while (ht_span_split(*text, "#", &before, text)) {
		if (text->length >= 2 && text->text[1] == ':' && strchr("mcrf", text->text[0])) {
			*ret = text->text[0];
			*text = ht_span_after(*text, 2);
			return true;
		}
	}
	return false;
}

static bool take_start(struct ht_span *text, struct call *call)
{
	return take_pointer(text, &call->result) && ht_span_take_prefix(text, ";") &&
	       take_pointer(text, &call->caller) && ht_span_take_prefix(text, "-");
}

static bool parse_call(struct ht_span text, struct call *call)
{
	return take_start(&text, call) && take_arguments(&text, call) &&
	       ht_span_trim(text).length == 0;
}

/** Whether @p line is a call that lost its "#m" or the like. */
static bool lacks_function(struct ht_span line)
{
	struct ht_span rest = line;
	struct ht_span before;
	struct call call = { 0 };

	return !find_call(&rest, &call.function) && ht_span_split(line, ":0x", &before, &rest) &&
	       take_start(&rest, &call);
}

static void note_damage(struct ht_mbed *mbed)
{
	if (mbed->damaged_lines++ == 0)
		mbed->first_damaged_line = mbed->ledger->place.line;
}

static struct ht_error *allocate(struct ht_mbed *mbed, const struct call *call)
{
	struct ht_block block = {
		.address = call->result,
		.size_bytes = call->size_bytes,
		.sequence = mbed->calls,
		.pid = HT_PID_UNKNOWN,
		.flags = HT_BLOCK_HAS_ADDRESS | HT_BLOCK_HAS_SEQUENCE,
	};
	uint32_t id = 0;

	HT_TRY(ht_stacks_add_addresses(mbed->ledger->run->stacks, HT_ADDRESS_RETURN, &call->caller,
				       call->caller != 0, &block.stack));
	HT_TRY(ht_intern_add(&mbed->addresses, &block.address, sizeof(block.address), &id));
	if (id == mbed->blocks.count)
		return ht_vector_push(&mbed->blocks, block);
	if (mbed->blocks.items[id].flags && !mbed->first_reuse_line)
		mbed->first_reuse_line = mbed->last_line;
	mbed->blocks.items[id] = block;
	return NULL;
}

static struct ht_error *replay(struct ht_mbed *mbed, const struct call *call)
{
	bool failed = call->function != 'f' && call->result == 0 && call->size_bytes > 0;
	uint32_t id = 0;

	if (mbed->calls++ == 0) {
		HT_TRY(ht_boot_use(mbed->ledger));
		mbed->start = mbed->ledger->place;
	}
	mbed->last_line = mbed->ledger->place.line;
	if (failed)
		return ht_boot_see_failed_allocation(mbed->ledger, &ht_mbed_rtos,
						     mbed->ledger->line, call->size_bytes);
	// A block from before the trace began is not known, and freeing it changes nothing.
	if (call->old && ht_intern_find(&mbed->addresses, &call->old, sizeof(call->old), &id))
		mbed->blocks.items[id].flags = 0;
	return call->function != 'f' && call->result ? allocate(mbed, call) : NULL;
}

static struct ht_error *note_losses(struct ht_mbed *mbed)
{
	struct ht_open_table *table = &mbed->ledger->table;
	struct ht_arena *arena = &mbed->ledger->run->arena;

	table->entry.complete = mbed->damaged_lines == 0;
	table->entry.damaged_lines = mbed->damaged_lines;
	table->notes.first_damaged_line = mbed->first_damaged_line;
	if (mbed->damaged_lines > 0)
		table->notes.omission = ht_arena_printf(
			arena,
			"%" PRIu64
			" of the traced calls cannot be read, the first at line %" PRIu64,
			mbed->damaged_lines, mbed->first_damaged_line);
	else if (mbed->first_reuse_line)
		table->notes.omission = ht_arena_printf(
			arena,
			"line %" PRIu64 " hands out a block that is in use, so calls are missing",
			mbed->first_reuse_line);
	else
		return NULL;
	return table->notes.omission ? NULL : &ht_out_of_memory;
}

/** Enters the blocks that are in use now. */
static struct ht_error *enter_dump(struct ht_mbed *mbed, struct ht_place place)
{
	struct ht_ledger *ledger = mbed->ledger;

	mbed->dumped = true;
	HT_TRY(ht_table_open(
		ledger,
		(struct ht_title){ .rtos = &ht_mbed_rtos, .kind = HT_DUMP_USED, .alone = true },
		NULL, NULL));
	ledger->table.entry.place = place;
	ledger->table.notes.needs_no_footer = true;
	ht_vector_for_each(block, &mbed->blocks) {
		if (block->flags)
			HT_TRY(ht_table_add(ledger, block, 1));
	}
	HT_TRY(note_losses(mbed));
	return ht_table_close(ledger);
}

struct ht_error *ht_mbed_read(struct ht_mbed *mbed, struct ht_span line, bool unterminated,
			      bool *taken)
{
	struct call call = { 0 };

	if (mbed->calls > 0 && ht_span_ends_with(ht_span_trim(line), "#dump")) {
		*taken = true;
		return enter_dump(mbed, mbed->ledger->place);
	}
	if (mbed->calls > 0 && lacks_function(line))
		note_damage(mbed);
	while (find_call(&line, &call.function)) {
		if (parse_call(line, &call)) {
			const struct ht_place *place = &mbed->ledger->place;
			*taken = true;
			if (unterminated)
				HT_TRY(ht_warn(mbed->ledger->warnings, "unterminated-line",
					       "%s:%" PRIu64 ": the last call has no line end, so "
					       "its last number may be cut short",
					       place->file, place->line));
			return replay(mbed, &call);
		}
		note_damage(mbed);
		call = (struct call){ 0 };
	}
	return NULL;
}

struct ht_error *ht_mbed_finish(struct ht_mbed *mbed)
{
	// After the last mark the workload stands at some other point of its round.
	if (mbed->calls > 0 && !mbed->dumped)
		HT_TRY(enter_dump(mbed, mbed->start));
	ht_mbed_deinit(mbed);
	*mbed = (struct ht_mbed){ .ledger = mbed->ledger };
	return NULL;
}
