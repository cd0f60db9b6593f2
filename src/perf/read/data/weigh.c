/* From a sample to its stack, its thread and its weight. */
#include "heaptally/base/cursor.h"
#include "perf/read/data/reader.h"

static const struct ht_cpu *find_cpu(const char *machine, uint64_t mask)
{
	const uint64_t general_registers = 0x1ffffffff;

	for (const struct ht_cpu *const *cpu = ht_cpus; *cpu; cpu++) {
		if ((*cpu)->perf.machine &&
		    (machine ? strcmp(machine, (*cpu)->perf.machine) == 0 :
			       (mask & general_registers) == (*cpu)->perf.usual_mask))
			return *cpu;
	}
	return NULL;
}

/** The sample holds one word for each bit of @p mask. */
static bool read_register(const struct ht_sample *sample, uint64_t mask, unsigned number,
			  uint64_t *ret)
{
	struct ht_cursor fields = ht_cursor_over(sample->registers);
	uint64_t bit = UINT64_C(1) << number;

	ht_cursor_array(&fields, (uint64_t)__builtin_popcountll(mask & (bit - 1)), sizeof(*ret));
	*ret = ht_cursor_u64(&fields);
	return (mask & bit) && !fields.failed;
}

/**
 * The thread's state in user space; false if it is of a CPU, or lacks a register, that unwinding
 * needs. @p machine is as uname prints it; if NULL, the set of registers in @p mask tells.
 * The state's memory has one segment, which is stored in @p stack.
 */
static bool load_registers(const char *machine, uint64_t mask, const struct ht_sample *sample,
			   struct ht_memory_range *stack, struct ht_thread_state *ret)
{
	const struct ht_cpu *cpu = find_cpu(machine, mask);

