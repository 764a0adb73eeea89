#include "resolve/frames.h"

#include "profile/stacks.h"

#define KNOWN_FRAMES 2048

/* Stacks share their outer frames, so the same frame mostly has the same callers too. */
struct known_frame {
	u64 frame; /* 0 if the slot is empty */
	u64 since;
	u32 image; /* NO_ID for the kernel */
	u32 code_changes;
	u32 location;
	u32 callers;
	u32 stack;
};

void frames__free(struct frames *frames)
{
	free(frames->known);
	frames->known = NULL;
}

void frames__forget(struct frames *frames)
{
	if (frames->known)
		memset(frames->known, 0, KNOWN_FRAMES * sizeof(*frames->known));
}

/* From when on the file that is at an address now has been there, or never if that is unsure. */
static u64 mapped_since(const struct space *space, u64 address, const struct code_site *site)
{
	const struct span *span = timeline__next(&space->mappings, address);

	if (!site->file || !span || !range__has(span->range, address) ||
	    span->backing.file != site->file || address - span->backing.bias != site->offset)
		return UINT64_MAX;
	return MAX(span->born, span->contested + 1);
}

static void locate(struct resolver *resolver, struct space *space, struct time_range times,
		   struct known_frame *known)
{
	bool kernel = known->image == NO_ID;
	bool is_call = kernel || !(known->frame & FRAME_INTERRUPTED);
	/* A call can be the last instruction of a mapping. */
	u64 address = is_call ? known->frame - 1 : known->frame & ~FRAME_INTERRUPTED;
	struct code_site site = resolver__code(resolver, space, address, kernel, times);
	struct location_key key = { site.offset + is_call, site.object,
				    is_call ? RETURN_ADDRESS : 0 };

	known->location = profile__add_location(resolver->profile, &key);
	known->since = kernel ? 0 : mapped_since(space, address, &site);
	known->stack = 0;
}

/* What leads to an interrupted frame is a signal's restorer, which no call comes before. */
static u64 frame_at(const struct raw_stack *stack, u32 i)
{
	bool has_user_caller = i >= stack->kernel_frames && i + 1 < stack->count;

	return stack->frames[i] | (has_user_caller ? stack->frames[i + 1] & FRAME_INTERRUPTED : 0);
}

u32 frames__resolve(struct frames *frames, struct space *space, const struct raw_stack *stack,
		    struct time_range times)
{
	struct resolver *resolver = frames->resolver;
	u32 callers = profile__add_cut(resolver->profile, stack->cut);

	if (stack->count && !frames->known)
		frames->known = alloc__zeroed(KNOWN_FRAMES, sizeof(*frames->known));
	for (u32 i = stack->count; i--;) {
		bool kernel = i < stack->kernel_frames;
		u32 image = kernel ? NO_ID : resolver__image(resolver, space);
		u32 changes = kernel ? 0 : space->code_changes;
		u64 frame = frame_at(stack, i);
		struct known_frame *known = &frames->known[hash__mix(image, frame) % KNOWN_FRAMES];

		if (!known->stack || known->frame != frame || known->image != image ||
		    known->code_changes != changes || times.first < known->since) {
			*known = (struct known_frame){ frame, .image = image,
						       .code_changes = changes };
			locate(resolver, space, times, known);
		}
		if (!known->stack || known->callers != callers)
			known->stack =
				profile__add_frame(resolver->profile, known->location, callers);
		known->callers = callers;
		callers = known->stack;
	}
	return callers;
}
