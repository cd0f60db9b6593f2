/*
 * Stubs differ in what attaching and detaching do. Most halt the target when a client connects, and
 * several leave it halted after `D`. So this client always interrupts, and leaves with `c`.
 */
#include "heaptally/memory/stub.h"

#include <inttypes.h>
#include <unistd.h>

#include "heaptally/base/index.h"
#include "memory/loading.h"
#include "memory/packets.h"

enum {
	PAGE_BYTES = 1024,
	SMALLEST_READ_BYTES = 4,
	/** For a stub that does not state its packet size. */
	SAFE_READ_BYTES = 128,
	MOST_UNREADABLE_PAGES = 4096,
	MOST_THREADS = 64,
	MOST_REGISTER_BYTES = 512,
	/** Without a target description, Arm's `g` has eight old floating-point registers. */
	ARM_OLD_LIST_BYTES = 168,
	ARM_CORE_BYTES = 64,
};

static const double greeting_seconds = 0.1;
static const double halt_seconds = 2;
static const double glance_seconds = 0.001;

/** A page that was asked for, and the part of it that could be read. */
struct page {
	uint64_t address;
	struct ht_memory_range held;
};

struct ht_stub {
	struct ht_remote remote;
	struct ht_machine machine;
	bool big_endian;
	size_t most_read_bytes;
	/** Whether the target is to be resumed. */
	bool holding;
	bool found_halted;

	struct ht_core *core;
	HT_VECTOR(struct page) pages;
	struct ht_index index;
	size_t unreadable_pages;
	/** The first failure of a fetch, after which nothing more is asked for. */
	struct ht_error *failure;
};

bool ht_is_stub(const char *operand)
{
	return ht_span_starts_with(ht_span_of(operand), "gdb:") && access(operand, F_OK) != 0;
}

struct ht_error *ht_stub_create(const char *name, const struct ht_machine *machine, bool big_endian,
				struct ht_stub **ret)
{
	*ret = calloc(1, sizeof(**ret));
	if (!*ret)
		return &ht_out_of_memory;
	(*ret)->remote.link = (struct ht_link){ HT_LINK_TCP, name };
	(*ret)->machine = *machine;
	(*ret)->big_endian = big_endian;
	return NULL;
}

void ht_stub_destroy(struct ht_stub *stub)
{
	if (!stub)
		return;
	ht_error_destroy(ht_stub_resume(stub));
	ht_remote_deinit(&stub->remote);
	ht_core_destroy(stub->core);
	ht_vector_deinit(&stub->pages);
	ht_index_deinit(&stub->index);
	free(stub);
}

bool ht_stub_found_halted(const struct ht_stub *stub)
{
	return stub->found_halted;
}

/** One request. The answer may be shorter than asked; an error such as "E14" gives 0 bytes. */
static struct ht_error *read_once(struct ht_stub *stub, uint64_t address, size_t size,
				  uint8_t *room, size_t *ret)
{
	HT_TRY(ht_remote_ask(&stub->remote, "m%" PRIx64 ",%zx", address, size));
	struct ht_span hex = ht_buffer_span(&stub->remote.answer);
	*ret = hex.length % 2 == 0 && hex.length <= 2 * size ? ht_hex_decode(hex, room) : 0;
	return NULL;
}

/** Reads for as long as the memory lasts, with smaller requests where one is refused. */
static struct ht_error *read_on(struct ht_stub *stub, uint64_t address, size_t size, uint8_t *room,
				size_t *ret)
{
	*ret = 0;
	for (size_t step = stub->most_read_bytes; *ret < size && step >= SMALLEST_READ_BYTES;) {
		size_t done = 0;
		HT_TRY(read_once(stub, address + *ret, HT_MIN(step, size - *ret), room + *ret,
				 &done));
		*ret += done;
		if (done == 0)
			step /= *ret == 0 && step > SMALLEST_READ_BYTES ?
					step / SMALLEST_READ_BYTES :
					2;
		else if (*ret == SMALLEST_READ_BYTES)
			step = stub->most_read_bytes;
	}
	return NULL;
}

/** Of a page whose first word is unreadable: where RAM starts in it, or else its size. */
static struct ht_error *find_start(struct ht_stub *stub, uint64_t page, size_t *ret)
{
	uint8_t word[SMALLEST_READ_BYTES];
	size_t bad = 0;

	*ret = PAGE_BYTES;
	for (size_t probe = PAGE_BYTES - sizeof(word); probe > bad;
	     probe = (bad + *ret) / 2 / sizeof(word) * sizeof(word)) {
		size_t done = 0;
		HT_TRY(read_once(stub, page + probe, sizeof(word), word, &done));
		*(done ? ret : &bad) = probe;
	}
	return NULL;
}

/** Reading a device's register can change it, and a damaged heap can point anywhere. */
static bool is_device(const struct ht_stub *stub, uint64_t address)
{
	return stub->machine.arm_profile == 'M' &&
	       ((address >= 0x40000000 && address < 0x60000000) || address >= 0xe0000000);
}

