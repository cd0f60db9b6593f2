/* The C, C++ and Rust libraries, which run on any RTOS. */
#include "heaptally/rtos/table.h"
#include "rtos/libc/heaps.h"

const struct ht_rtos ht_libc_rtos = {
	.name = "C library",
	.allocators = (const struct ht_allocator *const[]){ &ht_newlib_allocator,
							    &ht_newlib_nano_allocator,
							    &ht_picolibc_allocator, NULL },
	// Names are listed one by one, since "*alloc" would also take a driver's packet_alloc().
	.wrappers =
		// With the decorations of newlib, glibc and linker wrapping
	"malloc, calloc, realloc, reallocarray, reallocf, zalloc, valloc, pvalloc, memalign,"
	"aligned_alloc, posix_memalign, _malloc_r, _calloc_r, _realloc_r, _memalign_r,"
	"__libc_malloc, __libc_calloc, __libc_realloc, __libc_memalign,"
	"__wrap_*alloc, __wrap_*alloc_r, __wrap_*memalign*, __real_*alloc, __real_*alloc_r,"
	"strdup, strndup, wcsdup, memdup, __strdup, __strndup, _strdup_r, _strndup_r,"
	"asprintf, vasprintf,"
	// Wrappers that give up or retry for their caller
	"xmalloc, xcalloc, xrealloc, xreallocarray, xzalloc, xmemalign, xmemdup, xstrdup,"
	"xstrndup, xasprintf, xvasprintf, xnmalloc, xnrealloc, x2realloc, x2nrealloc,"
	"xmallocz, xmalloc0, *_xmalloc, *_xcalloc, *_xrealloc, *_xzalloc, *_xstrdup,"
	"*_xstrndup, xmalloc_*,"
	// C++ and Rust
	"operator new*, __rust_alloc*, __rust_realloc, __rdl_alloc*, __rdl_realloc,"
	"__rg_alloc*, __rg_realloc, alloc::alloc::*",
	.helpers =
		// The C++ and Rust libraries
	"std::*, __gnu_cxx::*, */include/c++/*, */libcxx/include/*, */include/libcxx/*,"
	"__rustc::*, /rustc/*/library/*, alloc::raw_vec::*, alloc::vec::*, alloc::boxed::*,"
	"alloc::string::*, alloc::sync::*, alloc::rc::*, alloc::collections::*, <alloc::*,"
	"<* as alloc::*, <* as core::alloc::*, hashbrown::*,"
	// lwIP and Mbed TLS
	"mem_malloc, mem_calloc, memp_malloc, memp_malloc_fn, do_memp_malloc_pool*,"
	"mbedtls_calloc",
	.system.code = "*/newlib/*, */lwip/src/*, */mbedtls/library/*, pbuf_alloc, netconn_*,"
		       "lwip_socket, mbedtls_ssl_*, mbedtls_x509_*, mbedtls_pk_*, mbedtls_mpi_*",
	.crash_code.reporters = "abort, raise, __assert_func, __assert_fail, __stack_chk_fail,"
				"__chk_fail, std::terminate*, __cxa_throw, __cxa_pure_virtual,"
				"core::panicking::*, __asan_report_*",
	.crash_code.allocator = "_malloc_r, _free_r, _realloc_r, _int_malloc, _int_free,"
				"malloc_printerr, pvPortMalloc, vPortFree",
	.crash_code.library =
		"free, operator delete*, std::*, __aeabi_*, __interceptor_*, __asan_*,"
		"__libc_*, memcpy, memmove, memset, memcmp, memchr, strlen, strnlen,"
		"strcpy, strncpy, strlcpy, strcat, strncat, strcmp, strncmp, strchr,"
		"printf, fprintf, sprintf, snprintf, vsnprintf, vfprintf, _*printf_r, puts,"
		"*/newlib/*, */include/c++/*",
};
