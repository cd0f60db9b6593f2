/* Puts the lines of `perf script` together into samples. */

#include "config.h"
#include "heaptally/base/lines.h"
#include "perf/read/text.h"
#include "perf/read/text/common.h"
#include "perf/read/text/script_line.h"

enum { DETECTION_BYTES = 64 * 1024 };

/** Chain entries from here up mark a change of context, and are no addresses. */
static const uint64_t first_context_marker = (uint64_t)-4095;

/** Which fields the text has. A line that lacks one of them is torn, or is not perf's. */
struct fields {
	bool has_time;
	bool has_event;
	/** How many lines could be samples or frames, and how many could not. */
	size_t fitting;
	size_t foreign;
};

struct pending_frame {
	uint64_t address;
	uint32_t image;
	struct ht_frame frame;
};

enum state {
	/** Frames that come now belong to no sample. */
	OUTSIDE_SAMPLE,
	/** After a blank line, which is all that heads a chain under `-F ip,sym`. */
	AFTER_BLANK,
	/** After a line that heads a sample only if frames follow it. */
	AFTER_NAME,
	/** In a sample, or in the deferred part of earlier samples' chains. */
	IN_SAMPLE,
	/** In a sample of another event, or a record that is no sample. */
	SKIPPING,
};

struct reader {
	struct ht_recording *recording;
	struct ht_lines lines;
	struct fields fields;
	struct ht_text_damage damage;
	/** Whether a sample was counted, and whether that one had a period. */
	bool started;
	bool has_periods;

	enum state state;
	uint64_t sample_line;
	struct ht_perf_sample sample;
	bool is_deferred_chain;
	bool in_chain;
	HT_VECTOR(struct pending_frame) frames;
};

static void reader_deinit(struct reader *reader)
{
	ht_lines_deinit(&reader->lines);
	ht_vector_deinit(&reader->frames);
}

static bool is_side_record(struct ht_span line)
{
	return ht_span_find(line, " PERF_RECORD_") || ht_span_starts_with(line, "PERF_RECORD_");
}

/** What tells a frame that has lost its indentation from any line that starts with a number. */
static bool is_path_of_object(struct ht_span dso)
{
	return ht_span_starts_with(dso, "/") || ht_span_starts_with(dso, "[");
}

static struct fields detect_fields(struct ht_span text)
{
	struct fields fields = { 0 };
	size_t samples = 0;
	size_t with_time = 0;
	size_t with_event = 0;
	struct ht_script_frame frame;
	struct ht_span comment;

	for (struct ht_span line; ht_perf_text_take_line(&text, &line);) {
		if (!ht_span_trim(line).length || ht_perf_text_comment(line, &comment))
			continue;
		struct ht_script_sample sample = ht_script_parse_sample(line);
		if (is_side_record(line) ||
		    (!sample.has_time && ht_script_parse_frame(line, &frame) &&
		     (ht_script_is_indented(line) || is_path_of_object(frame.dso)))) {
			fields.fitting++;
		} else if (sample.has_frame || (sample.has_time && sample.event.length) ||
			   (sample.event.length &&
			    (sample.has_period || sample.tid != HT_PID_UNKNOWN))) {
			fields.fitting++;
			samples++;
			with_time += sample.has_time;
			with_event += sample.event.length != 0;
		} else {
			fields.foreign++;
		}
	}
	fields.has_time = with_time && with_time * 2 >= samples;
	fields.has_event = with_event && with_event * 2 >= samples;
	return fields;
}

bool ht_perf_script_recognize(struct ht_span start)
{
	struct fields fields = detect_fields(start);

	// A frame may be followed by its source line and its code, and a sample headed by a name.
	return fields.fitting && fields.fitting * 4 >= fields.foreign;
}

