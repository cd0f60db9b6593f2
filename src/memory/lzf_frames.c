/*
 * Unpacks a core that was compressed as a row of LZF frames:
 *
 *     'Z' 'V' 1 PACKED_LENGTH PLAIN_LENGTH data        'Z' 'V' 0 LENGTH data
 *
 * Each frame stands alone, and all but the last unpack to the same length. Frames have no numbers,
 * so after a gap the place of the next one follows from how many are missing. The core's size gives
 * their total, and the bytes left of each gap tell how they are shared out.
 */
#include <lzf.h>

#include "memory/loading.h"

enum { PLAIN_HEADER_BYTES = 5, PACKED_HEADER_BYTES = 7, MOST_LINES_IN_GAP = 4 };

struct frame {
	/** With its header. */
	size_t packed_bytes;
	size_t plain_bytes;
	bool compressed;
};

struct gap {
	/** How much was unpacked before it. */
	size_t offset;
	/** The frames that it lacks at least, and by its remains; 0 if they do not tell. */
	size_t fewest;
	size_t likely;
	/** What was decided. */
	size_t frames;
};

struct unpacker {
	struct ht_span stream;
	size_t line_bytes;
	/** The plain length of the first frame. */
	size_t block_bytes;
	/** The whole frames, one after the other. */
	struct ht_buffer plain;
	HT_VECTOR(struct gap) gaps;
};

static void unpacker_deinit(struct unpacker *unpacker)
{
	ht_buffer_deinit(&unpacker->plain);
	ht_vector_deinit(&unpacker->gaps);
}

static bool read_header(struct ht_span bytes, struct frame *ret)
{
	struct ht_cursor cursor = ht_cursor_over(bytes);

	cursor.big_endian = true;
	if (!ht_span_starts_with(bytes, "ZV"))
		return false;
	ht_cursor_take(&cursor, 2);
	uint8_t type = ht_cursor_byte(&cursor);
	size_t length = ht_cursor_number(&cursor, sizeof(uint16_t));
	*ret = type ? (struct frame){ PACKED_HEADER_BYTES + length,
				      ht_cursor_number(&cursor, sizeof(uint16_t)), true } :
		      (struct frame){ PLAIN_HEADER_BYTES + length, length, false };
	return !cursor.failed && type <= 1 && length > 0 && ret->plain_bytes > 0;
}

/** Unpacks the frame at @p offset into @p room, if it is whole and another or the end follows. */
static bool unpack_frame(const struct unpacker *unpacker, size_t offset, char *room,
			 struct frame *ret)
{
	struct ht_span bytes = ht_span_after(unpacker->stream, offset);

	if (!read_header(bytes, ret) || ret->packed_bytes > bytes.length ||
	    ret->plain_bytes > unpacker->block_bytes)
		return false;
	struct ht_span rest = ht_span_after(bytes, ret->packed_bytes);
	bool is_last = rest.length < PLAIN_HEADER_BYTES;
	if (!is_last &&
	    (ret->plain_bytes < unpacker->block_bytes || !ht_span_starts_with(rest, "ZV")))
		return false;
	if (ret->compressed)
		return lzf_decompress(bytes.text + PACKED_HEADER_BYTES,
				      (unsigned)(ret->packed_bytes - PACKED_HEADER_BYTES), room,
				      (unsigned)ret->plain_bytes) == ret->plain_bytes;
	memcpy(room, bytes.text + PLAIN_HEADER_BYTES, ret->plain_bytes);
	return true;
}

/** The stream is unreadable from @p start to @p end, between frames of the two packed sizes. */
static struct gap size_up(const struct unpacker *unpacker, size_t start, size_t end, size_t before,
			  size_t after)
{
	struct gap gap = { unpacker->plain.count, .fewest = 1 };
	struct frame torn = { 0 };

	if (!after)
		return gap;
	read_header(ht_span_after(unpacker->stream, start), &torn);
	for (size_t lines = 0; lines <= MOST_LINES_IN_GAP && !gap.likely; lines++) {
		size_t size = end - start + lines * unpacker->line_bytes;
		// Memory that is all alike packs into equal frames, several to a line.
		if (before == after && size % after == 0)
			gap.likely = size / after;
		else if (size == torn.packed_bytes)
			gap.likely = 1;
	}
	// The first frame does not reach the next whole one, so at least one more lay between.
	if (!gap.likely && torn.packed_bytes < end - start + unpacker->line_bytes)
		gap.fewest = 2;
	return gap;
}

static struct ht_error *read_frames(struct unpacker *unpacker, struct ht_unpacked *ret)
{
	struct ht_buffer *plain = &unpacker->plain;
	size_t good_end = 0;
	size_t last_size = 0;