static struct ht_error *read_page(struct ht_stub *stub, uint64_t address)
{
	uint8_t *room = ht_arena_alloc(&stub->core->arena, PAGE_BYTES, 1);
	size_t start = 0;
	size_t size = 0;

	if (!room)
		return &ht_out_of_memory;
	if (stub->pages.count >= HT_MOST_COPIED_BYTES / PAGE_BYTES)
		return ht_error_input("%s: the heap is over the limit of %d MiB for a stub",
				      stub->core->name, HT_MOST_COPIED_MIB);
	HT_TRY(read_on(stub, address, PAGE_BYTES, room, &size));
	if (size == 0) {
		HT_TRY(find_start(stub, address, &start));
		HT_TRY(read_on(stub, address + start, PAGE_BYTES - start, room, &size));
	}
	if (size == 0 && ++stub->unreadable_pages > MOST_UNREADABLE_PAGES)
		return ht_error_input("%s refuses read after read; is the ELF that of this target?",
				      stub->core->name);
	HT_TRY(ht_vector_push(&stub->pages,
			      (struct page){ address, { address + start, size, room } }));
	return ht_index_add(&stub->index, ht_index_hash(0, address), stub->pages.count - 1);
}

static const struct page *find_page(struct ht_stub *stub, uint64_t address)
{
	ht_index_for_each(i, &stub->index, ht_index_hash(0, address)) {
		if (stub->pages.items[i].address == address)
			return &stub->pages.items[i];
	}
	if (stub->failure || (stub->failure = read_page(stub, address)))
		return NULL;
	return &stub->pages.items[stub->pages.count - 1];
}

static struct ht_memory_range fetch(void *context, uint64_t address)
{
	struct ht_stub *stub = context;
	struct ht_memory_range gap = { address, PAGE_BYTES - address % PAGE_BYTES };

	if (stub->failure || (stub->machine.bits == 32 && address > UINT32_MAX))
		return (struct ht_memory_range){ address, address ? -address : UINT64_MAX };
	const struct page *page =
		is_device(stub, address) ? NULL : find_page(stub, address - address % PAGE_BYTES);
	if (!page)
		return gap;

	struct ht_memory_range range = ht_memory_at(&(struct ht_memory){ &page->held, 1 }, address);
	range.size_bytes = HT_MIN(range.size_bytes, gap.size_bytes);
	return range;
}

static struct ht_error *read_thread(struct ht_stub *stub)
{
	struct ht_core *core = stub->core;
	struct ht_core_thread thread = { .pid = (int32_t)core->threads.count + 1 };
	uint8_t bytes[MOST_REGISTER_BYTES];

	HT_TRY(ht_remote_ask(&stub->remote, "g"));
	struct ht_span hex = ht_buffer_span(&stub->remote.answer);
	hex.length = HT_MIN(hex.length, 2 * sizeof(bytes));
	// A register that the stub does not know is "xxxxxxxx".
	for (size_t i = 0; i < hex.length; i++)
		stub->remote.answer.items[i] = (char)(hex.text[i] == 'x' ? '0' : hex.text[i]);

	struct ht_cursor words = { bytes, ht_hex_decode(hex, bytes), stub->big_endian };
	if (core->elf_machine == EM_ARM && words.left == ARM_OLD_LIST_BYTES)
		memmove(bytes + ARM_CORE_BYTES, bytes + words.left - sizeof(uint32_t),
			sizeof(uint32_t));
	if (!ht_registers_read(core, HT_ORDER_OF_STUB, words, &thread))
		return NULL;
	ht_vector_for_each(other, &core->threads) {
		if (memcmp(other->registers, thread.registers, sizeof(thread.registers)) == 0)
			return NULL;
	}
	return ht_vector_push(&core->threads, thread);
}

/** QEMU lists its CPUs as threads, and a stub that knows the RTOS lists its tasks: "m1,2". */
static struct ht_error *read_other_threads(struct ht_stub *stub)
{
	struct ht_remote *remote = &stub->remote;
	uint64_t ids[MOST_THREADS];
	size_t count = 0;

	for (size_t asked = 0; asked < MOST_THREADS; asked++) {
		HT_TRY(ht_remote_ask(remote, "q%cThreadInfo", asked ? 's' : 'f'));
		struct ht_span list = ht_buffer_span(&remote->answer);
		if (!ht_span_take_prefix(&list, "m"))
			break;
		while (count < MOST_THREADS && ht_span_take_hex(&list, &ids[count])) {
			ht_span_take_prefix(&list, ",");
			count++;
		}
	}
	for (size_t i = 0; count > 1 && i < count; i++) {
		HT_TRY(ht_remote_ask(remote, "Hg%" PRIx64, ids[i]));
		if (ht_span_equals(ht_buffer_span(&remote->answer), "OK"))
			HT_TRY(read_thread(stub));
	}
	return NULL;
}

static struct ht_error *read_packet_size(struct ht_stub *stub)
{
	uint64_t size = 0;

