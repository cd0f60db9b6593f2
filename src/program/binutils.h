/**
 * @file
 * Calls into libbfd and libopcodes. Loading their shared forms takes longer than most commands do,
 * so it waits for the first use; scripts/configure finds their file names. Static forms are linked.
 */
#ifndef HT_PROGRAM_BINUTILS_H
#define HT_PROGRAM_BINUTILS_H

#include "config.h"

// bfd.h refuses to be included without it.
#define PACKAGE "heaptally"

#ifdef HT_SHARED_LIBBFD

#include <dlfcn.h>

/** Whether the library could be loaded. It then stays. */
#define HT_BINUTILS_LOAD(library) (dlopen(HT_SHARED_##library, RTLD_LAZY | RTLD_GLOBAL) != NULL)
/** A function of a library that has been loaded. */
#define HT_BINUTILS(function) ((__typeof__(&(function)))dlsym(RTLD_DEFAULT, #function))

#else

#define HT_BINUTILS_LOAD(library) true
#define HT_BINUTILS(function) (function)

#endif

#endif
