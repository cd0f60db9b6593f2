#include "report/xml.h"

#include <inttypes.h>
#include <string.h>

#include "heaptally/base/text.h"

void ht_xml_text(FILE *out, const char *text)
{
	while (*text) {
		uint32_t character = ht_text_next(&text);

		// XML has no way to write U+FFFE, U+FFFF or most control characters.
		if ((character != '\n' && ht_text_is_control(character)) ||
		    (character | 1) == 0xffff)
			fputc('?', out);
		else if (character > '~' || strchr("<>&\"'\n", (int)character))
			fprintf(out, "&#%" PRIu32 ";", character);
		else
			fputc((int)character, out);
	}
}
