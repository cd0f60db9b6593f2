/* A configuration that is given the lines it lacks then lacks none. */
#include "heaptally/analyze/setup/doctor.h"
#include "heaptally/rtos/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct ht_error *mend(struct ht_span input, const struct ht_rtos *rtos)
{
	ht_owned(ht_source) *source = NULL;
	ht_scoped(ht_config) config = { 0 };
	ht_scoped(ht_diagnosis) before = { 0 };
	ht_scoped(ht_diagnosis) after = { 0 };

	HT_TRY(ht_source_open_memory("config", input, &source));
	HT_TRY(ht_source_decode_text(source));
	HT_TRY(ht_config_read(source, &config));
	HT_TRY(ht_config_add_defaults(&config, rtos->setup));
	HT_TRY(ht_diagnose(rtos, &config, &before));
	ht_vector_for_each(line, &before.advice)
		HT_TRY(ht_config_set(&config, ht_span_of((*line)->option),
				     ht_span_of((*line)->value)));
	HT_TRY(ht_diagnose(rtos, &config, &after));
	if (after.advice.count)
		abort();
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (const struct ht_rtos *const *rtos = ht_rtos_table; *rtos; rtos++) {
		if ((*rtos)->setup)
			ht_error_destroy(mend((struct ht_span){ (const char *)data, size }, *rtos));
	}
	return 0;
}
