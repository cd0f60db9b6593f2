/* Lays a function's samples over its instructions, and chooses the regions worth showing. */
#include "heaptally/perf/analyze/hotspots.h"
#include "heaptally/perf/code.h"

enum {
	/** A sample is taken a little after the instruction that was slow. */
	SHOWN_BEFORE = 2,
	SHOWN_AFTER = 1,
	/** A gap this short takes no more room than the line that would tell of it. */
	SHORT_GAP = 2,
	/** A loop of at most this many instructions is shown whole. */
	SHORT_LOOP = 24,
	/** How far to decode past a function's last sample, and past one in code without a name. */
	TAIL_BYTES = 160,
	UNNAMED_TAIL_BYTES = 16,
	/** Samples this close in code without a name are decoded as one stretch. */
	UNNAMED_GAP_BYTES = 64,
	/** Bounds the work on a stripped binary, which is all one "function". */
	MOST_PIECES = 32,
};

struct sample {
	struct ht_code_place place;
	uint64_t offset;
	struct ht_amount amount;
};

struct samples {
	HT_VECTOR_OF(struct sample);
};

/** Samples that are decoded in one go. */
struct piece {
	const struct sample *first;
	const struct sample *last;
	uint64_t weight;
};

void ht_hot_code_deinit(struct ht_hot_code *code)
{
	ht_vector_deinit(&code->instructions);
	ht_vector_deinit(&code->ranking);
	ht_listing_deinit(&code->listing);
}

static int compare_samples(const void *a, const void *b)
{
	return HT_COMPARE(((const struct sample *)a)->place.address,
			  ((const struct sample *)b)->place.address);
}

static struct ht_error *locate_samples(const struct ht_hot_code *code,
				       const struct ht_hot_sites *sites, struct samples *ret)
{
	const struct ht_stacks *stacks = code->query->recording->stacks;

	ht_vector_for_each(site, sites) {
		struct sample sample = { .offset = stacks->locations.items[site->location].address,
					 .amount = site->amount };

		HT_TRY(ht_perf_code_locate(code->query->code, code->function->image, sample.offset,
					   &sample.place));
		if (sample.place.found)
			HT_TRY(ht_vector_push(ret, sample));
	}
	ht_vector_sort(ret, compare_samples);
	return NULL;
}

static bool is_same_piece(const struct ht_code_place *a, const struct ht_code_place *b)
{
	if (a->symbol || b->symbol)
		return a->symbol && b->symbol && a->symbol_address == b->symbol_address;
	return b->address - a->address <= UNNAMED_GAP_BYTES;
}

static int compare_piece_addresses(const void *a, const void *b)
{
	return compare_samples(((const struct piece *)a)->first, ((const struct piece *)b)->first);
}

static int compare_piece_weights(const void *a, const void *b)
{
	return HT_COMPARE(((const struct piece *)b)->weight, ((const struct piece *)a)->weight) ?:
		       compare_piece_addresses(a, b);
}

/** Adds to *@p stray_weight the samples that are not at the start of an instruction. */
static struct ht_error *decode_piece(struct ht_hot_code *code, const struct piece *piece,
				     uint64_t *stray_weight)
{
	const struct sample *sample = piece->first;
	const struct ht_code_place *place = &sample->place;
	uint64_t start = place->symbol ? place->symbol_address : place->address;
	uint64_t last = piece->last->place.address;
	uint64_t end = place->symbol ? HT_MIN(start + place->symbol_bytes, last + TAIL_BYTES) :
				       last + UNNAMED_TAIL_BYTES;
	uint64_t shift = sample->offset - place->address;
	uint64_t placed_weight = 0;

	code->listing.count = 0;
	HT_TRY(ht_perf_code_disassemble(code->query->code, code->function->image, start, end,
					&code->listing));
	ht_vector_for_each(decoded, &code->listing) {
		struct ht_hot_instruction instruction = {
			.code = *decoded,
			.offset = decoded->address + shift,
			.starts_piece = decoded == code->listing.items,
		};
		for (; sample <= piece->last && sample->place.address <= decoded->address;
		     sample++) {
			if (sample->place.address == decoded->address)
				ht_amount_add(&instruction.amount, sample->amount);
		}
		placed_weight += instruction.amount.weight;
		HT_TRY(ht_vector_push(&code->instructions, instruction));
	}
	*stray_weight += code->listing.count ? piece->weight - placed_weight : 0;
	return NULL;
}

static struct ht_error *decode(struct ht_hot_code *code, const struct samples *samples)
{
	ht_scoped_vector(struct piece) pieces = { 0 };
	uint64_t stray_weight = 0;

	ht_vector_for_each(sample, samples) {
		if (sample == samples->items || !is_same_piece(&sample[-1].place, &sample->place))
			HT_TRY(ht_vector_push(&pieces, (struct piece){ .first = sample }));
		pieces.items[pieces.count - 1].last = sample;
		pieces.items[pieces.count - 1].weight += sample->amount.weight;
	}
	ht_vector_sort(&pieces, compare_piece_weights);
	pieces.count = HT_MIN(pieces.count, MOST_PIECES);
	ht_vector_sort(&pieces, compare_piece_addresses);
	ht_vector_for_each(piece, &pieces)
		HT_TRY(decode_piece(code, piece, &stray_weight));

