/*
 * Halts, reads and resumes a target twice. The input is all that its stub, a thread on loopback,
 * ever says. A line feed in it stands for the right checksum of the packet before.
 */
#include <arpa/inet.h>
#include <elf.h>
#include <pthread.h>
#include <unistd.h>

#include "heaptally/base/buffer.h"
#include "heaptally/memory/stub.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int listener;
static char name[32];

static void start_listening(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);

	listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&address, &size))
		abort();
	snprintf(name, sizeof(name), "gdb:127.0.0.1:%u", ntohs(address.sin_port));
}

/** It hangs up after the input, so that the client never waits. */
static void *serve(void *context)
{
	const struct ht_buffer *answers = context;
	int client = accept(listener, NULL, NULL);
	char requests[4096];

	send(client, answers->items, answers->count, MSG_NOSIGNAL);
	shutdown(client, SHUT_WR);
	while (read(client, requests, sizeof(requests)) > 0)
		continue;
	close(client);
	return NULL;
}

static struct ht_error *use_target(void)
{
	ht_owned(ht_stub) *stub = NULL;
	const struct ht_core *core = NULL;
	uint8_t bytes[64];

	HT_TRY(ht_stub_create(name, &(struct ht_machine){ EM_ARM, 32, 'M' }, false, &stub));
	for (int halts = 0; halts < 2; halts++) {
		HT_TRY(ht_stub_halt(stub, &core));
		ht_memory_read(&core->memory, 0x200003e0, sizeof(bytes), bytes);
		HT_TRY(ht_stub_resume(stub));
		ht_memory_read(&core->memory, 0x200003e0, sizeof(bytes), bytes);
	}
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ht_scoped(ht_buffer) answers = { 0 };
	pthread_t server;
	uint8_t sum = 0;

	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\n')
			ht_buffer_printf(&answers, "#%02x", sum);
		else
			ht_buffer_add(&answers, &data[i], 1);
		sum = data[i] == '$' ? 0 : (uint8_t)(sum + data[i]);
	}
	if (!name[0])
		start_listening();
	if (pthread_create(&server, NULL, serve, &answers))
		abort();
	ht_error_destroy(use_target());
	pthread_join(server, NULL);
	return 0;
}
