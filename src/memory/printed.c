/*
 * Reads a core that was printed on a console, in hex or base64:
 *
 *     5A5601019F03FF077F454C4601010100C0000304002800C00D0034200360...
 *
 * All lines but the last are equally long, which tells them from what other tasks print between.
 */
#include <ctype.h>
#include <inttypes.h>
#include <resolv.h>

#include "heaptally/base/number.h"
#include "memory/loading.h"

enum {
	USUAL_WIDTH = 128,
	MOST_WIDTH = 4096,
	/** A shorter run of hex or base64 may be any word. */
	SHORTEST_DATA = 32,
	MOST_LINES_NAMED = 5,
};

/** The run of hex or base64 that a line ends with. */
struct piece {
	struct ht_span text;
	uint64_t line;
};

/** A line that is torn, and would have been at @c offset of the stream. */
struct tear {
	size_t offset;
	size_t size_bytes;
	uint64_t line;
};

struct reader {
	struct ht_core *core;
	bool base64;
	size_t width;
	HT_VECTOR(struct piece) pieces;
	/** The bytes of the whole lines, and the number of each. */
	struct ht_buffer stream;
	HT_VECTOR(uint64_t) lines;
	HT_VECTOR(struct tear) tears;
	struct ht_unpacked unpacked;
	HT_VECTOR(uint64_t) damaged_lines;
};

static void reader_deinit(struct reader *reader)
{
	ht_vector_deinit(&reader->pieces);
	ht_buffer_deinit(&reader->stream);
	ht_vector_deinit(&reader->lines);
	ht_vector_deinit(&reader->tears);
	ht_buffer_deinit(&reader->unpacked.file);
	ht_vector_deinit(&reader->unpacked.held);
	ht_vector_deinit(&reader->unpacked.losses);
	ht_vector_deinit(&reader->damaged_lines);
}

static size_t line_bytes(const struct reader *reader)
{
	return reader->base64 ? reader->width / 4 * 3 : reader->width / 2;
}

static struct ht_span last_run(struct ht_span word, bool base64)
{
	size_t start = word.length;

	for (; start > 0; start--) {
		unsigned char c = (unsigned char)word.text[start - 1];
		if (base64 ? !isalnum(c) && c != '+' && c != '/' && c != '=' : !isxdigit(c))
			break;
	}
	return ht_span_after(word, start);
}

/** Whether @p word starts an ELF file or an LZF frame. Sets the encoding if so. */
static bool is_first_line(struct reader *reader, struct ht_span word)
{
	struct ht_span hex = last_run(word, false);
	struct ht_span base64 = last_run(word, true);
	uint8_t start[SELFMAG] = { 0 };

	ht_hex_decode((struct ht_span){ hex.text, HT_MIN(hex.length, 2 * sizeof(start)) }, start);
	reader->base64 = ht_span_starts_with(base64, "f0VMR") ||
			 ht_span_starts_with(base64, "WlYA") || ht_span_starts_with(base64, "WlYB");
	return reader->base64 || memcmp(start, ELFMAG, SELFMAG) == 0 || memcmp(start, "ZV", 2) == 0;
}

static struct ht_error *find_pieces(struct reader *reader, struct ht_span text, uint64_t line)
{
	struct ht_span word;

	for (; ht_span_split(text, "\n", &word, &text); line++) {
		if (reader->pieces.count == 0 && !is_first_line(reader, word)) {
			if (last_run(word, true).length >= 2 * (size_t)SHORTEST_DATA)
				return ht_error_input(
					"%s: the printed core has lost its first line",
					reader->core->name);
			continue;
		}
		struct piece piece = { last_run(word, reader->base64), line };
		if (piece.text.length > 0)
			HT_TRY(ht_vector_push(&reader->pieces, piece));
	}
	return NULL;
}

/** The width is an option of the firmware. Another one counts if nine lines in ten have it. */
static size_t find_width(const struct reader *reader)
{
	size_t width = reader->pieces.items[0].text.length;
	size_t count = 0;

	ht_vector_for_each(piece, &reader->pieces)
		count += piece->text.length == width;
	if (width > MOST_WIDTH || width % 4 != 0 || count * 10 < reader->pieces.count * 9)
		return USUAL_WIDTH;
	return width;
}

/** Adds a line of up to the full width to the stream. False if it does not decode. */
static bool decode(struct reader *reader, struct ht_span text)
{
	char digits[MOST_WIDTH + 1];
	uint8_t bytes[MOST_WIDTH];

	memcpy(digits, text.text, text.length);
	digits[text.length] = '\0';
	int size = reader->base64 ? b64_pton(digits, bytes, sizeof(bytes)) :
				    (int)ht_hex_decode(text, bytes);
	if (size <= 0)
		return false;
	ht_buffer_add(&reader->stream, bytes, (size_t)size);
	return true;
}

static struct ht_error *add_tear(struct reader *reader, size_t characters, uint64_t line)
{
	size_t lines = HT_MAX((characters + reader->width / 2) / reader->width, 1);

	if (characters < SHORTEST_DATA)
		return NULL;
	return ht_vector_push(&reader->tears, (struct tear){ reader->stream.count,
							     lines * line_bytes(reader), line });
}

static struct ht_error *add_lines(struct reader *reader, struct ht_span text, uint64_t line)
{
	while (text.length > 0) {
		struct ht_span one = { text.text, HT_MIN(text.length, reader->width) };
		HT_TRY(decode(reader, one) ? ht_vector_push(&reader->lines, line) :
					     add_tear(reader, one.length, line));
		text = ht_span_after(text, one.length);
	}
	return NULL;
}

/** Short pieces that add up to the width are a line that the terminal wrapped. */
static struct ht_error *join_pieces(struct reader *reader)
{
	ht_scoped(ht_buffer) joined = { 0 };
	uint64_t line = 0;

