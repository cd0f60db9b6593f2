/*
 * pprof's gzipped protocol buffer (profile.proto). A diff holds the old samples negated and
 * labelled, as `pprof -diff_base` would make it.
 */
#include <inttypes.h>
#include <string.h>

#include "heaptally/base/encode.h"
#include "heaptally/base/text.h"
#include "heaptally/report/cells.h"
#include "heaptally/report/format.h"

/* Field numbers, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_COMMENT = 13,
};
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, ONLY_MAPPING = 1 };

/** The first failed allocation sticks in @c profile. */
struct encoder {
	struct ht_buffer profile;
	struct ht_intern strings;
	struct ht_intern functions;
	struct ht_intern locations;
	struct ht_buffer text;
	/** The text of `perf report` may give shares, but no numbers of samples. */
	bool has_counts;
	const struct ht_alignment *alignment;
};

static void encoder_deinit(struct encoder *encoder)
{
	ht_buffer_deinit(&encoder->profile);
	ht_intern_deinit(&encoder->strings);
	ht_intern_deinit(&encoder->functions);
	ht_intern_deinit(&encoder->locations);
	ht_buffer_deinit(&encoder->text);
}

static void add_varint(struct ht_buffer *message, uint64_t value)
{
	unsigned char bytes[10];
	size_t count = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[count++] = (unsigned char)(value | 0x80);
	bytes[count++] = (unsigned char)value;
	ht_buffer_add(message, bytes, count);
}

static void add_number(struct ht_buffer *message, unsigned field, uint64_t value)
{
	add_varint(message, field << 3 | WIRE_VARINT);
	add_varint(message, value);
}

/** Moves @p inner into a field of @p message. */
static void add_nested(struct ht_buffer *message, unsigned field, struct ht_buffer *inner)
{
	add_varint(message, field << 3 | WIRE_BYTES);
	add_varint(message, inner->count);
	ht_buffer_add(message, inner->items, inner->count);
	message->failed |= inner->failed;
	ht_buffer_clear(inner);
}

/** Numbers @p key from 0, and tells whether it is new. */
static bool number(struct encoder *encoder, struct ht_intern *table, const void *key, size_t size,
		   uint32_t *ret)
{
	size_t known = ht_intern_count(table);
	ht_owned(ht_error) *error = ht_intern_add(table, key, size, ret);

	encoder->profile.failed |= error != NULL;
	return ht_intern_count(table) > known;
}

static uint64_t string_id(struct encoder *encoder, const char *text)
{
	uint32_t id = 0;

	if (number(encoder, &encoder->strings, text, strlen(text), &id)) {
		ht_text_add(&encoder->text, text);
		add_nested(&encoder->profile, PROFILE_STRING, &encoder->text);
	}
	return id;
}

/** A value type and a label are both a pair of strings in fields 1 and 2. */
static void add_pair(struct encoder *encoder, struct ht_buffer *message, unsigned field,
		     const char *first, const char *second)
{
	ht_scoped(ht_buffer) pair = { 0 };

	add_number(&pair, 1, string_id(encoder, first));
	add_number(&pair, 2, string_id(encoder, second));
	add_nested(message, field, &pair);
}

static uint64_t function_id(struct encoder *encoder, const char *name, const char *file)
{
	uint64_t key[2] = { string_id(encoder, name) };
	ht_scoped(ht_buffer) function = { 0 };
	uint32_t id = 0;

	key[1] = string_id(encoder, file ? file : "");
	if (number(encoder, &encoder->functions, key, sizeof(key), &id)) {
		add_number(&function, FUNCTION_ID, id + 1);
		add_number(&function, FUNCTION_NAME, key[0]);
		add_number(&function, FUNCTION_FILE, key[1]);
		add_nested(&encoder->profile, PROFILE_FUNCTION, &function);
	}
	return id + 1;
}

static uint64_t location_id(struct encoder *encoder, const struct ht_location *location)
{
	const uintptr_t key = (uintptr_t)location;
	ht_scoped(ht_buffer) message = { 0 };
	ht_scoped(ht_buffer) line = { 0 };
	ht_scoped(ht_buffer) name = { 0 };
	uint32_t id = 0;

	if (!number(encoder, &encoder->locations, &key, sizeof(key), &id))
		return id + 1;
	add_number(&message, LOCATION_ID, id + 1);
	add_number(&message, LOCATION_MAPPING, ONLY_MAPPING);
	add_number(&message, LOCATION_ADDRESS, location->address);
	for (size_t i = 0; i < location->frame_count; i++) {
		const struct ht_frame *frame = &location->frames[i];
		ht_buffer_clear(&name);
		ht_frame_add_aligned_name(&name, &(struct ht_frame_walk){ location, frame },
					  encoder->alignment);
		add_number(&line, LINE_FUNCTION,
			   function_id(encoder, ht_buffer_text(&name), frame->file));
		add_number(&line, LINE_NUMBER, frame->line);
		add_nested(&message, LOCATION_LINE, &line);
	}
	message.failed |= name.failed;
	add_nested(&encoder->profile, PROFILE_LOCATION, &message);
	return id + 1;
}

