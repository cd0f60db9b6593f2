/*
 * Mbed OS's memory trace. It prints each call, so the calls are replayed, and the blocks left at
 * each `#dump` line, or else at the end of a boot, become a dump.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "heaptally/console/dialect.h"

struct memory_trace {
	struct ht_dialect_host host;
	/** The number of calls, which serves as a block's sequence number. */
	uint64_t calls;
	/** Whether a `#dump` line has marked a point in time. */
	bool dumped;
	struct ht_place start;
	uint64_t last_line;
	/** One block for each address ever handed out; its flags are 0 while it is free. */
	struct ht_intern addresses;
	struct ht_blocks blocks;
	uint64_t damaged_lines;
	uint64_t first_damaged_line;
	/** Where an address was first handed out with no free before; 0 if nowhere. */
	uint64_t first_reuse_line;
};

struct call {
	/** 'm', 'c', 'r' or 'f', for malloc, calloc, realloc and free. */
	char function;
	uint64_t result;
	uint64_t caller;
	uint64_t old;
	uint64_t size_bytes;
};

static void deinit(void *state)
{
	struct memory_trace *mbed = state;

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

/** What follows the "#r:" of `#r:0x20003240;0x600d-0x20003080;64` */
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

static void note_damage(struct memory_trace *mbed)
{
	if (mbed->damaged_lines++ == 0)
		mbed->first_damaged_line = mbed->host.place->line;
}

static struct ht_error *allocate(struct memory_trace *mbed, const struct call *call)
{
	struct ht_block block = {
		.address = call->result,
		.size_bytes = call->size_bytes,
		.sequence = mbed->calls,
		.pid = HT_PID_UNKNOWN,
		.flags = HT_BLOCK_HAS_ADDRESS | HT_BLOCK_HAS_SEQUENCE,
	};
	uint32_t id = 0;

	HT_TRY(ht_stacks_add_addresses(mbed->host.stacks, HT_ADDRESS_RETURN, &call->caller,
				       call->caller != 0, &block.stack));
	HT_TRY(ht_intern_add(&mbed->addresses, &block.address, sizeof(block.address), &id));
	if (id == mbed->blocks.count)
		return ht_vector_push(&mbed->blocks, block);
	if (mbed->blocks.items[id].flags && !mbed->first_reuse_line)
		mbed->first_reuse_line = mbed->last_line;
	mbed->blocks.items[id] = block;
	return NULL;
}

static struct ht_error *replay(struct memory_trace *mbed, struct ht_span line,
			       const struct call *call)
{
	bool failed = call->function != 'f' && call->result == 0 && call->size_bytes > 0;
	uint32_t id = 0;

	if (mbed->calls++ == 0) {
		HT_TRY(ht_boot_use(mbed->host.builder));
		mbed->start = *mbed->host.place;
	}
	mbed->last_line = mbed->host.place->line;
	if (failed)
		return ht_boot_see_failed_allocation(mbed->host.builder, mbed->host.rtos, line,
						     call->size_bytes);
	// A block from before the trace began is not known, and freeing it changes nothing.
	if (call->old && ht_intern_find(&mbed->addresses, &call->old, sizeof(call->old), &id))
		mbed->blocks.items[id].flags = 0;
	return call->function != 'f' && call->result ? allocate(mbed, call) : NULL;
}

static struct ht_error *note_losses(struct memory_trace *mbed)
{
	char text[128];

	ht_table_set_no_footer(mbed->host.builder, mbed->damaged_lines);
	if (mbed->damaged_lines > 0)
		snprintf(text, sizeof(text),
			 "%" PRIu64
			 " of the traced calls cannot be read, the first at line %" PRIu64,
			 mbed->damaged_lines, mbed->first_damaged_line);
	else if (mbed->first_reuse_line)
		snprintf(text, sizeof(text),
			 "line %" PRIu64 " hands out a block that is in use, so calls are missing",
			 mbed->first_reuse_line);
	else
		return NULL;
	return ht_builder_keep(mbed->host.builder, ht_span_of(text),
			       &ht_table_notes(mbed->host.builder)->omission);
}

/** Enters the blocks that are in use now. */
static struct ht_error *enter_dump(struct memory_trace *mbed, struct ht_place place)
{
	struct ht_dump_builder *builder = mbed->host.builder;

	mbed->dumped = true;
	HT_TRY(ht_table_open(
		builder,
		(struct ht_title){ .rtos = mbed->host.rtos, .kind = HT_DUMP_USED, .alone = true },
		NULL, NULL));
	ht_table_set_start(builder, place);
	ht_vector_for_each(block, &mbed->blocks) {
		if (block->flags)
			HT_TRY(ht_table_add(builder, block, 1, mbed->last_line));
	}
	HT_TRY(note_losses(mbed));
	return ht_table_close(builder);
}

static struct ht_error *read_dump(void *state, const struct ht_line *input, bool *taken)
{
	struct memory_trace *mbed = state;
	struct ht_span line = input->text;
	struct call call = { 0 };

	if (mbed->calls > 0 && ht_span_ends_with(ht_span_trim(line), "#dump")) {
		*taken = true;
		return enter_dump(mbed, *mbed->host.place);
	}
	if (mbed->calls > 0 && lacks_function(line))
		note_damage(mbed);
	while (find_call(&line, &call.function)) {
		if (parse_call(line, &call)) {
			struct ht_place place = *mbed->host.place;
			*taken = true;
			if (input->unterminated)
				HT_TRY(ht_warn(mbed->host.warnings, "unterminated-line",
					       "%s:%" PRIu64 ": the last call has no line end, so "
					       "its last number may be cut short",
					       place.file, place.line));
			return replay(mbed, input->text, &call);
		}
		note_damage(mbed);
		call = (struct call){ 0 };
	}
	return NULL;
}

static struct ht_error *end_boot(void *state)
{
	struct memory_trace *mbed = state;

	// After the last mark the workload stands at some other point of its round.
	if (mbed->calls > 0 && !mbed->dumped)
		HT_TRY(enter_dump(mbed, mbed->start));
	deinit(mbed);
	*mbed = (struct memory_trace){ .host = mbed->host };
	return NULL;
}

extern const struct ht_crash_format ht_mbed_crashes;
extern const struct ht_dialect ht_mbed_out_of_memory;

static const struct ht_sign signs[] = {
	{ "= System will be rebooted", HT_SIGN_BOOT },
	{ 0 },
};

const struct ht_dialect ht_mbed_dialect = {
	.state_bytes = sizeof(struct memory_trace),
	.deinit = deinit,
	.read_dump = read_dump,
	.end_boot = end_boot,
	.listings = (const struct ht_dialect *const[]){ &ht_mbed_out_of_memory, NULL },
	.marks = (const char *const[]){ "Mbed OS", "MbedOS", NULL },
	.signs = signs,
	.crashes = &ht_mbed_crashes,
};
