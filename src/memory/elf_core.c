/* Reads an ELF core: an emulator's, a debugger's, or one that an RTOS wrote of itself. */
#include <gelf.h>

#include "heaptally/base/number.h"
#include "heaptally/base/sorted.h"
#include "memory/loading.h"

enum { NOTE_ALIGNMENT = 4 };

struct headers {
	GElf_Ehdr file;
	HT_VECTOR(GElf_Phdr) segments;
};

/** The addresses that a loadable segment is trusted for. */
struct piece {
	uint64_t start;
	uint64_t end;
	const GElf_Phdr *segment;
};

struct pieces {
	HT_VECTOR_OF(struct piece);
};

static void headers_deinit(struct headers *headers)
{
	ht_vector_deinit(&headers->segments);
}

bool ht_is_core(struct ht_span start)
{
	struct ht_cursor cursor = ht_cursor_over(start);
	const uint8_t *identity = ht_cursor_take(&cursor, EI_NIDENT);

	if (!identity || memcmp(identity, ELFMAG, SELFMAG) != 0)
		return false;
	cursor.big_endian = identity[EI_DATA] == ELFDATA2MSB;
	return ht_cursor_number(&cursor, sizeof(Elf32_Half)) == ET_CORE;
}

static struct ht_error *copy_headers(const char *name, Elf *elf, struct headers *ret)
{
	if (!elf || !gelf_getehdr(elf, &ret->file))
		return ht_error_input("%s is a core whose header is cut short or damaged", name);
	if (ret->file.e_phnum > HT_MOST_SEGMENTS)
		return ht_error_input("%s is over the limit of %d segments", name,
				      HT_MOST_SEGMENTS);
	for (int i = 0; i < ret->file.e_phnum; i++) {
		GElf_Phdr segment;
		if (!gelf_getphdr(elf, i, &segment))
			return ht_error_input("%s is a core whose list of segments is cut short or "
					      "damaged",
					      name);
		// Without paging, some versions of QEMU give only the physical address.
		segment.p_vaddr = segment.p_vaddr ?: segment.p_paddr;
		if (segment.p_filesz == 0)
			continue;
		if (segment.p_filesz > UINT64_MAX - HT_MAX(segment.p_vaddr, segment.p_offset))
			return ht_error_input("%s is damaged: segment %d has an impossible size",
					      name, i);
		HT_TRY(ht_vector_push(&ret->segments, segment));
	}
	return NULL;
}

static struct ht_error *read_headers(const char *name, struct ht_span start, struct headers *ret)
{
	if (!ht_is_core(start))
		return ht_error_input("%s does not start as an ELF core does", name);
	elf_version(EV_CURRENT);

	Elf *elf = elf_memory((char *)start.text, start.length);
	struct ht_error *error = copy_headers(name, elf, ret);
	elf_end(elf);
	return error;
}

static uint64_t file_size(const struct headers *headers)
{
	uint64_t size = 0;

	ht_vector_for_each(segment, &headers->segments)
		size = HT_MAX(size, segment->p_offset + segment->p_filesz);
	return size;
}

struct ht_error *ht_core_measure(const struct ht_core *core, struct ht_span start, uint64_t *ret)
{
	ht_scoped(headers) headers = { 0 };

	HT_TRY(read_headers(core->name, start, &headers));
	*ret = file_size(&headers);
	return NULL;
}

/** The first extent that ends after @p offset, or the count. */
static size_t find_extent(const struct ht_extents *held, uint64_t offset)
{
	return ht_first_where(i, held->count, held->items[i].end > offset);
}

static struct ht_error *add_thread(struct ht_core *core, const struct ht_core_note *note)
{
	struct ht_status_layout layout = ht_status_layout(core->word_bytes);
	struct ht_cursor status = ht_cursor_over(note->data);
	struct ht_core_thread thread = { 0 };

	status.big_endian = core->memory.big_endian;
	ht_cursor_take(&status, layout.signal);
	thread.signal = (int)ht_cursor_number(&status, sizeof(uint16_t));
	ht_cursor_take(&status, layout.pid - layout.signal - sizeof(uint16_t));
	thread.pid = (int32_t)ht_cursor_u32(&status);
	ht_cursor_take(&status, layout.registers - layout.pid - sizeof(uint32_t));
	// An RTOS names each note after its task.
	if (strcmp(note->name, "CORE") != 0)
		thread.task_name = note->name;
	if (!ht_registers_read(core, HT_ORDER_OF_NOTE, status, &thread))
		return NULL;
	return ht_vector_push(&core->threads, thread);
}

/** Reads notes up to the first that is not whole. */
static struct ht_error *read_notes(struct ht_core *core, struct ht_span bytes)
{
	struct ht_cursor cursor = ht_cursor_over(bytes);

	cursor.big_endian = core->memory.big_endian;
	while (cursor.left > 0 && core->notes.count < HT_MOST_SEGMENTS) {
		uint32_t name_bytes = ht_cursor_u32(&cursor);
		uint32_t data_bytes = ht_cursor_u32(&cursor);
		struct ht_core_note note = { .type = ht_cursor_u32(&cursor) };
		struct ht_span name = ht_cursor_text(&cursor, name_bytes);

		ht_cursor_take(&cursor, -name_bytes % NOTE_ALIGNMENT);
		note.data = ht_cursor_array(&cursor, data_bytes, 1);
		if (cursor.failed)
			break;
		note.name = ht_arena_printf(&core->arena, "%.*s", (int)HT_MIN(name.length, 64),
					    name.text);
		if (!note.name)
			return &ht_out_of_memory;
		HT_TRY(ht_vector_push(&core->notes, note));
		if (note.type == NT_PRSTATUS)
			HT_TRY(add_thread(core, &note));
		ht_cursor_take(&cursor, -data_bytes % NOTE_ALIGNMENT);
	}
	return NULL;
}

