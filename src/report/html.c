/*
 * One page that needs no other file: page/page.html with its {{slots}} filled. Its policy allows
 * the one script and the one style sheet, by their digests, and nothing else.
 */
#include "report/html.h"

#include <assert.h>
#include <sha2.h>
#include <string.h>

#include "config.h"
#include "heaptally/base/encode.h"
#include "heaptally/base/resource.h"
#include "heaptally/model/slices.h"
#include "heaptally/report/cells.h"

#define PAGE_FOLDER "src/report/page/"
#define MAIN_SCRIPT PAGE_FOLDER "main.js"

struct assets {
	struct ht_buffer script;
	struct ht_buffer style;
};

static void assets_deinit(struct assets *assets)
{
	ht_buffer_deinit(&assets->script);
	ht_buffer_deinit(&assets->style);
}

/** Modules that become one need no imports. A browser digests the text without its CRs. */
static void add_source(struct ht_buffer *buffer, const char *text)
{
	while (*text) {
		size_t length = strcspn(text, "\r\n");
		if (strncmp(text, "import ", strlen("import ")) == 0) {
			text += strcspn(text, ";");
		} else {
			ht_buffer_add(buffer, text, length);
			ht_buffer_add_text(buffer, "\n");
		}
		text += strcspn(text, "\n");
		text += *text != '\0';
	}
}

static struct ht_error *gather(struct assets *assets)
{
	for (const struct ht_resource *file = ht_resources; file->path; file++) {
		struct ht_span path = ht_span_of(file->path);
		if (!ht_span_starts_with(path, PAGE_FOLDER) || ht_span_equals(path, MAIN_SCRIPT))
			continue;
		if (ht_span_ends_with(path, ".js"))
			add_source(&assets->script, file->text);
		else if (ht_span_ends_with(path, ".css"))
			add_source(&assets->style, file->text);
	}
	add_source(&assets->script, ht_resource_find(MAIN_SCRIPT)->text);
	HT_TRY(ht_buffer_check(&assets->script));
	return ht_buffer_check(&assets->style);
}

static void add_digest(struct ht_buffer *policy, const char *rule, const struct ht_buffer *text)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];
	SHA2_CTX state;

	SHA256Init(&state);
	SHA256Update(&state, (const uint8_t *)text->items, text->count);
	SHA256Final(digest, &state);
	ht_buffer_printf(policy, "%s 'sha256-", rule);
	ht_base64_add(policy, (struct ht_span){ (const char *)digest, sizeof(digest) });
	ht_buffer_add_text(policy, "'; ");
}

static struct ht_error *write_policy(FILE *out, const struct assets *assets)
{
	ht_scoped(ht_buffer) own = { 0 };

	add_digest(&own, "script-src", &assets->script);
	add_digest(&own, "style-src", &assets->style);
	fprintf(out,
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"%simg-src data:; base-uri 'none'; "
		"form-action 'none'; require-trusted-types-for 'script'\" />",
		ht_buffer_text(&own));
	return ht_buffer_check(&own);
}

/** Writes the lines of scripts/warning-meanings that explain the report's warnings. */
static struct ht_error *write_meanings(FILE *out, const struct ht_warnings *warnings)
{
	ht_cleanup_free char *text = strdup(ht_resource_find("warning-meanings")->text);
	size_t written = 0;

	if (!text)
		return &ht_out_of_memory;
	fputs("\"meanings\":[", out);
	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n");
		const char *code = strsep(&line, "\t");
		if (!ht_warnings_find(warnings, code))
			continue;
		fprintf(out, "%s[\"%s\",\"%s\",", ht_json_comma(written++), code,
			strsep(&line, "\t"));
		ht_json_string(out, line);
		fputc(']', out);
	}
	fputs("],\n", out);
	return NULL;
}

static void write_member(FILE *out, const char *name, const struct ht_result *result,
			 const char *key)
{
	const struct ht_cell *cell = ht_result_find(result, 0, key);

	if (!cell)
		return;
	fprintf(out, "\"%s\":", name);
	ht_json_cell(out, &result->columns[cell - ht_result_row(result, 0)], cell, 0);
	fputs(",\n", out);
}

static bool is_part(const struct ht_column *column)
{
	return column->type == HT_TYPE_RECORD && column->flags & HT_COLUMN_SECTIONS;
}

/** Writes "result", or "parts" if the result is made of other commands' results. */
static struct ht_error *write_result(struct ht_page_data *page, const struct ht_result *result)
{
	const struct ht_cell *cells = ht_result_row(result, 0);
	size_t written = 0;