static bool is_kernel(const struct reader *reader, const struct ht_script_frame *frame)
{
	const struct ht_image *images = reader->recording->stacks->images.items;
	size_t depth = reader->frames.count;

	if (ht_span_starts_with(frame->dso, "[kernel.") || ht_span_find(frame->dso, "vmlinux") ||
	    ht_span_ends_with(frame->dso, ".ko"))
		return true;
	// Below a user frame, a high address is garbage from code without frame pointers.
	return frame->address > INT64_MAX && !ht_span_equals(frame->dso, "[vsyscall]") &&
	       (depth == 0 || images[reader->frames.items[depth - 1].image].kernel);
}

static struct ht_error *add_frame(struct reader *reader, const struct ht_script_frame *frame)
{
	struct pending_frame pending = { .address = frame->address };

	if (ht_span_equals(frame->symbol, "(cookie)")) {
		reader->sample.cookie = frame->address;
		return NULL;
	}
	if (frame->address >= first_context_marker || reader->frames.count == CONFIG_MAX_FRAMES)
		return NULL;
	pending.frame.inlined = frame->inlined;
	HT_TRY(ht_perf_text_intern_function(reader->recording, frame->symbol,
					    &pending.frame.function));
	HT_TRY(ht_perf_text_add_image(reader->recording, frame->dso, is_kernel(reader, frame),
				      &pending.image));
	return ht_vector_push(&reader->frames, pending);
}

/**
 * Inlined frames come before their container, at its address. perf also marks as inlined a
 * function whose symbol has another name; that one has no container, and stands for itself.
 */
static struct ht_error *intern_stack(struct reader *reader, uint32_t *ret)
{
	struct ht_stacks *stacks = reader->recording->stacks;
	const struct pending_frame *pending = reader->frames.items;
	struct ht_frame frames[CONFIG_MAX_FRAMES];
	uint32_t locations[CONFIG_MAX_FRAMES];
	uint32_t frame_count = 0;
	size_t depth = 0;

	for (size_t i = 0; i < reader->frames.count; i++) {
		frames[frame_count++] = pending[i].frame;
		if (pending[i].frame.inlined && i + 1 < reader->frames.count &&
		    pending[i + 1].address == pending[i].address)
			continue;
		frames[frame_count - 1].inlined = false;
		struct ht_location location = {
			.address = pending[i].address,
			.frames = frames,
			.frame_count = frame_count,
			.image = pending[i].image,
			.kind = depth ? HT_ADDRESS_RETURN : HT_ADDRESS_EXACT,
		};
		HT_TRY(ht_stacks_add_named(stacks, &location, &locations[depth++]));
		frame_count = 0;
	}
	struct ht_error *error = ht_stacks_add(stacks, depth ? locations : NULL, depth, ret);
	return error ? ht_error_wrap(error, "%s", reader->recording->name) : NULL;
}

static struct ht_error *end_sample(struct reader *reader, enum state next)
{
	enum state state = reader->state;

	reader->state = next;
	if (state == AFTER_NAME)
		ht_text_damage_note(&reader->damage, reader->sample_line);
	if (state != IN_SAMPLE)
		return NULL;
	HT_TRY(intern_stack(reader, &reader->sample.stack));
	if (reader->is_deferred_chain)
		return ht_recording_add_deferred_chain(reader->recording, reader->sample.cookie,
						       reader->sample.stack);
	return ht_recording_add_sample(reader->recording, reader->sample);
}

/** `app 77 100.000260: DEFERRED CALLCHAIN [cookie: 300000002]` */
static bool heads_deferred_chain(struct ht_span line, uint64_t *ret)
{
	struct ht_span before;

	return ht_span_ends_with(line, "]") &&
	       ht_span_split(line, "DEFERRED CALLCHAIN [cookie: ", &before, &line) &&
	       ht_span_take_hex(&line, ret);
}

static struct ht_error *begin_deferred_chain(struct reader *reader, uint64_t cookie)
{
	HT_TRY(end_sample(reader, IN_SAMPLE));
	reader->sample.cookie = cookie;
	reader->is_deferred_chain = true;
	reader->frames.count = 0;
	return NULL;
}

