/**
 * @file
 * Interned call stacks, and the locations and images that they are made of.
 *
 * A location is one address of a backtrace; naming it gives one frame, or several where code was
 * inlined. A stack is a list of locations, innermost first. Equal stacks have equal ids. Names are
 * looked up on demand: ht_stacks_want() what is to be shown or grouped by, then ht_stacks_name().
 *
 * Ownership: the table owns every string and frame that it points to. Adding to it moves the
 * locations and images, but no string, frame or list of ids. Threading: one thread at a time.
 */
#ifndef HT_MODEL_STACKS_H
#define HT_MODEL_STACKS_H

#include "heaptally/base/index.h"
#include "heaptally/base/intern.h"
#include "heaptally/base/span.h"

enum {
	/** The stack without locations: no backtrace was recorded. */
	HT_STACK_EMPTY = 0,
	/** No particular image: firmware, where the address tells the ELF, or an unmapped sample.
	 */
	HT_IMAGE_NONE = 0,
	HT_BUILD_ID_MAX_BYTES = 32,
};

struct ht_frame {
	/** Demangled; NULL if unknown. */
	const char *function;
	/** NULL if unknown. */
	const char *file;
	/** 0 if unknown. */
	uint32_t line;
	/** Whether this function was inlined into the next frame's. */
	bool inlined;
};

enum ht_address_kind {
	/** As a firmware's unwinder printed it: the way to the call is still to be worked out. */
	HT_ADDRESS_PRINTED,
	HT_ADDRESS_RETURN,
	/** The instruction itself, as the pc of a sample. */
	HT_ADDRESS_EXACT,
	/** There is only a name. */
	HT_ADDRESS_NONE,
};

struct ht_location {
	/** As the input gave it; in an image of a perf.data file, the offset into that file. */
	uint64_t address;
	/** Innermost first; until it is named, one frame in which all is unknown. */
	const struct ht_frame *frames;
	uint32_t frame_count;
	uint32_t image;
	enum ht_address_kind kind;
	/** Whether its names were given or asked for. */
	bool wanted;
	/** Whether they were given, and so are never looked up. */
	bool names_given;
};

/** A program, library or kernel that perf saw mapped. */
struct ht_image {
	/** As recorded; NULL for HT_IMAGE_NONE. */
	const char *path;
	bool kernel;
	uint8_t build_id_bytes;
	uint8_t build_id[HT_BUILD_ID_MAX_BYTES];
};

/** What a log prints of the build that its addresses belong to. Each is NULL if it does not. */
struct ht_build_stamp {
	/** A line that holds the build's time, as __DATE__ and __TIME__ spell it, or its commit. */
	const char *version;
	/** The first hex digits of the ELF's SHA-256. */
	const char *elf_digest;
};

struct ht_stacks;

/** Looks up the given locations, and calls ht_stacks_set_frames() for those it can name. */
typedef struct ht_error *ht_namer_fn(void *context, struct ht_stacks *stacks,
				     const uint32_t *locations, size_t count);

struct ht_stacks {
	HT_VECTOR(struct ht_location) locations;
	HT_VECTOR(struct ht_image) images;
	/** Set by the command line layer. Without one, addresses stay bare. */
	ht_namer_fn *namer;
	void *namer_context;
	/** Set with the names: whether backtraces also hold calls that had returned. */
	bool has_stale_frames;
	/** Each distinct one, in the order read. */
	HT_VECTOR(struct ht_build_stamp) stamps;

	/** For function, file and other names that must last as long as the table. */
	struct ht_intern strings;
	struct ht_arena arena;

	struct ht_index location_index;
	/** The locations that came with their names, and for each key its location. */
	struct ht_intern named_keys;
	HT_VECTOR(uint32_t) named_locations;
	struct ht_intern image_ids;
	struct ht_intern stack_ids;
	HT_VECTOR(uint32_t) unnamed;
};

struct ht_stack {
	const uint32_t *locations;
	size_t depth;
};

struct ht_error *ht_stacks_create(struct ht_stacks **ret);
void ht_stacks_destroy(struct ht_stacks *stacks);
HT_DEFINE_OWNED(ht_stacks)

/** Images are told apart by path; a new one is zeroed apart from that. */
struct ht_error *ht_stacks_add_image(struct ht_stacks *stacks, const char *path, size_t length,
				     uint32_t *ret);
struct ht_error *ht_stacks_add_location(struct ht_stacks *stacks, uint32_t image,
					enum ht_address_kind kind, uint64_t address, uint32_t *ret);
/** A location that comes with its frames, as from perf's text. All of @p like is copied. */
struct ht_error *ht_stacks_add_named(struct ht_stacks *stacks, const struct ht_location *like,
				     uint32_t *ret);
/** Fails past CONFIG_MAX_FRAMES or CONFIG_MAX_STACKS; the caller adds the file to the message. */
struct ht_error *ht_stacks_add(struct ht_stacks *stacks, const uint32_t *locations, size_t depth,
			       uint32_t *ret);
/** A firmware backtrace from its addresses. */
struct ht_error *ht_stacks_add_addresses(struct ht_stacks *stacks, enum ht_address_kind kind,
					 const uint64_t *addresses, size_t depth, uint32_t *ret);

/** Notes a build stamp, of which either part may be empty. @p ret gets the copy. */
struct ht_error *ht_stacks_add_stamp(struct ht_stacks *stacks, struct ht_span version,
				     struct ht_span elf_digest, struct ht_build_stamp *ret);

size_t ht_stacks_count(const struct ht_stacks *stacks);
size_t ht_stacks_max_depth(const struct ht_stacks *stacks);
struct ht_stack ht_stacks_get(const struct ht_stacks *stacks, uint32_t stack);
/** An order by address, which does not depend on the order of reading. */
int ht_stacks_compare(const struct ht_stacks *stacks, uint32_t a, uint32_t b);

struct ht_error *ht_stacks_want(struct ht_stacks *stacks, uint32_t stack);
struct ht_error *ht_stacks_want_location(struct ht_stacks *stacks, uint32_t location);
/** Names, in one batch, all that was wanted since the last call. */
struct ht_error *ht_stacks_name(struct ht_stacks *stacks);
/** @p frames and their strings are borrowed: they must last as long as the table is read. */
void ht_stacks_set_frames(struct ht_stacks *stacks, uint32_t location,
			  const struct ht_frame *frames, uint32_t count);

/** Steps through a stack's frames, inlined ones included, innermost first. */
struct ht_frame_walk {
	const struct ht_location *location;
	const struct ht_frame *frame;
	/** Of @c frame among all the stack's frames. */
	size_t index;

	const struct ht_stacks *stacks;
	struct ht_stack rest;
};

struct ht_frame_walk ht_frame_walk_start(const struct ht_stacks *stacks, uint32_t stack);
bool ht_frame_walk_next(struct ht_frame_walk *walk);
#define ht_frames_for_each(walk, stacks, stack)                               \
	for (struct ht_frame_walk(walk) = ht_frame_walk_start(stacks, stack); \
	     ht_frame_walk_next(&(walk));)

/** The function that holds the location's code: its last frame. */
const struct ht_frame *ht_location_container(const struct ht_location *location);

#endif
