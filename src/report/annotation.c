#include "heaptally/report/text.h"

#include <inttypes.h>

#include "heaptally/base/text.h"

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
