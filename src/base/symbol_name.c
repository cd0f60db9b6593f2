#include "heaptally/base/text.h"

#include <string.h>

/** On Xtensa, GCC writes a dollar sign for the dot. */
static bool take_separator(struct ht_span *rest)
{
	return ht_span_take_prefix(rest, ".") || ht_span_take_prefix(rest, "$");
}

/** Takes one clone suffix, with the number that may follow it. */
static bool take_clone_suffix(struct ht_span *rest)
{
	static const char *const suffixes[] = {
		"isra",	      "part", "constprop", "cold",	  "lto_priv",
		"localalias", "llvm", "__uniq",	   "specialized",
	};

	if (!take_separator(rest))
		return false;
	for (size_t i = 0; i < HT_COUNT_OF(suffixes); i++) {
		if (!ht_span_take_prefix(rest, suffixes[i]))
			continue;
		struct ht_span number = *rest;
		size_t digits = take_separator(&number) ? strspn(number.text, "0123456789") : 0;
		if (digits)
			*rest = ht_span_after(number, digits);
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
		while ((name[dot] == '.' || name[dot] == '$') && take_clone_suffix(&rest)) {
			if (rest.length == 0)
				return dot;
		}
	}
	return length;
}
