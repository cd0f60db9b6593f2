/* Holds what a log prints of its build against the ELFs: a digest, a build time or a commit. */
#include <ctype.h>
#include <sha2.h>
#include <strings.h>

#include "heaptally/program/calibration/stamp.h"

enum { FEWEST_DIGITS = 7 };

/** As __TIME__ and __DATE__ expand. */
static const char time_shape[] = "99:99:99";
static const char date_shape[] = "Aaa _9 9999";

static bool has_shape(const char *text, const char *shape)
{
	for (; *shape; shape++, text++) {
		int c = (unsigned char)*text;
		bool fits = *shape == '9'   ? isdigit(c) :
			    *shape == '_'   ? isdigit(c) || c == ' ' :
			    isalpha(*shape) ? isalpha(c) :
					      c == *shape;
		if (!fits)
			return false;
	}
	return true;
}

/** The first part of @p text that has that shape; empty if none does. */
static struct ht_span find_shape(struct ht_span text, const char *shape)
{
	size_t length = strlen(shape);

	for (size_t i = 0; i + length <= text.length; i++) {
		if (has_shape(text.text + i, shape))
			return (struct ht_span){ text.text + i, length };
	}
	return (struct ht_span){ 0 };
}

/** The hash in a word such as "4ebc8a7291" or "4ebc8a7291-dirty"; empty if there is none. */
static struct ht_span find_commit(struct ht_span version)
{
	for (struct ht_span word; (word = ht_span_take_word(&version)).length;) {
		size_t digits = strspn(word.text, "0123456789abcdef");
		if (digits >= FEWEST_DIGITS && (digits == word.length || word.text[digits] == '-'))
			return (struct ht_span){ word.text, digits };
	}
	return (struct ht_span){ 0 };
}

/** Whether the program's own bytes hold @p text or, if that is empty, any time of day. */
static bool holds(const struct ht_elf *elf, struct ht_span text)
{
	ht_vector_for_each(segment, &elf->segments) {
		struct ht_cursor bytes = ht_elf_bytes_from(elf, segment->address);
		struct ht_span rest = ht_cursor_rest(&bytes);
		if (rest.length &&
		    (text.length ? memmem(rest.text, rest.length, text.text, text.length) != NULL :
				   find_shape(rest, time_shape).length != 0))
			return true;
	}
	return false;
}

static enum ht_build_match match_version(const struct ht_elf *elf, struct ht_span version)
{
	struct ht_span time = find_shape(version, time_shape);
	struct ht_span date = find_shape(version, date_shape);
	struct ht_span commit = find_commit(version);
	bool lacks_commit = commit.length && !holds(elf, commit);

	if (time.length && holds(elf, time))
		return lacks_commit || (date.length && !holds(elf, date)) ? HT_BUILD_REFUTED :
									    HT_BUILD_CONFIRMED;
	// A debug file has no bytes, and an application's image need not have the kernel's version.
	if (time.length)
		return holds(elf, (struct ht_span){ 0 }) ? HT_BUILD_REFUTED : HT_BUILD_UNCONFIRMED;
	return lacks_commit && elf->code.count && elf->code.items[0].bytes ? HT_BUILD_REFUTED :
									     HT_BUILD_UNCONFIRMED;
}

static enum ht_build_match match_digest(struct ht_elf *elf, const char *digest)
{
	size_t size = 0;
	const char *file = elf_rawfile(elf->handle, &size);

	// Firmware whose digest was never filled in prints zeros.
	if (!file || strlen(digest) < FEWEST_DIGITS || !digest[strspn(digest, "0")])
		return HT_BUILD_UNCONFIRMED;
	if (!elf->sha256[0])
		SHA256Data((const uint8_t *)file, size, elf->sha256);
	return strncasecmp(elf->sha256, digest, strlen(digest)) == 0 ? HT_BUILD_CONFIRMED :
								       HT_BUILD_REFUTED;
}

enum ht_build_match ht_stamp_match(const struct ht_images *images, struct ht_build_stamp stamp)
{
	enum ht_build_match first = HT_BUILD_NO_ELF;

	ht_vector_for_each(image, images) {
		enum ht_build_match match =
			stamp.elf_digest ?
				match_digest(image->elf, stamp.elf_digest) :
				match_version(image->elf, ht_span_of(stamp.version ?: ""));
		if (match == HT_BUILD_CONFIRMED)
			return match;
		first = image == images->items ? match : first;
	}
	return first;
}

/** From the release to the build time, which `uname -a` and a crash report print alike. */
static struct ht_span common_part(struct ht_span version)
{
	struct ht_span time = find_shape(version, time_shape);
	const char *start = version.text + strcspn(version.text, "0123456789");

	return time.length ? (struct ht_span){ start, (size_t)(time.text - start) + time.length } :
			     version;
}

struct ht_error *ht_stamp_warn(const struct ht_images *images, struct ht_build_stamp stamp,
			       struct ht_warnings *warnings)
{
	const struct ht_elf *elf = images->items[0].elf;

	if (stamp.elf_digest)
		return ht_warn(warnings, "elf-mismatch",
			       "%s is not the build that printed this log: its SHA-256 starts with "
			       "%.*s, and the log has %s. Use the ELF that was running",
			       elf->path, (int)strlen(stamp.elf_digest), elf->sha256,
			       stamp.elf_digest);

	struct ht_span version = common_part(ht_span_of(stamp.version));
	return ht_warn(
		warnings, "elf-mismatch",
		"%s is not the build that printed this log: it lacks the build time or commit "
		"of \"%.*s\". Use the ELF that was running",
		elf->path, HT_SPAN_ARGS(version));
}

struct ht_error *ht_stamps_judge(struct ht_calibration *calibration, struct ht_warnings *warnings,
				 bool *ret)
{
	const struct ht_stacks *stacks = calibration->stacks;

	for (; calibration->stamps_judged < stacks->stamps.count; calibration->stamps_judged++) {
		struct ht_build_stamp stamp = stacks->stamps.items[calibration->stamps_judged];
		if (ht_stamp_match(calibration->images, stamp) != HT_BUILD_REFUTED)
			continue;
		*ret = true;
		return ht_stamp_warn(calibration->images, stamp, warnings);
	}
	return NULL;
}