	if (!is_part(&result->columns[0])) {
		write_member(page->out, "verdict", result, "verdict");
		write_member(page->out, "arms", result, "arms");
		fputs("\"result\":", page->out);
		return ht_page_write_table(page, result);
	}
	if (cells[0].known)
		write_member(page->out, "verdict", cells[0].child, "verdict");
	fputs("\"parts\":{", page->out);
	for (size_t i = 0; i < result->column_count; i++) {
		if (!cells[i].known)
			continue;
		fprintf(page->out, "%s\"%s\":", ht_json_comma(written++), result->columns[i].key);
		HT_TRY(ht_page_write_table(page, cells[i].child));
	}
	fputc('}', page->out);
	return NULL;
}

static struct ht_error *write_pictures(struct ht_page_data *page, const struct ht_report *report)
{
	if (report->usage) {
		fputs(",\n\"usage\":", page->out);
		ht_json_object(page->out, report->usage, 0, 0, 0);
	}
	HT_TRY(ht_page_write_profiles(page, report->profile, report->old_profile));
	if (report->alignment) {
		fputs(",\n\"weightSeconds\":[", page->out);
		ht_json_real(page->out, report->alignment->weight_seconds);
		fputc(',', page->out);
		ht_json_real(page->out, report->alignment->old_weight_seconds);
		fputc(']', page->out);
	}
	if (report->map && report->map->regions.count) {
		fputs(",\n\"map\":", page->out);
		HT_TRY(ht_page_write_map(page, report->map));
	}
	return NULL;
}

static struct ht_error *write_data(FILE *out, const struct ht_report *report)
{
	ht_scoped(ht_page_data) page = { out, .compares = report->old_profile != NULL,
					 .alignment = report->alignment };

	fputs("<script id=\"data\" type=\"application/json\">{\"warnings\":", out);
	ht_json_warnings(out, report->warnings);
	fputs(",\n", out);
	HT_TRY(write_meanings(out, report->warnings));
	HT_TRY(write_result(&page, report->result));
	HT_TRY(write_pictures(&page, report));
	if (report->slices && report->slices->count) {
		fputs(",\n\"slices\":", out);
		HT_TRY(ht_page_write_slices(&page, report->slices));
	}
	fputs(",\n", out);
	HT_TRY(ht_page_write_stacks(&page));
	fputs("}</script>", out);
	return NULL;
}

static struct ht_error *fill_slot(FILE *out, struct ht_span name, const struct ht_report *report,
				  const struct assets *assets)
{
	if (ht_span_equals(name, "title")) {
		ht_xml_text(out, report->title);
	} else if (ht_span_equals(name, "version")) {
		fputs(HT_VERSION, out);
	} else if (ht_span_equals(name, "policy")) {
		return write_policy(out, assets);
	} else if (ht_span_equals(name, "style")) {
		fprintf(out, "<style>%s</style>", ht_buffer_text(&assets->style));
	} else if (ht_span_equals(name, "script")) {
		fprintf(out, "<script type=\"module\">%s</script>",
			ht_buffer_text(&assets->script));
	} else if (ht_span_equals(name, "picture")) {
		fputs("<template id=\"picture\">", out);
		HT_TRY(ht_svg_heatmap(out, report->result));
		fputs("</template>", out);
	} else {
		assert(ht_span_equals(name, "data"));
		return write_data(out, report);
	}
	return NULL;
}

struct ht_error *ht_write_html(FILE *out, const struct ht_report *report)
{
	struct ht_span rest = ht_span_of(ht_resource_find(PAGE_FOLDER "page.html")->text);
	ht_scoped(assets) assets = { 0 };

	HT_TRY(gather(&assets));
	for (const char *slot; (slot = ht_span_find(rest, "{{"));) {
		struct ht_span before = { rest.text, (size_t)(slot - rest.text) };
		struct ht_span name = { slot + strlen("{{"), strcspn(slot, "}") - strlen("{{") };

		// A slot for elements stands in a comment, so that the template is valid HTML.
		rest = ht_span_after(rest, before.length + name.length + strlen("{{}}"));
		if (ht_span_take_prefix(&rest, " -->"))
			before.length -= strlen("<!-- ");
		fwrite(before.text, 1, before.length, out);
		HT_TRY(fill_slot(out, name, report, &assets));
	}
	fwrite(rest.text, 1, rest.length, out);
	return NULL;
}
