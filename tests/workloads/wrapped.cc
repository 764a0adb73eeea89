// Blocks that the standard library allocates. `use_NAME` touches what `make_NAME` asked for.
#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "allocs.h"

using Bytes = std::array<char, BLOCK>;

static volatile size_t size = BLOCK;
static std::vector<char> sized, grown, inserted;
static std::string text;
static std::map<int, Bytes> tree;
static std::shared_ptr<Bytes> shared;
static std::unique_ptr<char[]> unique;

KEEP static char *new_bytes(size_t count)
{
	char *block = new (std::nothrow) char[count];

	if (!block)
		abort();
	return block;
}

// Its code is that of a wrapper that gives the block through an argument.
struct Buffer {
	char *bytes;

	KEEP explicit Buffer(size_t count) : bytes(new char[count])
	{
	}
};

extern "C" {
SITE(owned, Buffer(size).bytes)
SITE(sized, (sized = std::vector<char>(size)).data())
SITE(grown, (grown.resize(size), grown.data()))
SITE(inserted, &*inserted.insert(inserted.end(), size, 1))
SITE(string, &text.append(size, 'x')[0])
SITE(tree, tree[size].data())
SITE(shared, (shared = std::make_shared<Bytes>())->data())
SITE(unique, (unique = std::make_unique<char[]>(size)).get())
SITE(wrapped, new_bytes(size))
}

// It goes on to run a shell command, whose programs inherit the probes of libstdc++.
int main(int argc, char **argv)
{
	use_sized(make_sized(nullptr), BLOCK);
	use_grown(make_grown(nullptr), BLOCK);
	use_inserted(make_inserted(nullptr), BLOCK);
	use_string(make_string(nullptr), BLOCK);
	use_tree(make_tree(nullptr), BLOCK);
	use_shared(make_shared(nullptr), BLOCK);
	use_unique(make_unique(nullptr), BLOCK);
	use_wrapped(make_wrapped(nullptr), BLOCK);
	use_owned(make_owned(nullptr), BLOCK);
	return argc > 1 && system(argv[1]);
}
