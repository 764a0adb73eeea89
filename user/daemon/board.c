#include "daemon/board.h"

#include <pthread.h>

#include "base/thread.h"

/* Those who wait for one window to end and be stored. */
struct request {
	u64 window; /* how many will have been cut by then */
	u64 end_time;
	bool is_done;
};

struct board {
	void (*nudge)(void *context);
	void *context;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct status status;
	u64 query_time;
	u64 windows_cut, windows_done;
	VEC(struct request *) requests;
	bool is_closed;
};

struct board *board__new(void (*nudge)(void *context), void *context)
{
	struct board *board = NEW(struct board);

	board->nudge = nudge;
	board->context = context;
	pthread_mutex_init(&board->lock, NULL);
	pthread_cond_init(&board->changed, NULL);
	return board;
}

void board__free(struct board **pointer)
{
	struct board *board = *pointer;

	if (!board)
		return;
	pthread_cond_destroy(&board->changed);
	pthread_mutex_destroy(&board->lock);
	vec_free(&board->requests);
	free(board);
	*pointer = NULL;
}

void board__post(struct board *board, const struct status *status)
{
	HOLD(&board->lock);

	board->status = *status;
}

struct status board__status(struct board *board)
{
	HOLD(&board->lock);

	return board->status;
}

void board__add_query_time(struct board *board, u64 nanoseconds)
{
	HOLD(&board->lock);

	board->query_time += nanoseconds;
}

u64 board__query_time(struct board *board)
{
	HOLD(&board->lock);

	return board->query_time;
}

static void withdraw(struct board *board, const struct request *request)
{
	size_t at = 0;

	while (board->requests.items[at] != request)
		at++;
	vec_remove(&board->requests, at, 1);
}

u64 board__cut(struct board *board, u64 patience)
{
	HOLD(&board->lock);
	struct request request = { .window = board->windows_cut + 1 };
	struct timespec deadline = clock__timespec(clock__now() + patience);

	if (board->is_closed)
		return 0;
	vec_push(&board->requests, &request);
	board->nudge(board->context);
	while (!request.is_done && !board->is_closed &&
	       !pthread_cond_clockwait(&board->changed, &board->lock, CLOCK_MONOTONIC, &deadline))
		continue;
	withdraw(board, &request);
	return request.end_time;
}

bool board__wants_cut(struct board *board)
{
	HOLD(&board->lock);

	vec_for_each(request, &board->requests) {
		if ((*request)->window > board->windows_cut)
			return true;
	}
	return false;
}

void board__window_cut(struct board *board)
{
	HOLD(&board->lock);

	board->windows_cut++;
}

void board__windows_done(struct board *board, u64 count, u64 end_time)
{
	HOLD(&board->lock);

	board->windows_done += count;
	vec_for_each(request, &board->requests) {
		if (!(*request)->is_done && (*request)->window <= board->windows_done)
			**request = (struct request){ .end_time = end_time, .is_done = true };
	}
	pthread_cond_broadcast(&board->changed);
}

void board__close(struct board *board)
{
	HOLD(&board->lock);

	board->is_closed = true;
	pthread_cond_broadcast(&board->changed);
}

void board__open(struct board *board)
{
	HOLD(&board->lock);

	board->is_closed = false;
}