static int compare_segments(const void *left, const void *right)
{
	const GElf_Phdr *a = left;
	const GElf_Phdr *b = right;

	return HT_COMPARE(a->p_vaddr, b->p_vaddr) ?: HT_COMPARE(a->p_offset, b->p_offset);
}

/**
 * Adds a segment that starts no lower than any before it. Where two overlap, the larger wins:
 * NuttX pads each stack's segment with zeros, which would hide the next block's header.
 */
static struct ht_error *add_piece(struct pieces *pieces, const GElf_Phdr *segment)
{
	struct piece piece = { segment->p_vaddr, segment->p_vaddr + segment->p_filesz, segment };

	while (pieces->count > 0) {
		struct piece *last = &pieces->items[pieces->count - 1];
		if (last->end <= piece.start)
			break;
		if (last->segment->p_filesz >= segment->p_filesz)
			piece.start = last->end;
		else if (last->start < piece.start)
			last->end = piece.start;
		else
			pieces->count--;
	}
	return piece.start < piece.end ? ht_vector_push(pieces, piece) : NULL;
}

/** Adds those parts of @p piece to the memory that the file holds. */
static struct ht_error *place(struct ht_core *core, struct ht_span file,
			      const struct ht_extents *held, const struct piece *piece)
{
	uint64_t start = piece->segment->p_offset + (piece->start - piece->segment->p_vaddr);
	uint64_t end = start + (piece->end - piece->start);

	core->lost_bytes += end - start;
	for (size_t i = find_extent(held, start); i < held->count && held->items[i].start < end;
	     i++) {
		uint64_t from = HT_MAX(start, held->items[i].start);
		struct ht_memory_range range = { piece->start + (from - start),
						 HT_MIN(end, held->items[i].end) - from,
						 (const uint8_t *)file.text + from };
		if (core->segments.count == 2 * (size_t)HT_MOST_SEGMENTS)
			return ht_error_input("%s has lost too many parts", core->name);
		HT_TRY(ht_vector_push(&core->segments, range));
		core->lost_bytes -= range.size_bytes;
	}
	return NULL;
}

/**
 * If its list of ranges lacks an end, NuttX takes what follows for one more, of gigabytes. The part
 * of that which never came must not hide the true ranges.
 */
static void cut_endless(struct ht_core *core, GElf_Phdr *segment, const struct ht_extents *held)
{
	uint64_t end = held->items[held->count - 1].end;
	uint64_t size = HT_MIN(segment->p_filesz, end - HT_MIN(end, segment->p_offset));

	if (segment->p_type != PT_LOAD || segment->p_filesz <= HT_MOST_COPIED_BYTES)
		return;
	core->lost_bytes += segment->p_filesz - size;
	segment->p_filesz = size;
}

struct ht_error *ht_core_parse(struct ht_core *core, struct ht_span file,
			       const struct ht_extents *held)
{
	ht_scoped(headers) headers = { 0 };
	ht_cleanup_free struct pieces pieces = { 0 };
	bool has_start = held->count > 0 && held->items[0].start == 0;

	HT_TRY(read_headers(core->name,
			    (struct ht_span){ file.text, has_start ? held->items[0].end : 0 },
			    &headers));
	core->elf_machine = headers.file.e_machine;
	core->word_bytes = headers.file.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	core->memory.big_endian = headers.file.e_ident[EI_DATA] == ELFDATA2MSB;

	ht_vector_for_each(segment, &headers.segments)
		cut_endless(core, segment, held);
	ht_vector_sort(&headers.segments, compare_segments);
	ht_vector_for_each(segment, &headers.segments) {
		size_t i = find_extent(held, segment->p_offset);
		if (segment->p_type == PT_LOAD)
			HT_TRY(add_piece(&pieces, segment));
		if (segment->p_type != PT_NOTE || i == held->count ||
		    held->items[i].start > segment->p_offset)
			continue;
		uint64_t size = HT_MIN(segment->p_filesz, held->items[i].end - segment->p_offset);
		HT_TRY(read_notes(core, (struct ht_span){ file.text + segment->p_offset, size }));
	}
	ht_vector_for_each(piece, &pieces)
		HT_TRY(place(core, file, held, piece));
	ht_core_use_segments(core);
	return NULL;
}

struct ht_error *ht_core_read(struct ht_source *source, struct ht_core **ret)
{
	ht_owned(ht_core) *core = NULL;
	struct ht_span file = { 0 };

	HT_TRY(ht_core_create(HT_CORE_ELF, ht_source_name(source), &core));
	HT_TRY(ht_core_load(core, source, &file));

	struct ht_extent all = { 0, file.length };
	HT_TRY(ht_core_parse(core, file, &(struct ht_extents){ &all, 1 }));
	if (core->lost_bytes) {
		core->shortfall = ht_arena_printf(&core->arena,
						  "the file is cut short, and lacks %s of memory",
						  ht_size_text(core->lost_bytes).text);
		if (!core->shortfall)
			return &ht_out_of_memory;
	}
	*ret = ht_take(core);
	return NULL;
}