static struct ht_error *begin_sample(struct reader *reader, const struct ht_script_sample *sample)
{
	struct ht_recording *recording = reader->recording;
	size_t event = 0;

	HT_TRY(end_sample(reader, SKIPPING));
	HT_TRY(ht_recording_add_event(recording, sample->event, &event));
	if (!ht_recording_counts(recording, event))
		return NULL;
	if (reader->started && reader->has_periods != sample->has_period) {
		ht_text_damage_note(&reader->damage, reader->lines.number);
		return NULL;
	}
	if (!sample->has_period)
		recording->profile->unit = HT_UNIT_EVENTS;
	reader->started = true;
	reader->has_periods = sample->has_period;
	reader->state = IN_SAMPLE;
	reader->sample = (struct ht_perf_sample){ .period = sample->has_period ? sample->period : 1,
						  .time_ns = sample->time_ns };
	reader->in_chain = reader->is_deferred_chain = false;
	reader->frames.count = 0;
	HT_TRY(ht_recording_add_thread(recording, sample->tid, sample->comm,
				       &reader->sample.label));
	return sample->has_frame ? add_frame(reader, &sample->frame) : NULL;
}

static bool has_bare_headings(const struct reader *reader)
{
	return !reader->fields.has_time && !reader->fields.has_event;
}

static struct ht_error *read_chain_frame(struct reader *reader, const struct ht_script_frame *frame)
{
	if (reader->state == AFTER_BLANK && has_bare_headings(reader))
		HT_TRY(begin_sample(reader, &(struct ht_script_sample){ .tid = HT_PID_UNKNOWN }));
	if (reader->state == AFTER_NAME)
		reader->state = IN_SAMPLE;
	if (reader->state != IN_SAMPLE) {
		if (reader->state != SKIPPING)
			ht_text_damage_note(&reader->damage, reader->lines.number);
		return NULL;
	}
	// What the first line seemed to name was the address of data.
	if (!reader->in_chain)
		reader->frames.count = 0;
	reader->in_chain = true;
	reader->recording->has_chains = true;
	return add_frame(reader, frame);
}

static struct ht_error *read_source(struct reader *reader, const struct ht_script_source *source)
{
	if (reader->state != IN_SAMPLE || reader->frames.count == 0)
		return NULL;
	struct ht_frame *frame = &reader->frames.items[reader->frames.count - 1].frame;
	frame->line = source->line;
	frame->inlined |= source->inlined;
	return ht_perf_text_intern(reader->recording, source->file, &frame->file);
}

static struct ht_error *read_side_record(struct reader *reader, struct ht_span line)
{
	int64_t *total = &reader->recording->lost_samples;
	struct ht_span before;
	uint64_t lost = 0;

	if (ht_span_split(line, "PERF_RECORD_LOST lost ", &before, &line) &&
	    ht_span_take_decimal(&line, &lost) && lost <= UINT32_MAX)
		*total = HT_MAX(*total, 0) + (int64_t)lost;
	return end_sample(reader, SKIPPING);
}

/** What `-F srccode`, `insn` and `uregs` print on lines of their own. */
static bool is_annotation(struct ht_span line)
{
	ht_span_skip_blanks(&line);
	return ht_span_starts_with(line, "|") || ht_span_starts_with(line, "ilen: ") ||
	       ht_span_starts_with(line, "insn: ") || ht_span_starts_with(line, "ABI:");
}

static bool heads_sample(const struct reader *reader, const struct ht_script_sample *sample)
{
	if ((reader->fields.has_time && !sample->has_time) ||
	    (reader->fields.has_event && !sample->event.length))
		return false;
	return !has_bare_headings(reader) || sample->has_frame;
}