	// A few are normal, as where a jump skips a lock prefix.
	if (stray_weight <= code->function->self.weight / 4)
		return NULL;
	code->instructions.count = 0;
	code->absence = "its samples fall between instructions, so the file seems another build";
	return ht_warn(code->query->recording->warnings, "elf-mismatch",
		       "%s: samples fall between its instructions; if it was rebuilt after the "
		       "recording, its names are wrong too",
		       code->query->recording->stacks->images.items[code->function->image].path);
}

static int compare_heat(const void *left, const void *right, void *context)
{
	const struct ht_hot_instruction *instructions = context;
	size_t a = *(const size_t *)left;
	size_t b = *(const size_t *)right;

	return HT_COMPARE(instructions[b].amount.weight, instructions[a].amount.weight) ?:
		       HT_COMPARE(a, b);
}

struct ht_error *ht_hot_code_load(struct ht_hot_code *code, const struct ht_hot_sites *sites)
{
	const struct ht_image *image =
		&code->query->recording->stacks->images.items[code->function->image];
	ht_cleanup_free struct samples samples = { 0 };

	code->absence = image->kernel ? "it is kernel code" : "its code is not at hand";
	if (!code->query->code || image->kernel || !image->path)
		return NULL;
	HT_TRY(locate_samples(code, sites, &samples));
	HT_TRY(decode(code, &samples));
	for (size_t i = 0; i < code->instructions.count; i++) {
		if (code->instructions.items[i].amount.weight)
			HT_TRY(ht_vector_push(&code->ranking, i));
	}
	if (code->ranking.count)
		qsort_r(code->ranking.items, code->ranking.count, sizeof(size_t), compare_heat,
			code->instructions.items);
	else
		code->instructions.count = 0;
	return NULL;
}

/** The furthest instruction of the same piece, at most @p steps before @p index. */
static size_t step_back(const struct ht_hot_code *code, size_t index, size_t steps)
{
	while (steps-- && !code->instructions.items[index].starts_piece)
		index--;
	return index;
}

static size_t step_on(const struct ht_hot_code *code, size_t index, size_t steps)
{
	while (steps-- && index + 1 < code->instructions.count &&
	       !code->instructions.items[index + 1].starts_piece)
		index++;
	return index;
}

static void show(struct ht_hot_code *code, size_t first, size_t last)
{
	for (size_t i = first; i <= last; i++)
		code->instructions.items[i].shown = true;
}

static bool holds_much(const struct ht_hot_code *code, size_t first, size_t last)
{
	uint64_t weight = 0;

	for (size_t i = first; i <= last; i++)
		weight += code->instructions.items[i].amount.weight;
	return weight >= code->function->self.weight / 4;
}

/** Shows the innermost loop around @p index, if it is short and matters. */
static void show_loop(struct ht_hot_code *code, size_t index)
{
	const struct ht_hot_instruction *instructions = code->instructions.items;

	for (size_t jump = index; jump <= step_on(code, index, SHORT_LOOP); jump++) {
		for (size_t top = step_back(code, jump, SHORT_LOOP - 1); top <= index; top++) {
			if (instructions[jump].code.target == instructions[top].code.address &&
			    holds_much(code, top, jump)) {
				show(code, top, jump);
				return;
			}
		}
	}
}

static void close_gaps(struct ht_hot_code *code)
{
	for (size_t i = 0; i < code->instructions.count; i++) {
		for (size_t next = step_on(code, i, SHORT_GAP + 1);
		     next > i && code->instructions.items[i].shown; next--) {
			if (code->instructions.items[next].shown)
				show(code, i, next);
		}
	}
}

struct ht_error *ht_hot_code_choose(struct ht_hot_code *code, size_t count)
{
	enum { LOOPS_SHOWN_FROM = 4 };
	struct ht_stacks *stacks = code->query->recording->stacks;

	ht_vector_for_each(instruction, &code->instructions)
		instruction->shown = false;
	for (size_t rank = 0; rank < HT_MIN(count, code->ranking.count); rank++) {
		size_t index = code->ranking.items[rank];

		show(code, step_back(code, index, SHOWN_BEFORE), step_on(code, index, SHOWN_AFTER));
		if (count >= LOOPS_SHOWN_FROM && rank < LOOPS_SHOWN_FROM)
			show_loop(code, index);
	}
	close_gaps(code);

	ht_vector_for_each(instruction, &code->instructions) {
		if (!instruction->shown)
			continue;
		HT_TRY(ht_stacks_add_location(stacks, code->function->image, HT_ADDRESS_EXACT,
					      instruction->offset, &instruction->location));
		HT_TRY(ht_stacks_want_location(stacks, instruction->location));
	}
	return ht_stacks_name(stacks);
}
