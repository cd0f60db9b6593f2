#include "console/dialects.h"

#include "heaptally/console/words.h"

enum sign_kind { SIGN_CRASH, SIGN_BOOT, SIGN_SHELL };

/** What firmware prints as it starts or dies. */
static const struct {
	const char *text;
	enum sign_kind kind;
} signs[] = {
	{ "NuttShell (NSH)", SIGN_SHELL },
	{ "Assertion failed", SIGN_CRASH },
	{ "PANIC!!!", SIGN_CRASH },
	{ "Hard Fault escalation", SIGN_CRASH },
	{ "_exception: EXCEPTION:", SIGN_CRASH },
	{ "rst:0x", SIGN_BOOT },
	{ "Guru Meditation Error", SIGN_CRASH },
	{ "abort() was called at PC", SIGN_CRASH },
	{ "assert failed: ", SIGN_CRASH },
	{ "++ MbedOS ", SIGN_CRASH },
	{ "= System will be rebooted", SIGN_BOOT },
};

void ht_dialects_init(struct ht_dialects *dialects, struct ht_ledger *ledger)
{
	dialects->ledger = ledger;
	dialects->nuttx.ledger = ledger;
	dialects->espidf.ledger = ledger;
	dialects->mbed.ledger = ledger;
}

void ht_dialects_deinit(struct ht_dialects *dialects)
{
	ht_nuttx_deinit(&dialects->nuttx);
	ht_espidf_deinit(&dialects->espidf);
	ht_mbed_deinit(&dialects->mbed);
}

static struct ht_error *see_start(struct ht_dialects *dialects, bool sure)
{
	struct ht_nuttx *nuttx = &dialects->nuttx;

	if (!sure && nuttx->shell.starts_shell) {
		nuttx->shell.starts_shell = false;
		return NULL;
	}
	sure |= nuttx->table.open;
	nuttx->cut = true;
	HT_TRY(ht_table_end(dialects->ledger));
	nuttx->cut = false;
	HT_TRY(ht_mbed_finish(&dialects->mbed));
	HT_TRY(ht_nuttx_end_status(nuttx));
	return ht_boot_see_banner(dialects->ledger, sure);
}

static struct ht_error *read_sign(struct ht_dialects *dialects, struct ht_span line, bool *taken)
{
	for (size_t i = 0; i < HT_COUNT_OF(signs); i++) {
		struct ht_span rest;
		const char *at = ht_words_find(line, signs[i].text, &rest);
		if (!at)
			continue;
		*taken = true;
		if (signs[i].kind != SIGN_CRASH)
			return see_start(dialects, signs[i].kind == SIGN_BOOT);
		return ht_boot_see_crash(dialects->ledger,
					 ht_span_after(line, (size_t)(at - line.text)));
	}
	return NULL;
}

struct ht_error *ht_dialects_read(struct ht_dialects *dialects, struct ht_span line,
				  bool unterminated)
{
	struct ht_nuttx *nuttx = &dialects->nuttx;
	bool taken = false;
	bool shell = false;

	dialects->ledger->line = line;
	nuttx->cut = unterminated;
	HT_TRY(ht_nuttx_read_table(nuttx, line, &taken));
	if (taken || line.length == 0)
		return NULL;
	HT_TRY(ht_espidf_read(&dialects->espidf, line, &taken));
	if (!taken)
		HT_TRY(ht_mbed_read(&dialects->mbed, line, unterminated, &taken));
	if (taken)
		return NULL;
	HT_TRY(ht_boot_see_time(dialects->ledger, false));
	// What another task prints may follow a prompt, so such a line is read on.
	HT_TRY(ht_nuttx_read_shell(nuttx, line, &shell));
	HT_TRY(read_sign(dialects, line, &taken));
	return taken || unterminated ? NULL : ht_nuttx_read_status(nuttx, line, &taken);
}

struct ht_error *ht_dialects_finish(struct ht_dialects *dialects)
{
	struct ht_ledger *ledger = dialects->ledger;

	ledger->line = ht_span_of("");
	HT_TRY(ht_nuttx_end_status(&dialects->nuttx));
	HT_TRY(ht_table_end(ledger));
	HT_TRY(ht_mbed_finish(&dialects->mbed));
	HT_TRY(ht_dump_close(ledger));
	return ledger->boot.banner.line ? ht_boot_use(ledger) : NULL;
}