/** A last line without its end may have lost its object, or part of a name not seen before. */
static bool is_cut_short(const struct reader *reader, struct ht_span line,
			 const struct ht_script_frame *frame)
{
	bool names_objects = reader->recording->stacks->images.count > 1;
	uint32_t id = 0;

	return reader->lines.unterminated && !ht_span_ends_with(ht_span_trim(line), ")") &&
	       (!frame->symbol.length || (names_objects && !frame->dso.length) ||
		!ht_intern_find(&reader->recording->stacks->strings, frame->symbol.text,
				frame->symbol.length, &id));
}

/** Without its first frame, a sample would go to the wrong function. */
static void note_damage(struct reader *reader, bool was_frame)
{
	ht_text_damage_note(&reader->damage, reader->lines.number);
	if (was_frame && reader->state == IN_SAMPLE && reader->frames.count == 0)
		reader->state = SKIPPING;
}

static struct ht_error *read_frame_line(struct reader *reader, struct ht_span line)
{
	struct ht_script_frame frame;

	if (ht_script_parse_frame(line, &frame) && !is_cut_short(reader, line, &frame))
		return read_chain_frame(reader, &frame);
	if (reader->state != SKIPPING)
		note_damage(reader, true);
	return NULL;
}

static struct ht_error *read_other_line(struct reader *reader, struct ht_span line,
					const struct ht_script_sample *sample)
{
	struct ht_script_source source;
	struct ht_script_frame frame;

	if (is_annotation(line))
		return NULL;
	if (ht_script_parse_source(line, &source))
		return read_source(reader, &source);
	if (has_bare_headings(reader) && (reader->state != IN_SAMPLE || reader->in_chain)) {
		bool started = reader->started;
		HT_TRY(begin_sample(reader, sample));
		reader->started = started;
		reader->sample_line = reader->lines.number;
		if (reader->state == IN_SAMPLE)
			reader->state = AFTER_NAME;
		return NULL;
	}
	// Mail and web pages take the indentation from a chain.
	if ((reader->in_chain || reader->frames.count == 0) && ht_span_ends_with(line, ")") &&
	    ht_script_parse_frame(line, &frame))
		return read_chain_frame(reader, &frame);
	note_damage(reader, false);
	return NULL;
}

static struct ht_error *read_line(struct reader *reader, struct ht_span line)
{
	struct ht_span comment;
	uint64_t cookie = 0;

	if (ht_span_trim(line).length == 0)
		return end_sample(reader, AFTER_BLANK);
	if (line.text[0] == '\t')
		return read_frame_line(reader, line);
	if (is_side_record(line))
		return read_side_record(reader, line);
	if (heads_deferred_chain(ht_span_trim(line), &cookie))
		return begin_deferred_chain(reader, cookie);
	if (line.text[0] == '#' && ht_perf_text_comment(line, &comment))
		return ht_perf_text_read_header(reader->recording, comment);

	struct ht_script_sample sample = ht_script_parse_sample(line);
	struct ht_script_frame frame;
	if (!sample.has_time && ht_script_is_indented(line) && ht_script_parse_frame(line, &frame))
		return read_frame_line(reader, line);
	if (!heads_sample(reader, &sample))
		return read_other_line(reader, line, &sample);
	if (!is_cut_short(reader, line, &sample.frame))
		return begin_sample(reader, &sample);
	note_damage(reader, false);
	return NULL;
}

struct ht_error *ht_perf_script_read(struct ht_recording *recording, struct ht_source *source)
{
	ht_scoped(reader) reader = { .recording = recording, .lines = { .source = source } };
	struct ht_span line;

	HT_TRY(ht_source_peek(source, DETECTION_BYTES, &line));
	line.length = HT_MIN(line.length, DETECTION_BYTES);
	reader.fields = detect_fields(line);
	for (;;) {
		HT_TRY(ht_lines_next(&reader.lines, &line));
		if (!line.text)
			break;
		HT_TRY(read_line(&reader, line));
	}
	HT_TRY(end_sample(&reader, OUTSIDE_SAMPLE));
	return ht_text_damage_warn(&reader.damage, recording);
}
