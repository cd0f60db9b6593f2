#include "heaptally/base/resource.h"

#include <string.h>

const struct ht_resource *ht_resource_find(const char *path)
{
	for (const struct ht_resource *resource = ht_resources; resource->path; resource++) {
		if (strcmp(resource->path, path) == 0)
			return resource;
	}
	return NULL;
}
