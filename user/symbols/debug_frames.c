#include "symbols/debug_frames.h"

#include "symbols/binaries.h"
#include "symbols/cfi.h"

#define MAX_HELD_SECTIONS 256
#define MAX_HELD_BYTES (16 << 20)
#define MAX_CONTINUOUS_BYTES (2 << 20)

struct debug_frame {
	u64 serial;
	vec_u8 bytes; /* empty if the binary has none */
	vec_frame_entry entries;
};

static size_t budget_for(const struct binary *binary)
{
	return binary->owner->continuous ? MAX_CONTINUOUS_BYTES : MAX_HELD_BYTES;
}

static bool read_section(int fd, size_t limit, vec_u8 *bytes)
{
	AUTO_ELF Elf *elf = elf__open(fd);
	GElf_Shdr header;
	Elf_Scn *section = elf ? elf__section_named(elf, ".debug_frame", &header) : NULL;
	const Elf_Data *data;
	GElf_Chdr packed;

	if (!section || header.sh_size > limit)
		return false;
	if (header.sh_flags & SHF_COMPRESSED &&
	    (!gelf_getchdr(section, &packed) || packed.ch_size > limit ||
	     elf_compress(section, 0, 0) < 0))
		return false;
	data = elf__section_data(section);
	if (data)
		vec_splice(bytes, 0, 0, data->d_buf, data->d_size);
	return data;
}

static struct cfi_section section_of(const struct debug_frame *frame, const struct binary *binary)
{
	return (struct cfi_section){ .bytes = frame->bytes.items,
				     .size = frame->bytes.len,
				     .word = binary->bits / 8,
				     .is_debug = true };
}

static struct debug_frame *load(struct binary *binary)
{
	struct debug_frame *frame = NEW(struct debug_frame);
	struct debug_file file = { .fd = -1 };
	size_t limit = budget_for(binary) / 2;
	struct cfi_section section;

	frame->serial = binary->serial;
	if (!read_section(binaries__descriptor(binary), limit, &frame->bytes) &&
	    debug_files__find(binary, &file))
		read_section(debug_file__descriptor(&file), limit, &frame->bytes);
	debug_file__close(&file);
	section = section_of(frame, binary);
	cfi_section__list(&section, &frame->entries);
	return frame;
}

static const struct debug_frame *frame_of(struct debug_frames *frames, struct binary *binary)
{
	struct debug_frame *frame;
	size_t bytes;

	vec_for_each(held, &frames->held) {
		if ((*held)->serial == binary->serial)
			return *held;
	}
	frame = load(binary);
	bytes = frame->bytes.len + frame->entries.capacity * sizeof(struct frame_entry);
	if (frames->held.len >= MAX_HELD_SECTIONS || frames->bytes + bytes > budget_for(binary))
		debug_frames__free(frames);
	frames->bytes += bytes;
	vec_push(&frames->held, frame);
	return frame;
}

bool debug_frames__rule(struct debug_frames *frames, struct binary *binary, u64 address,
			struct unwind_rule *rule)
{
	const struct debug_frame *frame = frame_of(frames, binary);
	size_t next = vec_partition(&frame->entries, it->code.start <= address);
	struct cfi_section section = section_of(frame, binary);

	return next && cfi__rule(&section, frame->entries.items[next - 1].at, address, rule);
}

void debug_frames__free(struct debug_frames *frames)
{
	vec_for_each(held, &frames->held) {
		vec_free(&(*held)->bytes);
		vec_free(&(*held)->entries);
		free(*held);
	}
	vec_free(&frames->held);
	frames->bytes = 0;
}