	ht_vector_for_each(piece, &reader->pieces) {
		if (joined.count + piece->text.length > reader->width) {
			HT_TRY(add_tear(reader, joined.count, line));
			ht_buffer_clear(&joined);
		}
		if (joined.count == 0)
			line = piece->line;
		ht_buffer_add(&joined, piece->text.text, piece->text.length);
		HT_TRY(ht_buffer_check(&joined));
		if (joined.count % reader->width == 0) {
			HT_TRY(add_lines(reader, ht_buffer_span(&joined), line));
			ht_buffer_clear(&joined);
		}
	}
	HT_TRY(add_lines(reader, ht_buffer_span(&joined), line));
	return ht_buffer_check(&reader->stream);
}

static struct ht_error *unpack_frames(struct reader *reader)
{
	HT_TRY(ht_lzf_unpack(reader->core, ht_buffer_span(&reader->stream), line_bytes(reader),
			     &reader->unpacked));
	ht_vector_for_each(offset, &reader->unpacked.losses) {
		size_t i = HT_MIN(*offset / line_bytes(reader), reader->lines.count - 1);
		HT_TRY(ht_vector_push(&reader->damaged_lines, reader->lines.items[i]));
	}
	return NULL;
}

static struct ht_error *hold(struct reader *reader, size_t from, size_t to)
{
	struct ht_buffer *file = &reader->unpacked.file;
	struct ht_extent extent = { file->count, file->count + (to - from) };

	ht_buffer_add(file, reader->stream.items + from, to - from);
	HT_TRY(ht_buffer_check(file));
	return from < to ? ht_vector_push(&reader->unpacked.held, extent) : NULL;
}

/** Without frames, only the total tells of a lost line, and only its remains tell where. */
static struct ht_error *place_plain(struct reader *reader, bool finished)
{
	struct ht_buffer *file = &reader->unpacked.file;
	uint64_t size = 0;
	uint64_t found = reader->stream.count;
	size_t done = 0;

	HT_TRY(ht_core_measure(reader->core, ht_buffer_span(&reader->stream), &size));
	if (found >= size)
		reader->tears.count = 0;
	ht_vector_for_each(tear, &reader->tears) {
		HT_TRY(hold(reader, done, tear->offset));
		for (size_t i = 0; i < tear->size_bytes; i++)
			ht_buffer_add(file, "", 1);
		HT_TRY(ht_vector_push(&reader->damaged_lines, tear->line));
		done = tear->offset;
		found += tear->size_bytes;
	}
	if (finished && (found < size || (reader->tears.count > 0 && found != size)))
		return ht_error_input("%s: the printed core has lost %" PRIu64 " bytes, and as it "
				      "is not compressed, nothing shows where; print it again, "
				      "with compression if you can",
				      reader->core->name, size - reader->stream.count);
	if (found < size)
		HT_TRY(ht_vector_push(&reader->damaged_lines,
				      reader->lines.items[reader->lines.count - 1]));
	return hold(reader, done, reader->stream.count);
}

static struct ht_error *describe_loss(struct reader *reader)
{
	struct ht_core *core = reader->core;
	size_t count = reader->damaged_lines.count;
	ht_scoped(ht_buffer) text = { 0 };

	if (count == 0)
		return NULL;
	ht_buffer_printf(&text, "text is lost or garbled at or soon after line%s",
			 ht_plural(count));
	for (size_t i = 0; i < HT_MIN(count, (size_t)MOST_LINES_NAMED); i++)
		ht_buffer_printf(&text, "%s %" PRIu64, i ? "," : "",
				 reader->damaged_lines.items[i]);
	if (count > MOST_LINES_NAMED)
		ht_buffer_printf(&text, " and %zu more", count - MOST_LINES_NAMED);
	ht_buffer_printf(&text, ", which costs %s bytes of memory",
			 ht_grouped((int64_t)core->lost_bytes).text);
	HT_TRY(ht_buffer_check(&text));
	core->shortfall = ht_arena_copy(&core->arena, text.items, text.count);
	return core->shortfall ? NULL : &ht_out_of_memory;
}

static struct ht_error *read_pieces(struct reader *reader, bool finished)
{
	struct ht_core *core = reader->core;
	struct ht_buffer *file = &reader->unpacked.file;

	reader->width = find_width(reader);
	HT_TRY(join_pieces(reader));
	if (ht_span_starts_with(ht_buffer_span(&reader->stream), "ZV"))
		HT_TRY(unpack_frames(reader));
	else
		HT_TRY(place_plain(reader, finished));

	struct ht_span bytes = ht_buffer_span(file);
	HT_TRY(ht_vector_push(&core->copies, file->items));
	*file = (struct ht_buffer){ 0 };
	HT_TRY(ht_core_parse(core, bytes, &reader->unpacked.held));
	return describe_loss(reader);
}

struct ht_error *ht_core_read_printed(const struct ht_printed_core *printed, struct ht_core **ret)
{
	ht_scoped(ht_buffer) name = { 0 };
	ht_owned(ht_core) *core = NULL;

	*ret = NULL;
	ht_buffer_printf(&name, "%s:%" PRIu64, printed->place.file, printed->place.line);
	HT_TRY(ht_buffer_check(&name));
	HT_TRY(ht_core_create(HT_CORE_PRINTED, ht_buffer_text(&name), &core));

	ht_scoped(reader) reader = { core };
	HT_TRY(find_pieces(&reader, printed->words, printed->place.line + 1));
	if (reader.pieces.count == 0)
		return NULL;
	HT_TRY(read_pieces(&reader, printed->finished));
	*ret = ht_take(core);
	return NULL;
}
