#include "base/strings.h"

struct pooled {
	u64 key;
	char *text;
};

void strings__init(struct strings *pool)
{
	pool->table = TABLE_OF(struct pooled);
}

void strings__free(struct strings *pool)
{
	table_for_each(struct pooled, pooled, &pool->table)
		free(pooled->text);
	table__free(&pool->table);
}

const char *strings__intern(struct strings *pool, const char *text)
{
	if (!text)
		return NULL;
	/* A string whose hash is taken moves on to the next free one. */
	for (u64 hash = hash__text(text);; hash++) {
		struct pooled *pooled = table__intern(&pool->table, &hash);

		if (!pooled->text)
			pooled->text = alloc__string(text);
		if (strcmp(pooled->text, text) == 0)
			return pooled->text;
	}
}