	if (!cpu || sample->register_abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	*ret = (struct ht_thread_state){ .cpu = cpu, .pc_kind = HT_ADDRESS_EXACT };
	for (unsigned i = 0; i < cpu->register_count; i++) {
		unsigned number = cpu->perf.numbers ? cpu->perf.numbers[i] : i;
		if (read_register(sample, mask, number, &ret->registers[i]))
			ret->known |= UINT32_C(1) << i;
	}
	ret->stack_address = ret->registers[cpu->stack_pointer];
	*stack = (struct ht_memory_range){ ret->stack_address, sample->stack.length,
					   (const uint8_t *)sample->stack.text };
	ret->memory = (struct ht_memory){ stack, 1, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ };
	return read_register(sample, mask, cpu->perf.pc, &ret->pc) &&
	       ret->known >> cpu->stack_pointer & 1;
}

/** A sample that carries its group's counters weighs what the chosen one has risen by. */
static struct ht_error *weigh_counters(struct ht_perf_reader *reader, const struct ht_attr *leader,
				       const struct ht_sample *sample, uint64_t *ret)
{
	*ret = 0;
	for (struct ht_cursor all = ht_cursor_over(sample->counters); all.left;) {
		struct ht_cursor counter =
			ht_cursor_over(ht_cursor_array(&all, 1, sample->counter_bytes));
		uint64_t value = ht_cursor_u64(&counter);
		ht_cursor_array(&counter, sample->counter_id_offset - sizeof(value), 1);
		// An inherited counter counts for each thread by itself.
		const uint64_t key[] = { ht_cursor_u64(&counter),
					 leader->setup.inherit ? (uint32_t)sample->thread.tid : 0 };
		const struct ht_attr *attr = ht_attrs_by_id(&reader->attrs, key[0]);
		uint32_t index = 0;
		if (!attr || !ht_recording_counts(reader->recording, attr->event))
			continue;

		HT_TRY(ht_intern_add(&reader->counter_ids, key, sizeof(key), &index));
		if (index == reader->counter_values.count)
			HT_TRY(ht_vector_push(&reader->counter_values, 0));
		uint64_t *last = &reader->counter_values.items[index];
		*ret = value >= *last ? value - *last : value;
		if (*ret >> HT_MOST_COUNT_BITS == 0)
			*last = value;
	}
	return NULL;
}

static struct ht_error *unwind(struct ht_perf_reader *reader, const struct ht_thread *thread,
			       bool kernel, struct ht_thread_state *state)
{
	const struct ht_perf_data_options *options = reader->options;
	struct ht_call_chain *chain = &reader->chain;

	// The registers of a sample in user space are at the frame that the chain already has.
	for (bool known = !kernel; chain->depth < HT_COUNT_OF(chain->locations); known = false) {
		enum ht_unwind_outcome outcome = HT_UNWIND_ENDED;
		uint32_t location = 0;
		if (!ht_thread_mapping(thread, state->pc))
			break;
		HT_TRY(ht_processes_locate(reader->processes, thread, false, state->pc_kind,
					   state->pc, &location));
		if (!known)
			chain->locations[chain->depth++] = location;
		if (options->unwind)
			HT_TRY(options->unwind(options->unwind_context, location, state, &outcome));
		reader->stacks_cut_short += outcome == HT_UNWIND_CUT_SHORT;
		if (outcome != HT_UNWIND_STEPPED)
			break;
	}
	return NULL;
}

static bool has_user_callers(const struct ht_perf_reader *reader)
{
	const struct ht_stacks *stacks = reader->recording->stacks;
	const struct ht_call_chain *chain = &reader->chain;
	uint32_t outermost = stacks->locations.items[chain->locations[chain->depth - 1]].image;

	return chain->depth > 1 && !stacks->images.items[outermost].kernel;
}

static struct ht_error *add_callers(struct ht_perf_reader *reader,
				    const struct perf_event_attr *setup,
				    const struct ht_sample *sample, const struct ht_thread *thread,
				    bool kernel)
{
	struct ht_memory_range stack;
	struct ht_thread_state state;

	if (setup->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))
		reader->recording->has_chains = true;
	HT_TRY(ht_chain_add(&reader->chain, reader->processes, thread, kernel,
			    (const uint64_t *)(const void *)sample->chain.text,
			    sample->chain.length / sizeof(uint64_t)));
	if ((setup->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
	    (setup->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		reader->unread_callers = "call stacks from '--call-graph lbr'";

	if (!(setup->sample_type & PERF_SAMPLE_STACK_USER) || !sample->register_abi ||
	    has_user_callers(reader))
		return NULL;
	if (load_registers(reader->machine, setup->sample_regs_user, sample, &stack, &state))
		return unwind(reader, thread, kernel, &state);
	reader->unread_callers = "stack copies of a CPU other than x86-64 and AArch64";
	return NULL;
}

static struct ht_error *find_stack(struct ht_perf_reader *reader, const struct ht_attr *attr,
				   const struct ht_sample *sample, const struct ht_thread *thread,
				   unsigned mode, uint32_t *ret)
{
	struct ht_stacks *stacks = reader->recording->stacks;
	struct ht_call_chain *chain = &reader->chain;
	bool kernel = mode == PERF_RECORD_MISC_KERNEL;

	chain->cookie = 0;
	// A guest's or a hypervisor's addresses mean nothing in the host's maps.
	if (!kernel && mode != PERF_RECORD_MISC_USER)
		return ht_stacks_add_addresses(stacks, HT_ADDRESS_EXACT, &sample->ip, 1, ret);
	HT_TRY(ht_chain_start(chain, reader->processes, thread, kernel, sample->ip));
	if (!reader->options->no_callers)
		HT_TRY(add_callers(reader, &attr->setup, sample, thread, kernel));
	struct ht_error *error = ht_stacks_add(stacks, chain->locations, chain->depth, ret);
	return error ? ht_error_wrap(error, "%s", reader->recording->name) : NULL;
}

struct ht_error *ht_perf_reader_weigh(struct ht_perf_reader *reader, const struct ht_record *record)
{
	const struct ht_attr *attr = ht_attrs_of_record(&reader->attrs, record);
	struct ht_sample sample;
	struct ht_thread *thread = NULL;
	uint32_t label = 0;
	uint32_t stack = 0;

	// In a pipe, an event that came while the sample waited may have taken its id.
	if (!attr || !ht_sample_parse(&attr->setup, record->body, &sample))
		return NULL;
	if (sample.counter_id_offset)
		HT_TRY(weigh_counters(reader, attr, &sample, &sample.period));
	if (sample.period >> HT_MOST_COUNT_BITS) {
		ht_record_stream_reject(&reader->stream, record, "an impossible rise of a counter");
		return NULL;
	}
	if (sample.counter_id_offset ? sample.period == 0 :
				       !ht_recording_counts(reader->recording, attr->event))
		return NULL;

	reader->samples++;
	HT_TRY(ht_processes_thread(reader->processes, sample.thread, &thread));
	HT_TRY(ht_processes_label(reader->processes, thread, &label));
	HT_TRY(find_stack(reader, attr, &sample, thread,
			  record->misc & PERF_RECORD_MISC_CPUMODE_MASK, &stack));
	return ht_recording_add_sample(
		reader->recording, (struct ht_perf_sample){ stack, label, sample.period,
							    sample.time_ns, reader->chain.cookie });
}