static void add_sample(struct encoder *encoder, const struct ht_profile *profile,
		       const struct ht_share *share, bool is_base)
{
	// pprof leaves a sample without locations out of its tables.
	static const struct ht_frame no_frame = { .function = HT_NO_BACKTRACE };
	static const struct ht_location nowhere = { .frames = &no_frame, .frame_count = 1 };
	struct ht_stack stack = ht_stacks_get(profile->stacks, share->stack);
	struct ht_label label = profile->labels.items[share->label];
	ht_scoped(ht_buffer) sample = { 0 };
	char pid[16];

	for (size_t i = 0; i < stack.depth; i++)
		add_number(&sample, SAMPLE_LOCATION,
			   location_id(encoder,
				       &profile->stacks->locations.items[stack.locations[i]]));
	if (stack.depth == 0)
		add_number(&sample, SAMPLE_LOCATION, location_id(encoder, &nowhere));
	if (encoder->has_counts)
		add_number(&sample, SAMPLE_VALUE,
			   is_base ? -share->amount.count : share->amount.count);
	add_number(&sample, SAMPLE_VALUE, is_base ? -share->amount.weight : share->amount.weight);

	// As text, since pprof drops a numeric label of 0.
	snprintf(pid, sizeof(pid), "pid %" PRId32, label.pid);
	if (label.name || label.pid != HT_PID_UNKNOWN)
		add_pair(encoder, &sample, SAMPLE_LABEL, "task", label.name ? label.name : pid);
	if (label.pid != HT_PID_UNKNOWN)
		add_pair(encoder, &sample, SAMPLE_LABEL, "pid", pid + strlen("pid "));
	if (is_base)
		add_pair(encoder, &sample, SAMPLE_LABEL, "pprof::base", "true");
	add_nested(&encoder->profile, PROFILE_SAMPLE, &sample);
}

static void add_head(struct encoder *encoder, const struct ht_report *report)
{
	static const char *const types[][4] = {
		[HT_UNIT_BYTES] = { "inuse_objects", "count", "inuse_space", "bytes" },
		[HT_UNIT_NANOSECONDS] = { "samples", "count", "cpu", "nanoseconds" },
		[HT_UNIT_EVENTS] = { "samples", "count", "events", "count" },
	};
	const char *const *type = types[report->profile->unit];
	ht_scoped(ht_buffer) mapping = { 0 };

	string_id(encoder, "");
	if (encoder->has_counts)
		add_pair(encoder, &encoder->profile, PROFILE_SAMPLE_TYPE, type[0], type[1]);
	add_pair(encoder, &encoder->profile, PROFILE_SAMPLE_TYPE, type[2], type[3]);
	// This keeps pprof from looking for a binary to name the addresses with.
	add_number(&mapping, MAPPING_ID, ONLY_MAPPING);
	add_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
	add_nested(&encoder->profile, PROFILE_MAPPING, &mapping);
	ht_vector_for_each(warning, report->warnings)
		add_number(&encoder->profile, PROFILE_COMMENT,
			   string_id(encoder, warning->message));
}

static bool has_counts(const struct ht_profile *profile)
{
	return !profile || profile->total.count || !profile->total.weight;
}

struct ht_error *ht_write_pprof(FILE *out, const struct ht_report *report)
{
	ht_scoped(encoder) encoder = { .alignment = report->alignment };

	if (report->old_profile && report->old_profile->unit != report->profile->unit)
		return ht_error_input(
			"the two profiles count different events, which pprof cannot hold");
	encoder.has_counts = has_counts(report->profile) && has_counts(report->old_profile);
	add_head(&encoder, report);
	ht_vector_for_each(share, &report->profile->shares)
		add_sample(&encoder, report->profile, share, false);
	for (size_t i = 0; report->old_profile && i < report->old_profile->shares.count; i++)
		add_sample(&encoder, report->old_profile, &report->old_profile->shares.items[i],
			   true);
	HT_TRY(ht_buffer_check(&encoder.profile));

	ht_scoped(ht_buffer) packed = { 0 };
	HT_TRY(ht_gzip(ht_buffer_span(&encoder.profile), &packed));
	fwrite(packed.items, 1, packed.count, out);
	return NULL;
}
