/* Frames as lines of text: addr2line's for `symbolize`, and those that `decode` adds. */
#include "heaptally/report/text.h"

#include <inttypes.h>

#include "heaptally/base/text.h"

/** printf() would take most of the time of a large batch. */
static inline void add_number(struct ht_buffer *out, uint64_t value, unsigned base,
			      size_t least_digits)
{
	char digits[24];
	size_t start = sizeof(digits);

	for (; value || sizeof(digits) - start < least_digits; value /= base)
		digits[--start] = "0123456789abcdef"[value % base];
	ht_buffer_add(out, digits + start, sizeof(digits) - start);
}

static void add_place(struct ht_buffer *out, const struct ht_addr2line_layout *layout,
		      const struct ht_frame *frame)
{
	if (!frame->file) {
		ht_buffer_add_text(out, frame->function ? "??:?\n" : "??:0\n");
		return;
	}
	ht_text_add(out, layout->base_names ? ht_path_tail(frame->file, 1) : frame->file);
	ht_buffer_add(out, ":?", frame->line ? 1 : 2);
	add_number(out, frame->line, 10, 0);
	ht_buffer_add(out, "\n", 1);
}

void ht_addr2line_add(struct ht_buffer *out, const struct ht_addr2line_layout *layout,
		      uint64_t address, const struct ht_frame *frames, size_t count)
{
	if (layout->addresses) {
		ht_buffer_add(out, "0x", 2);
		add_number(out, address, 16, address > UINT32_MAX ? 16 : layout->address_digits);
		ht_buffer_add_text(out, layout->pretty ? ": " : "\n");
	}
	for (size_t i = 0; i < (layout->inlines ? count : 1); i++) {
		const struct ht_frame *frame = &frames[i];
		const char *joint = frame->function || frame->file ? " at " : " ";

		if (i > 0 && layout->pretty)
			ht_buffer_add_text(out, " (inlined by) ");
		if (layout->functions) {
			ht_text_add(out, frame->function ?: "??");
			ht_buffer_add_text(out, layout->pretty ? joint : "\n");
		}
		add_place(out, layout, frame);
	}
}

void ht_annotation_write(const struct ht_pen *pen, const struct ht_location *location, size_t index,
			 const char *line_end)
{
	for (const struct ht_frame *frame = location->frames;
	     frame <= ht_location_container(location); frame++) {
		fprintf(pen->out, "    #%-2zu 0x%08" PRIx64 " ", index, location->address);
		ht_pen_write(pen, frame->function ? HT_INK_STRONG : HT_INK_FAINT,
			     frame->function ? frame->function : "??");
		fputs(frame->inlined ? " (inlined)" : "", pen->out);
		if (frame->file) {
			// The whole path, which editors and terminals turn into a link.
			ht_pen_ink(pen, HT_INK_FAINT);
			fputs(" at ", pen->out);
			ht_text_write(pen->out, frame->file);
			if (frame->line)
				fprintf(pen->out, ":%" PRIu32, frame->line);
			ht_pen_ink(pen, HT_INK_PLAIN);
		}
		fputs(line_end, pen->out);
	}
}
