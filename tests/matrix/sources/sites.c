/* Always compiled on its own, so that no optimizer sees through these calls. */
#include "sites.h"

#define DEFINE_SITE(number)                      \
	int site_##number(int value)             \
	{                                        \
		return input + value + (number); \
	}

volatile int input;

EACH_SITE(DEFINE_SITE)
DEFINE_SITE(90)

void site_91(int value)
{
	for (;;)
		input = value;
}

int filler(int value)
{
	return input - value;
}

__attribute__((weak)) int other_language(int value)
{
	return value;
}
