/* Work beside the main thread. */
#pragma once

#include <pthread.h>

#include "base/base.h"

/* Starts a thread that takes no signals: they are the main thread's business. */
bool thread__start(pthread_t *thread, void *(*run)(void *), void *context);

static inline void cleanup_mutex(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Locks a mutex until the end of the scope. */
#define HOLD(mutex) \
	CLEANUP(cleanup_mutex) pthread_mutex_t *held_ UNUSED = (pthread_mutex_lock(mutex), mutex)
