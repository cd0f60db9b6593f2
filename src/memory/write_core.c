/* Writes memory and registers as an ELF core, which GDB reads too. */
#include "memory/loading.h"

enum { NOTE_NAME_BYTES = 8 };

struct writer {
	const struct ht_core *core;
	struct ht_buffer head;
};

static void writer_deinit(struct writer *writer)
{
	ht_buffer_deinit(&writer->head);
}

static void put(struct writer *writer, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		size_t place = writer->core->memory.big_endian ? size - 1 - i : i;
		uint8_t byte = place < sizeof(value) ? (uint8_t)(value >> 8 * place) : 0;
		ht_buffer_add(&writer->head, &byte, 1);
	}
}

static void put_word(struct writer *writer, uint64_t value)
{
	put(writer, value, writer->core->word_bytes);
}

static bool is_wide(const struct writer *writer)
{
	return writer->core->word_bytes == sizeof(uint64_t);
}

static void put_status(struct writer *notes, const struct ht_core_thread *thread)
{
	size_t word_bytes = notes->core->word_bytes;
	struct ht_status_layout layout = ht_status_layout(notes->core->word_bytes);
	uint64_t words[2 * HT_MOST_REGISTERS];
	size_t count = ht_registers_list(notes->core, thread, words);

	put(notes, sizeof("CORE"), sizeof(uint32_t));
	put(notes, layout.registers + (count + 1) * word_bytes, sizeof(uint32_t));
	put(notes, NT_PRSTATUS, sizeof(uint32_t));
	ht_buffer_add(&notes->head, "CORE\0\0\0", NOTE_NAME_BYTES);
	put(notes, 0, layout.pid);
	put(notes, (uint32_t)thread->pid, sizeof(uint32_t));
	put(notes, 0, layout.registers - layout.pid - sizeof(uint32_t));
	for (size_t i = 0; i < count; i++)
		put_word(notes, words[i]);
	put_word(notes, 0); // no floating-point registers follow
}

/** Gives the size of all the headers. */
static uint64_t put_file_header(struct writer *writer, size_t segment_count)
{
	const uint8_t identity[EI_NIDENT] = {
		ELFMAG0,
		ELFMAG1,
		ELFMAG2,
		ELFMAG3,
		is_wide(writer) ? ELFCLASS64 : ELFCLASS32,
		writer->core->memory.big_endian ? ELFDATA2MSB : ELFDATA2LSB,
		EV_CURRENT,
	};
	size_t header_bytes = is_wide(writer) ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	size_t entry_bytes = is_wide(writer) ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);

	ht_buffer_add(&writer->head, identity, sizeof(identity));
	put(writer, ET_CORE, sizeof(uint16_t));
	put(writer, writer->core->elf_machine, sizeof(uint16_t));
	put(writer, EV_CURRENT, sizeof(uint32_t));
	put_word(writer, 0); // entry point
	put_word(writer, header_bytes);
	put_word(writer, 0); // section headers
	put(writer, 0, sizeof(uint32_t)); // flags
	put(writer, header_bytes, sizeof(uint16_t));
	put(writer, entry_bytes, sizeof(uint16_t));
	put(writer, segment_count, sizeof(uint16_t));
	put(writer, 0, 3 * sizeof(uint16_t));
	return header_bytes + segment_count * entry_bytes;
}

static void put_segment(struct writer *writer, uint32_t type, uint64_t *offset,
			struct ht_memory_range range)
{
	put(writer, type, sizeof(uint32_t));
	if (is_wide(writer))
		put(writer, PF_R | PF_W, sizeof(uint32_t));
	put_word(writer, *offset);
	put_word(writer, range.address);
	put_word(writer, range.address);
	put_word(writer, range.size_bytes);
	put_word(writer, range.size_bytes);
	if (!is_wide(writer))
		put(writer, PF_R | PF_W, sizeof(uint32_t));
	put_word(writer, 1); // alignment
	*offset += range.size_bytes;
}

struct ht_error *ht_core_write(const struct ht_core *core, FILE *out)
{
	ht_scoped(writer) writer = { core };
	ht_scoped(writer) notes = { core };
	ht_scoped_vector(struct ht_memory_range) joined = { 0 };

	ht_vector_for_each(segment, &core->segments) {
		struct ht_memory_range *last =
			joined.count ? &joined.items[joined.count - 1] : NULL;
		if (last && last->address + last->size_bytes == segment->address)
			last->size_bytes += segment->size_bytes;
		else
			HT_TRY(ht_vector_push(&joined, *segment));
	}
	if (joined.count >= HT_MOST_SEGMENTS)
		return ht_error_input("%s is in too many pieces for an ELF core", core->name);
	ht_vector_for_each(thread, &core->threads)
		put_status(&notes, thread);

	uint64_t offset = put_file_header(&writer, joined.count + 1);
	put_segment(&writer, PT_NOTE, &offset, (struct ht_memory_range){ 0, notes.head.count });
	ht_vector_for_each(range, &joined)
		put_segment(&writer, PT_LOAD, &offset, *range);
	HT_TRY(ht_buffer_check(&notes.head));
	ht_buffer_add(&writer.head, ht_buffer_text(&notes.head), notes.head.count);
	HT_TRY(ht_buffer_check(&writer.head));

	fwrite(writer.head.items, writer.head.count, 1, out);
	ht_vector_for_each(segment, &core->segments)
		fwrite(segment->bytes, segment->size_bytes, 1, out);
	return NULL;
}