	for (size_t offset = 0; offset < unpacker->stream.length;) {
		struct frame frame;
		HT_TRY(ht_vector_reserve(plain, plain->count + unpacker->block_bytes + 1));
		if (!unpack_frame(unpacker, offset, plain->items + plain->count, &frame)) {
			offset++;
			continue;
		}
		if (offset > good_end) {
			HT_TRY(ht_vector_push(&unpacker->gaps,
					      size_up(unpacker, good_end, offset, last_size,
						      frame.packed_bytes)));
			HT_TRY(ht_vector_push(&ret->losses, good_end));
		}
		plain->count += frame.plain_bytes;
		last_size = frame.packed_bytes;
		good_end = offset += frame.packed_bytes;
		if (plain->count > HT_MOST_COPIED_BYTES)
			break;
	}
	// Where the stream ends in mid-frame, or after a full one, more may have followed.
	if (good_end < unpacker->stream.length || plain->count % unpacker->block_bytes == 0) {
		HT_TRY(ht_vector_push(&unpacker->gaps, (struct gap){ plain->count }));
		HT_TRY(ht_vector_push(&ret->losses, good_end));
	}
	return NULL;
}

/** Shares out the missing frames. False if there is more than one way that the remains allow. */
static bool share_out(struct unpacker *unpacker, size_t missing)
{
	struct gap *open = NULL;
	size_t open_count = 0;
	size_t sum = 0;

	ht_vector_for_each(gap, &unpacker->gaps) {
		gap->frames = gap->likely ?: gap->fewest;
		sum += gap->frames;
		open = gap->likely ? open : gap;
		open_count += !gap->likely;
	}
	if (sum < missing && open && open_count == 1)
		open->frames += missing - sum;
	return sum == missing || (sum < missing && open_count == 1);
}

/** Makes one gap of all: only what precedes the first and follows the last has a known place. */
static void merge_gaps(struct unpacker *unpacker, size_t missing)
{
	struct ht_buffer *plain = &unpacker->plain;
	struct gap *first = unpacker->gaps.items;
	size_t tail = unpacker->gaps.items[unpacker->gaps.count - 1].offset;

	first->frames = missing + (tail - first->offset) / unpacker->block_bytes;
	memmove(plain->items + first->offset, plain->items + tail, plain->count - tail);
	plain->count -= tail - first->offset;
	unpacker->gaps.count = 1;
}

/** Moves the unpacked bytes apart, from the end backwards, to where they belong in the file. */
static struct ht_error *spread(struct unpacker *unpacker, struct ht_unpacked *ret)
{
	struct ht_buffer *plain = &unpacker->plain;
	size_t shift = 0;
	size_t start = 0;

	HT_TRY(ht_vector_push(&unpacker->gaps, (struct gap){ plain->count }));
	ht_vector_for_each(gap, &unpacker->gaps) {
		if (gap->offset > start)
			HT_TRY(ht_vector_push(
				&ret->held,
				(struct ht_extent){ start + shift, gap->offset + shift }));
		start = gap->offset;
		shift += gap->frames * unpacker->block_bytes;
	}
	size_t end = plain->count;
	plain->count = ret->held.items[ret->held.count - 1].end;
	HT_TRY(ht_vector_reserve(plain, plain->count + 1));
	for (size_t i = ret->held.count; i-- > 1;) {
		size_t size = ret->held.items[i].end - ret->held.items[i].start;
		end -= size;
		memmove(plain->items + ret->held.items[i].start, plain->items + end, size);
	}
	plain->items[plain->count] = '\0';
	HT_SWAP(ret->file, *plain);
	return NULL;
}

struct ht_error *ht_lzf_unpack(const struct ht_core *core, struct ht_span stream, size_t line_bytes,
			       struct ht_unpacked *ret)
{
	ht_scoped(unpacker) unpacker = { stream, line_bytes };
	struct frame first;
	uint64_t size = 0;

	if (!read_header(stream, &first))
		return ht_error_input("%s: the printed core's first line is garbled", core->name);
	unpacker.block_bytes = first.plain_bytes;
	HT_TRY(read_frames(&unpacker, ret));

	size_t found = unpacker.plain.count;
	struct ht_span head = { unpacker.plain.items,
				unpacker.gaps.count ? unpacker.gaps.items[0].offset : found };
	if (head.length == 0)
		return ht_error_input("%s: the printed core has lost a line of its header",
				      core->name);
	HT_TRY(ht_core_measure(core, head, &size));
	// A core that is cut short needs no room for what its headers promise beyond that.
	bool is_cut =
		unpacker.gaps.count && unpacker.gaps.items[unpacker.gaps.count - 1].offset == found;
	if (HT_MAX(is_cut ? 0 : size, found) > HT_MOST_COPIED_BYTES)
		return ht_error_input("%s: the printed core is over the limit of %d MiB",
				      core->name, HT_MOST_COPIED_MIB);

	// Padding may follow the last segment, but less than a frame of it.
	size_t missing = (HT_MAX(size, found) - found + first.plain_bytes - 1) / first.plain_bytes;
	if (missing > 0 && unpacker.gaps.count == 0)
		return ht_error_input(
			"%s: the printed core has lost lines, and nothing shows where", core->name);
	if (missing == 0 && head.length == found)
		ret->losses.count = 0;
	else if (!share_out(&unpacker, missing))
		merge_gaps(&unpacker, missing);
	return spread(&unpacker, ret);
}
