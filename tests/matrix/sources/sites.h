/*
 * The program of the test matrix. Nothing runs it: the tests find its calls to site_N() in the
 * disassembly, and take their right names from these comments (see ../answers.py):
 *
 *   function: PATTERN      from here on, lines belong to this function
 *   inlines: PATTERN       that function is inlined into this line
 *   lto inlines: PATTERN   the same, in a build with link-time optimization
 */
#ifndef SITES_H
#define SITES_H

#define APART __attribute__((noinline))
#define INLINE __attribute__((always_inline)) static inline

#define EIGHT(x) x x x x x x x x
// clang-format off
#define EACH_SITE(X) \
	X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) \
	X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31) X(32)
// clang-format on
#define DECLARE_SITE(number) int site_##number(int value);

#ifdef __cplusplus
extern "C" {
#endif

EACH_SITE(DECLARE_SITE)
__attribute__((cold)) int site_90(int value);
__attribute__((noreturn)) void site_91(int value);
int filler(int value);
extern volatile int input;

int first(int value);
int start(void);
int queue_push(int value);
int queue_depth(int value);
int queue_reset(int value);
int other_language(int value);
void assembled(void);
int dropped_before(int value);
int dropped_after(int value);
int dropped_file(int value);
int dropped_twin(int value);

#ifdef __cplusplus
}
#endif

#endif
