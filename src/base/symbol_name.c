#include "heaptally/base/symbol_name.h"

#include <string.h>

#include "heaptally/base/cleanup.h"
#include "heaptally/base/span.h"

/** Takes one clone suffix, with the number that may follow it. */
static bool take_clone_suffix(struct ht_span *rest)
{
	static const char *const suffixes[] = {
		".isra",       ".part", ".constprop", ".cold",	      ".lto_priv",
		".localalias", ".llvm", ".__uniq",    ".specialized",
	};

	for (size_t i = 0; i < HT_COUNT_OF(suffixes); i++) {
		if (!ht_span_take_prefix(rest, suffixes[i]))
			continue;
		size_t digits = rest->text[0] == '.' ? strspn(rest->text + 1, "0123456789") : 0;
		*rest = ht_span_after(*rest, digits ? digits + 1 : 0);
		return true;
	}
	return false;
}

size_t ht_symbol_stem(const char *name)
{
	const char *version = strchr(name, '@');
	const char *clone = strstr(name, " [clone .");
	size_t length = strlen(name);

	if (version && version > name && strcmp(version, "@plt") != 0)
		length = (size_t)(version - name);
	if (clone && clone < name + length)
		length = (size_t)(clone - name);

	for (size_t dot = 1; dot < length; dot++) {
		struct ht_span rest = { name + dot, length - dot };
		while (name[dot] == '.' && take_clone_suffix(&rest)) {
			if (rest.length == 0)
				return dot;
		}
	}
	return length;
}