	HT_TRY(ht_remote_ask(&stub->remote, "qSupported"));
	struct ht_span rest =
		ht_span_after_mark(ht_buffer_span(&stub->remote.answer), "PacketSize=");
	if (!rest.text || !ht_span_take_hex(&rest, &size))
		size = 2 * (uint64_t)SAFE_READ_BYTES;
	for (stub->most_read_bytes = PAGE_BYTES;
	     stub->most_read_bytes > HT_MAX(size / 2, (uint64_t)SMALLEST_READ_BYTES);)
		stub->most_read_bytes /= 2;
	return NULL;
}

/**
 * QEMU up to 7 tells by a stop reply when it halts a running guest for a new client. Later ones do
 * not, but their status has a reason, as in "paused (prelaunch)", if something else halted it.
 */
static struct ht_error *ask_qemu_if_was_halted(struct ht_remote *remote, bool *ret)
{
	uint64_t major = 0;

	HT_TRY(ht_remote_ask(remote, "qRcmd,696e666f2076657273696f6e")); // info version
	struct ht_span version = ht_buffer_span(&remote->printed);
	*ret = ht_span_take_decimal(&version, &major) && major <= 7;
	HT_TRY(ht_remote_ask(remote, "qRcmd,696e666f20737461747573")); // info status
	*ret |= ht_span_find(ht_buffer_span(&remote->printed), "(") != NULL;
	return NULL;
}

/** A probe's server does not tell whether the target ran before, unless a breakpoint stopped it. */
static struct ht_error *attach(struct ht_stub *stub)
{
	struct ht_remote *remote = &stub->remote;
	bool was_halted = false;

	HT_TRY(ht_link_connect(&remote->link, remote->signals.descriptor));
	stub->holding = true;
	remote->received_start = remote->received_end = 0;
	remote->at_breakpoint = false;
	// OpenOCD waits for a first byte, and J-Link with -nohalt for the interrupt.
	HT_TRY(ht_remote_await_stop(remote, "+\3", greeting_seconds));
	HT_TRY(read_packet_size(stub));
	if (!remote->saw_stop) {
		HT_TRY(ht_remote_ask(remote, "qqemu.sstepbits"));
		if (ht_span_starts_with(ht_buffer_span(&remote->answer), "ENABLE="))
			HT_TRY(ask_qemu_if_was_halted(remote, &was_halted));
	}
	stub->holding = !was_halted;
	HT_TRY(ht_remote_ask_why(remote));
	stub->holding &= !remote->at_breakpoint;
	return NULL;
}

static struct ht_error *interrupt(struct ht_stub *stub)
{
	struct ht_remote *remote = &stub->remote;

	// It may have stopped by itself since, and something else may have resumed it after that.
	HT_TRY(ht_remote_await_stop(remote, "", glance_seconds));
	bool has_stopped = remote->saw_stop || stub->found_halted;
	stub->holding = !has_stopped;
	HT_TRY(ht_remote_await_stop(remote, "\3", has_stopped ? greeting_seconds : halt_seconds));
	if (!remote->saw_stop && !has_stopped)
		return ht_error_input("%s does not halt the target", remote->link.name);
	// OpenOCD answers an interrupt also when the target was halted.
	stub->holding = remote->saw_stop && !remote->at_breakpoint;
	return NULL;
}

struct ht_error *ht_stub_halt(struct ht_stub *stub, const struct ht_core **ret)
{
	ht_core_destroy(ht_take(stub->core));
	ht_index_clear(&stub->index);
	stub->pages.count = stub->unreadable_pages = 0;
	HT_TRY(ht_core_create(HT_CORE_LIVE, stub->remote.link.name, &stub->core));
	stub->core->elf_machine = stub->machine.number;
	stub->core->word_bytes = (uint8_t)(stub->machine.bits / 8);
	stub->core->memory = (struct ht_memory){ .big_endian = stub->big_endian,
						 .fetch = fetch,
						 .context = stub };

	HT_TRY(ht_signals_catch(&stub->remote.signals, 0, HT_STOP_SIGNALS | HT_SIGNAL(SIGQUIT)));
	HT_TRY(stub->remote.link.connected ? interrupt(stub) : attach(stub));
	stub->found_halted = !stub->holding;
	HT_TRY(read_thread(stub));
	HT_TRY(read_other_threads(stub));
	*ret = stub->core;
	return NULL;
}

static struct ht_error *keep_pages(struct ht_stub *stub)
{
	if (!stub->core || !stub->core->memory.fetch)
		return NULL;
	ht_vector_for_each(page, &stub->pages) {
		if (page->held.size_bytes > 0)
			HT_TRY(ht_vector_push(&stub->core->segments, page->held));
	}
	ht_core_use_segments(stub->core);
	return NULL;
}

struct ht_error *ht_stub_resume(struct ht_stub *stub)
{
	ht_owned(ht_error) *failure = ht_take(stub->failure);
	ht_owned(ht_error) *stuck = stub->holding ? ht_remote_continue(&stub->remote) : NULL;

	stub->holding = false;
	// After a request that got no answer, a late one would be taken for the next one's.
	if (failure || stuck)
		ht_link_deinit(&stub->remote.link);
	ht_signals_deinit(&stub->remote.signals);
	if (stuck)
		return ht_error_input("%s; the target may still be halted",
				      (failure ? failure : stuck)->message);
	return failure ? ht_take(failure) : keep_pages(stub);
}
