/*
 * A program whose time is split in a known way, among functions that lie pages apart.
 *
 *   hot_a 60%: two thirds through via_left, a third through via_right, inlined in relay
 *   hot_b 30%, hot_c 10%: from work
 *
 * A process, a renamed thread and a forked child each do that work, and then an exec does it again.
 * Nearly all of each function's time is its division.
 *
 * usage: split ROUNDS [alone]
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define MERGED static inline __attribute__((always_inline))

enum { MEAN_STEPS = 20000 };
static _Thread_local unsigned steps;
static volatile uint64_t divisor = 7;
static volatile uint64_t sink;

MERGED uint64_t grind(uint64_t value, unsigned tenths)
{
	uint64_t by = divisor;

#pragma GCC unroll 1
	for (unsigned step = 0; step < tenths * steps; step++)
		value = (value | 1ULL << 63) / by; /* the division */
	return value;
}

#define COLD(name)                               \
	void name(void);                         \
	void name(void)                          \
	{                                        \
		__asm__ volatile(".skip 12288"); \
	}

COLD(cold_1)

APART static void hot_b(unsigned tenths)
{
	sink = grind(2, tenths);
}

COLD(cold_2)

APART static void hot_a(unsigned tenths)
{
	sink = grind(1, tenths);
}

COLD(cold_3)

APART static void hot_c(unsigned tenths)
{
	sink = grind(3, tenths);
}

COLD(cold_4)

APART static void via_left(void)
{
	hot_a(4);
}

MERGED void via_right(void)
{
	hot_a(2);
}

APART static void relay(void)
{
	via_right();
}

APART static void *work(void *rounds)
{
	unsigned seed = 1;

	for (long round = 0; round < *(long *)rounds; round++) {
		// Rounds of one length could fall in step with the samples, which skews the split.
		steps = MEAN_STEPS / 2 + rand_r(&seed) % MEAN_STEPS;
		via_left();
		relay();
		hot_b(3);
		hot_c(1);
	}
	return NULL;
}

static void *run_thread(void *rounds)
{
	prctl(PR_SET_NAME, "pool: worker 1");
	return work(rounds);
}

int main(int argc, char *argv[])
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	pthread_t thread;

	if (argc > 2)
		return work(&rounds) != NULL;
	if (fork() == 0)
		_exit(work(&rounds) != NULL);
	pthread_create(&thread, NULL, run_thread, &rounds);
	work(&rounds);
	pthread_join(thread, NULL);
	wait(NULL);
	execl(argv[0], argv[0], argv[1], "alone", NULL);
	return 1;
}
