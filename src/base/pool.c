#include "heaptally/base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "heaptally/base/vector.h"

struct pool {
	ht_job_fn *run;
	void *context;
	size_t job_count;
	atomic_size_t next_job;
};

struct worker {
	struct pool *pool;
	unsigned number;
	pthread_t thread;
	struct ht_error *error;
	size_t failed_job;
};

unsigned ht_pool_core_count(void)
{
	cpu_set_t cores;
	return sched_getaffinity(0, sizeof(cores), &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct pool *pool = worker->pool;

	for (size_t job; (job = atomic_fetch_add(&pool->next_job, 1)) < pool->job_count;) {
		worker->error = pool->run(pool->context, worker->number, job);
		if (worker->error) {
			worker->failed_job = job;
			atomic_store(&pool->next_job, pool->job_count);
			break;
		}
	}
	return NULL;
}

struct ht_error *ht_pool_run(unsigned worker_count, size_t job_count, ht_job_fn *run, void *context)
{
	struct pool pool = { .run = run, .context = context, .job_count = job_count };
	size_t wanted = HT_MIN(worker_count, job_count);
	ht_cleanup_free struct worker *workers = ht_new_array(struct worker, wanted);
	if (!workers)
		return &ht_out_of_memory;

	unsigned started = 1;
	for (; started < wanted; started++) {
		workers[started] = (struct worker){ .pool = &pool, .number = started };
		if (pthread_create(&workers[started].thread, NULL, work, &workers[started]))
			break;
	}
	workers[0].pool = &pool;
	work(&workers[0]);

	struct worker *first = &workers[0];
	for (struct worker *worker = &workers[1]; worker < &workers[started]; worker++) {
		pthread_join(worker->thread, NULL);
		if (worker->error && (!first->error || worker->failed_job < first->failed_job)) {
			ht_error_destroy(first->error);
			first = worker;
		} else {
			ht_error_destroy(worker->error);
		}
	}
	return first->error;
}
