#include "helpers.h"

int dropped_file(int value)
{
	return padding(value) + 4;
}
