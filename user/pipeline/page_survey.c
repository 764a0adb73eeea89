#include "pipeline/page_survey.h"

#include "base/units.h"
#include "host/smaps.h"
#include "profile/event.h"

#define FIRST_LOOK (100 * NS_PER_MS)
#define PAUSE_FACTOR 50
#define THRIFTY_PAUSE_FACTOR 20000
#define ENOUGH_ACCESSES 4096
#define MIN_SAMPLED_PAGES 32
#define MIN_PERCENT_OF_PAGES 2
#define MAX_RESIDENT_BYTES (64ULL << 30)
#define THRIFTY_RESIDENT_BYTES (4ULL << 30)

struct sampled_page {
	u64 image;
	u64 address;
};

typedef VEC(struct sampled_page) vec_page;

struct page_survey page_survey__start(void)
{
	u64 now = clock__now();

	return (struct page_survey){ .started = now,
				     .due = now + FIRST_LOOK,
				     .pause_factor = PAUSE_FACTOR,
				     .max_resident_bytes = MAX_RESIDENT_BYTES };
}

struct page_survey page_survey__start_thrifty(void)
{
	struct page_survey survey = page_survey__start();

	survey.pause_factor = THRIFTY_PAUSE_FACTOR;
	survey.max_resident_bytes = THRIFTY_RESIDENT_BYTES;
	return survey;
}

static int compare_pages(const void *a, const void *b)
{
	const struct sampled_page *left = a, *right = b;

	return COMPARE(left->image, right->image) ?: COMPARE(left->address, right->address);
}

/* Each once, in order. */
static vec_page sampled_pages(const struct profile *profile)
{
	CLEANUP(table__free) struct table seen = SET_OF(struct sampled_page);
	vec_page pages = {};

	vec_for_each(event, &profile->events) {
		size_t count = (*event)->reservoir.accesses.len;

		for (size_t i = 0; i < count; i += count / ENOUGH_ACCESSES + 1) {
			const struct access *access = &(*event)->reservoir.accesses.items[i];
			const struct code_row_key *code =
				&event__code_row(*event, access->code_row)->key;
			struct sampled_page page = {
				profile__context(profile, code->context)->key.image,
				PAGE_DOWN(access->address),
			};

			if (!(code->flags & CODE_KERNEL) &&
			    table__intern_id(&seen, &page) == pages.len)
				vec_push(&pages, page);
		}
	}
	vec_sort(&pages, compare_pages);
	return pages;
}

/* After an exec, or once its pid is reused, /proc tells of another. */
static bool is_current(const struct profile *profile, u32 image)
{
	const struct image *own = &profile->images.items[image];

	vec_for_each(other, &profile->images) {
		if (other->pid == own->pid && other->start_time > own->start_time)
			return false;
	}
	return true;
}

/* Takes the place of what an earlier look said of those addresses. */
static void keep(struct profile *profile, struct paging paging)
{
	size_t kept = 0;

	vec_for_each(known, &profile->pagings) {
		if (known->image != paging.image || known->end <= paging.start ||
		    known->start >= paging.end)
			profile->pagings.items[kept++] = *known;
	}
	profile->pagings.len = kept;
	vec_push(&profile->pagings, paging);
}

static void look_at(const struct page_survey *survey, struct profile *profile,
		    const struct sampled_page *page, const struct sampled_page *end)
{
	u32 image = page->image, pid = profile->images.items[image].pid;
	AUTO_VEC vec_paging pagings = {};

	if (!is_current(profile, image) || smaps__resident_bytes(pid) > survey->max_resident_bytes)
		return;
	pagings = smaps__read(pid);
	vec_for_each(paging, &pagings) {
		while (page < end && page->address < paging->start)
			page++;
		paging->image = image;
		paging->huge_bytes = MIN(paging->huge_bytes, paging->resident_bytes);
		if (page < end && page->address < paging->end && paging->resident_bytes)
			keep(profile, *paging);
	}
}

static void look(const struct page_survey *survey, struct profile *profile)
{
	AUTO_VEC vec_page pages = sampled_pages(profile);

	for (size_t first = 0, end = 0; first < pages.len; first = end) {
		while (end < pages.len && pages.items[end].image == pages.items[first].image)
			end++;
		if (end - first >= MAX(MIN_SAMPLED_PAGES, pages.len * MIN_PERCENT_OF_PAGES / 100))
			look_at(survey, profile, pages.items + first, pages.items + end);
	}
}

void page_survey__step(struct page_survey *survey, struct profile *profile, bool is_last)
{
	u64 now = clock__now(), spent;

	if (now < survey->affordable || (now < survey->due && !is_last))
		return;
	/* In CPU time, or one look that was preempted would put off the next for seconds. */
	spent = clock__thread();
	look(survey, profile);
	spent = clock__thread() - spent;
	now = clock__now();
	survey->affordable = now + spent * survey->pause_factor;
	survey->due = now + MAX(FIRST_LOOK, (now - survey->started) / 2);
}
