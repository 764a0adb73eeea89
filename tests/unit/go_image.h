/* A small program with Go's table in any layout, written as its linker would. */
#pragma once

#include <elf.h>

#include "symbols/go_table.h"

/* Addresses are file offsets. */
enum {
	TEXT = 0x100,
	LEAF = TEXT + 0x20,
	TEXT_END = TEXT + 0x40,
	TABLE = 0x200,
	NAMES = TABLE + 0x60,
	UNITS = TABLE + 0x90,
	FILES = TABLE + 0xa0,
	COLUMNS = TABLE + 0xc0,
	INDEX = TABLE + 0x100,
	RECORDS = TABLE + 0x140,
	TREE = TABLE + 0x240,
	DATA = 0x480,
	MODULE = DATA + 0x20,
	END = 0x600,
};

struct go_image {
	enum go_layout layout;
	size_t at;
	u8 bytes[END];
};

static inline void put(struct go_image *image, u64 number, size_t size)
{
	memcpy(image->bytes + image->at, &number, size);
	image->at += size;
}

#define PUT_AT(image, where, text) memcpy((image)->bytes + (where), text, sizeof(text))

static inline void put_headers(struct go_image *image)
{
	const Elf64_Ehdr header = { .e_ident = ELFMAG "\2\1\1",
				    .e_type = ET_EXEC,
				    .e_machine = EM_X86_64,
				    .e_version = EV_CURRENT,
				    .e_phoff = sizeof(header),
				    .e_phentsize = sizeof(Elf64_Phdr),
				    .e_phnum = 2 };
	const Elf64_Phdr segments[] = {
		{ PT_LOAD, PF_R | PF_X, 0, 0, 0, DATA, DATA, 8 },
		{ PT_LOAD, PF_R | PF_W, DATA, DATA, DATA, END - DATA, END - DATA, 8 },
	};

	memcpy(image->bytes, &header, sizeof(header));
	memcpy(image->bytes + sizeof(header), segments, sizeof(segments));
	PUT_AT(image, DATA, "\xff Go buildinf:");
}

/* The oldest layout counts all from the start of the table. */
static inline u32 offset_in(const struct go_image *image, u32 part, u32 offset)
{
	return image->layout == GO_1_2 ? part - TABLE + offset : offset;
}

static inline void put_function(struct go_image *image, u64 start, u32 name, u32 frame_sizes)
{
	bool is_relative = image->layout >= GO_1_18;

	put(image, start - (is_relative ? TEXT : 0), is_relative ? 4 : 8);
	put(image, offset_in(image, NAMES, name), 4);
	put(image, 0, 8);
	put(image, offset_in(image, COLUMNS, frame_sizes), 4);
	put(image, offset_in(image, COLUMNS, 16), 4);
	put(image, offset_in(image, COLUMNS, 24), 4);
	put(image, 3, 4);
	image->at += image->layout == GO_1_2 ? 0 : image->layout == GO_1_20 ? 8 : 4;
	put(image, 4 << 24, 4);
	put(image, 0, 8);
	put(image, offset_in(image, COLUMNS, 32), 4);
	image->at += is_relative ? 3 * 4UL : -image->at % 8 + 3 * 8UL;
	put(image, is_relative ? 8 : TREE, is_relative ? 4 : 8);
}

static inline void put_index(struct go_image *image)
{
	size_t size = image->layout >= GO_1_18 ? 4 : 8;
	u64 text = image->layout >= GO_1_18 ? TEXT : 0;

	image->at = image->layout == GO_1_2 ? TABLE + 16 : INDEX;
	put(image, TEXT - text, size);
	put(image, offset_in(image, INDEX, RECORDS - INDEX), size);
	put(image, LEAF - text, size);
	put(image, offset_in(image, INDEX, RECORDS + 0x80 - INDEX), size);
	put(image, TEXT_END - text, size);
	put(image, UNITS - TABLE, 4);
	image->at = RECORDS;
	put_function(image, TEXT, 0, 1);
	image->at = RECORDS + 0x80;
	put_function(image, LEAF, 11, 8);
}

/* Both functions have 24 bytes. Those from 8 on are of main.inner, which is called in line 7. */
static inline struct go_image image_of(enum go_layout layout)
{
	static const u32 magics[] = { 0xfffffffb, 0xfffffffa, 0xfffffff0, 0xfffffff1 };
	static const u32 parts[] = { NAMES, UNITS, FILES, COLUMNS, INDEX };
	struct go_image image = { .layout = layout, .at = TABLE };

	put_headers(&image);
	put(&image, magics[layout] | 0x0801ULL << 48, 8);
	put(&image, 2, 8);
	/* As from Go 1.26 on, the header does not say where the code is. */
	image.at += layout >= GO_1_18 ? 16 : 8;
	array_for_each(part, parts)
		put(&image, *part - TABLE, 8);
	put_index(&image);
	PUT_AT(&image, TEXT, "\x55");
	PUT_AT(&image, NAMES, "main.outer\0main.leaf\0main.inner");
	PUT_AT(&image, FILES, "a.go\0/src/b.go");
	PUT_AT(&image, COLUMNS + 1, "\x02\x01\x10\x17");
	PUT_AT(&image, COLUMNS + 8, "\x02\x18");
	PUT_AT(&image, COLUMNS + 16, "\x04\x18");
	PUT_AT(&image, COLUMNS + 24, "\x10\x08\xd0\x0f\x10");
	PUT_AT(&image, COLUMNS + 32, "\x00\x08\x02\x10");
	image.at = UNITS;
	put(&image, layout == GO_1_2 ? 2 : 0, 4);
	put(&image, offset_in(&image, FILES, 5), 4);
	image.at = TREE + (layout == GO_1_20 ? 4 : 12);
	put(&image, 21 | 3ULL << 32, 8);
	image.at = MODULE;
	put(&image, TABLE, 8);
	put(&image, NAMES, 8);
	image.at = MODULE + 22 * 8;
	put(&image, TEXT, 8);
	image.at = MODULE + (layout == GO_1_20 ? 40 : 38) * 8;
	put(&image, TREE - 8, 8);
	return image;
}
