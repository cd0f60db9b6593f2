/* The hot regions of a function, as an annotated listing and as rows. */
#include <inttypes.h>

#include "heaptally/base/number.h"
#include "heaptally/base/text.h"
#include "heaptally/perf/code.h"
#include "view/perf/parts.h"

enum { LONGEST_NAME = 64, LONGEST_QUOTE = 100, LONGEST_INSTRUCTION = 110, FIGURES_WIDTH = 15 };
enum { MOST_CHOSEN = 48, FEWEST_CHOSEN = 4, COVERED_PERCENT = 95 };

const struct ht_column ht_hot_instruction_columns[] = {
	{ "address", NULL, HT_TYPE_ADDRESS }, { "samples", NULL, HT_TYPE_COUNT },
	{ "percent", NULL, HT_TYPE_PERCENT }, { "text", NULL, HT_TYPE_TEXT },
	{ "function", NULL, HT_TYPE_TEXT },   { "file", NULL, HT_TYPE_TEXT },
	{ "line", NULL, HT_TYPE_ID },	      { 0 },
};

static const struct ht_location *location_of(const struct ht_hot_code *code,
					     const struct ht_hot_instruction *instruction)
{
	return &code->query->recording->stacks->locations.items[instruction->location];
}

static double percent_of(const struct ht_hot_code *code, uint64_t weight)
{
	return ht_percent((double)weight, (double)code->function->self.weight);
}

static void add_place(struct ht_buffer *text, const struct ht_frame *frame)
{
	ht_text_add_short(text, ht_path_tail(frame->file, 1), LONGEST_NAME);
	ht_buffer_printf(text, ":%" PRIu32, frame->line);
}

/** `; split.c:12 (mix, inlined at split.c:30): x ^= x >> 3;`, in brief if it was @p seen. */
static struct ht_error *draw_source(struct ht_buffer *text, const struct ht_hot_code *code,
				    const struct ht_location *location, bool seen)
{
	const struct ht_frame *frame = location->frames;
	const struct ht_frame *container = ht_location_container(location);
	const char *quote = NULL;

	ht_buffer_printf(text, "%*s; ", FIGURES_WIDTH, "");
	add_place(text, frame);
	if (!seen && frame->inlined && frame->function) {
		ht_buffer_add_text(text, " (");
		ht_hotspot_add_brief(text, frame->function, LONGEST_NAME);
		ht_buffer_add_text(text, container->file ? ", inlined at " : ", inlined");
		if (container->file)
			add_place(text, container);
		ht_buffer_add_text(text, ")");
	}
	if (!seen)
		HT_TRY(ht_perf_code_quote(code->query->code, location->image, frame->file,
					  frame->line, &quote));
	if (quote && *quote) {
		ht_buffer_add_text(text, "  ");
		ht_text_add_short(text, quote, LONGEST_QUOTE);
	}
	ht_buffer_add_text(text, "\n");
	return NULL;
}

static void draw_instruction(struct ht_buffer *text, const struct ht_hot_code *code,
			     const struct ht_hot_instruction *instruction)
{
	if (instruction->amount.weight)
		ht_buffer_printf(text, "%5.1f%% %6" PRIu64 "  ",
				 percent_of(code, instruction->amount.weight),
				 instruction->amount.count);
	else
		ht_buffer_printf(text, "%*s", FIGURES_WIDTH, "");
	ht_buffer_printf(text, "%" PRIx64 ":  ", instruction->code.address);
	ht_text_add_short(text, instruction->code.text, LONGEST_INSTRUCTION);
	ht_buffer_add_text(text, "\n");
}

static struct ht_error *draw_shown(struct ht_buffer *text, const struct ht_hot_code *code)
{
	ht_scoped(ht_intern) lines = { 0 };
	uint32_t last_line = UINT32_MAX;
	struct ht_amount left = code->function->self;
	bool any = false;

	ht_buffer_clear(text);
	ht_vector_for_each(instruction, &code->instructions) {
		if (!instruction->shown)
			continue;
		if (any && (instruction->starts_piece || !instruction[-1].shown)) {
			ht_buffer_printf(text, "%*s...\n", FIGURES_WIDTH, "");
			last_line = UINT32_MAX;
		}

		const struct ht_location *location = location_of(code, instruction);
		if (location->frames->file && location->frames->line) {
			uint64_t key[] = { (uintptr_t)location->frames->file,
					   location->frames->line };
			size_t known = ht_intern_count(&lines);
			uint32_t line = 0;

			HT_TRY(ht_intern_add(&lines, key, sizeof(key), &line));
			if (line != last_line)
				HT_TRY(draw_source(text, code, location, line < known));
			last_line = line;
		}
		draw_instruction(text, code, instruction);
		left.count -= instruction->amount.count;
		left.weight -= instruction->amount.weight;
		any = true;
	}
	if (left.weight)
		ht_buffer_printf(text, "%5.1f%% %6" PRIu64 "  in instructions not shown\n",
				 percent_of(code, left.weight), left.count);
	return ht_buffer_check(text);
}

/** How many of the hottest instructions hold nearly all of the function's samples. */
static size_t count_worth_showing(const struct ht_hot_code *code)
{
	uint64_t weight = 0;
	size_t count = 0;

	ht_vector_for_each(index, &code->ranking) {
		struct ht_amount amount = code->instructions.items[*index].amount;

		// One sample may fall anywhere.
		if (amount.count < 2 || percent_of(code, weight) >= COVERED_PERCENT)
			break;
		weight += amount.weight;
		count++;
	}
	return HT_MAX(count, FEWEST_CHOSEN);
}

struct ht_error *ht_hotspot_draw_code(struct ht_buffer *text, struct ht_hot_code *code, bool whole,
				      size_t room_bytes)
{
	size_t count = whole ? code->ranking.count + FEWEST_CHOSEN :
			       HT_MIN(count_worth_showing(code), MOST_CHOSEN);

	for (;; count -= HT_MAX(count / 10, 1)) {
		HT_TRY(ht_hot_code_choose(code, count));
		HT_TRY(draw_shown(text, code));
		if (text->count <= room_bytes || count == 1)
			return NULL;
	}
}

void ht_hotspot_put_instructions(struct ht_result *table, const struct ht_hot_code *code)
{
	ht_vector_for_each(instruction, &code->instructions) {
		if (!instruction->shown)
			continue;
		const struct ht_frame *frame = location_of(code, instruction)->frames;

		ht_put_address(table, instruction->code.address);
		ht_put_unsigned(table, instruction->amount.count);
		ht_put_real(table, percent_of(code, instruction->amount.weight));
		ht_put_text(table, instruction->code.text);
		ht_put_text(table, frame->function);
		ht_put_text(table, frame->file);
		ht_put_integer_if(table, frame->line, frame->line);
	}
}
